"""Targets made of mutually singular parts: atoms, densities on subspheres and a density on the sphere."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from rates.activations import Activation, ActivationLike
from rates.errors import InputError, finite_array, whole_number
from rates.randomness import unit_rows
from rates.targets.base import Target
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.spherical import UniformRows, mean_abs_coordinate, operator_shape
from rates.targets.tables import Dense, Table


def dirac(operator: Float[ArrayLike, "outputs dim"]) -> Table:
    """The law of one atom."""
    atom = finite_array(operator, "the atom's operator", "outputs", "dim")
    return Table(Dense(np.array(atom[None])), np.ones(1))


class Subsphere(AbstractLaw):
    """Independent rows w on the unit sphere of the span of `directions`, with the density 1 + tilt·w."""

    basis: Float[np.ndarray, "rank dim"]
    tilt: Float[np.ndarray, " rank"]
    outputs: int = eqx.field(static=True)

    def __init__(
        self,
        directions: Float[ArrayLike, "rank dim"],
        outputs: int = 1,
        tilt: Float[ArrayLike, " dim"] | None = None,
    ) -> None:
        span = finite_array(directions, "the array of directions", "rank", "dim")
        if np.linalg.matrix_rank(span) < len(span):
            raise InputError("the directions of a subsphere are linearly dependent; leave the extra ones out")
        q, r = np.linalg.qr(span.T)
        self.basis, self.outputs = (q * np.sign(np.diag(r))).T, whole_number(outputs, "outputs")
        tilt = np.zeros(span.shape[1]) if tilt is None else finite_array(tilt, "the tilt", "dim")
        if len(tilt) != span.shape[1] or np.linalg.norm(self.basis @ tilt) > 1 + 1e-12:
            raise InputError(f"give the tilt {span.shape[1]} entries and a length of at most 1")
        self.tilt = self.basis @ tilt

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        directions, coins = jr.split(key)
        rows = unit_rows(directions, self.outputs, len(self.basis))
        basis, tilt = jnp.asarray(self.basis, rows.dtype), jnp.asarray(self.tilt, rows.dtype)
        # The densities at w and −w sum to 2, so choosing between them needs no rejection.
        kept = jr.uniform(coins, (self.outputs,), jnp.float32, -1, 1) < rows @ tilt
        return jnp.where(kept[:, None], rows, -rows) @ basis

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        rank, leak = len(self.basis), activation.require_leak()
        inside = jnp.matmul(x, jnp.asarray(self.basis, x.dtype).T, precision="highest")
        mean, variance = UniformRows(self.outputs, rank, 0, rank).moments(inside, activation)
        assert mean is not None and variance is not None
        along = jnp.matmul(inside, jnp.asarray(self.tilt, x.dtype)[:, None], precision="highest")
        # The tilt is odd in w, so it sees the odd parts of σ and σ²: (1 + λ)t/2 and (1 − λ²)t|t|/2.
        shift = (1 + leak) / (2 * rank) * along
        cube = 2 * mean_abs_coordinate(rank) / (rank + 1)
        extra = (1 - leak**2) / 2 * cube * jnp.linalg.norm(inside, axis=1, keepdims=True) * along
        return Moments(mean + shift, jnp.maximum(variance + extra - shift * (2 * mean + shift), 0))


class SingularParts(Target):
    """An atom, the uniform law on a subsphere and the uniform law on the sphere, with these `masses`.

    The subsphere is that of the first `subspace` coordinates, and every row of the atom is the last unit
    vector; ℓ² → ℓ^∞. When the masses have one sign, their sum is the F₁ norm (Theorem 4.4).
    """

    def __init__(
        self,
        dim: int = 3,
        outputs: int = 1,
        *,
        masses: Sequence[float] = (0.5, 0.3, 0.2),
        subspace: int = 2,
        activation: ActivationLike = "relu",
        bias: bool = False,
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        if whole_number(subspace, "subspace") >= shape[1]:
            raise InputError(f"a subsphere of {subspace} coordinates is singular only in more; raise dim")
        if len(weights := finite_array(masses, "the list of masses", "parts")) != 3:
            raise InputError("give three masses: of the atom, the subsphere and the sphere")
        pole = np.zeros(shape)
        pole[:, -1] = 1
        laws = dirac(pole), UniformRows(*shape, 0, subspace), UniformRows(*shape, 0, shape[1])
        one_sign = bool((weights >= 0).all() or (weights <= 0).all())
        parts = list(zip(weights, laws, strict=True))
        super().__init__(parts, activation=activation, bias=bias, minimal=one_sign, shape=shape)

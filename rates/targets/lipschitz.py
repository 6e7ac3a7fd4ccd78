"""A target whose values are functions on [0, 1]."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation, ActivationLike
from rates.errors import InputError
from rates.spaces import Lip
from rates.targets.base import Target
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.spherical import UniformRows, operator_shape, signed_masses, uniform_row_moments


class WaveRows(AbstractLaw):
    """Row j is one random `row`, multiplied entry by entry by `waves[j]`."""

    row: UniformRows
    waves: Float[np.ndarray, "outputs dim"]

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        row = self.row.draw(key)
        return row * jnp.asarray(self.waves, row.dtype)

    def used_columns(self) -> slice:
        return self.row.used_columns()

    def uniform_shape(self) -> tuple[int, int]:
        return self.row.uniform_shape()

    def from_uniform(self, u: Float[Array, "1 numbers"]) -> Float[Array, "outputs dim"]:
        return self.row.from_uniform(u) * jnp.asarray(self.waves, u.dtype)

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        x, span = x * 1.0, slice(self.row.start, self.row.stop)
        waves = jnp.asarray(self.waves[:, span], x.dtype)
        squares = jnp.matmul(x[:, span] ** 2, waves.T**2, precision="highest")
        # The inner `where` keeps the gradient finite at x = 0.
        radius = jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1)), 0)
        return uniform_row_moments(radius, span.stop - span.start, activation)

    def leading(self, outputs: int) -> "WaveRows":
        return WaveRows(self.row, self.waves[:outputs])


class Lipschitz(Target):
    """A signed target, ℓ² → Lip([0, 1]), with (Kx)(t) = Σ_i w_i x_i cos(ω_i t) / max(1, ω_i).

    w is uniform on the sphere of one half of the coordinates for each sign, as in `TwoSubspaces`. The outputs
    are the values at t = 0, 1, 1/2, 1/4, 3/4, ..., so more of them refine the mesh of the same function.

    ω_i is `frequency` · i / dim. Up to frequency 1 the mass, 1, is the F₁ norm. Above that it is an upper
    bound, and the norm of an output comes from its slope more than from its size.
    """

    def __init__(
        self,
        dim: int = 64,
        outputs: int = 17,
        *,
        positive: float = 0.75,
        frequency: float = 1.0,
        activation: ActivationLike = "relu",
        bias: bool = False,
    ) -> None:
        shape = outputs, columns = operator_shape(dim, outputs, bias)
        if columns < 2:
            raise InputError("two signs need two coordinates; set dim to at least 2")
        if not 0 <= frequency < np.inf:
            raise InputError(f"the frequency must be a finite number of at least 0, not {frequency}")
        space, omega = Lip(outputs), frequency * np.arange(1, columns + 1) / columns
        waves = np.cos(np.outer(space.points, omega)) / np.maximum(1, omega)
        halves = (0, columns // 2), (columns // 2, columns)
        laws = [WaveRows(UniformRows(1, columns, *half), waves) for half in halves]
        parts = list(zip(signed_masses(positive), laws, strict=True))
        super().__init__(
            parts, codomain=space, activation=activation, bias=bias, minimal=bool(frequency <= 1), shape=shape
        )

"""Norms on inputs, outputs and operators, the weak-* metric d*, and Bochner norms.

Every function is pure JAX, acts on the last axis and follows the dtype of its argument.
"""

import abc
import math
from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from rates.errors import InputError, lookup, parameter_of


def lq_norm(y: Float[ArrayLike, "*batch n"], q: Float[ArrayLike, "*#batch"]) -> Float[Array, "*batch"]:
    """(Σ|y|^q)^(1/q) for any q in [1, ∞], scaled by the largest entry so that no power leaves the range."""
    y = jnp.abs(jnp.asarray(y) * 1.0)
    largest = jnp.max(y, axis=-1, keepdims=True)
    ratio = y / jnp.where(largest > 0, largest, 1)
    if isinstance(q, int | float) and q == 2:
        return largest[..., 0] * jnp.sqrt(jnp.maximum(jnp.sum(ratio * ratio, axis=-1), 0.5))
    # exp and log are vectorised where pow is not. The clamps keep q = ∞ and y = 0 finite, gradients too.
    q = jnp.minimum(jnp.asarray(q, y.dtype), 1e30)
    logs = jnp.minimum(jnp.log(jnp.where(y > 0, ratio, 1)), 0)
    total = jnp.sum(jnp.where(y > 0, jnp.exp(q[..., None] * logs), 0), axis=-1)
    return largest[..., 0] * jnp.where(total < 1, 1, total) ** (1 / q)


def bochner_norm(norms: Float[ArrayLike, "*batch points"], p: float) -> Float[Array, "*batch"]:
    """The L^p norm over equally likely inputs, from the norm at each. p = ∞ gives the maximum."""
    return lq_norm(norms, p) / np.shape(norms)[-1] ** (1 / p)


class AbstractNorm(eqx.Module):
    """A way to measure a vector of coordinates, or of point values."""

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @abc.abstractmethod
    def __call__(self, y: Float[Array, "*batch n"]) -> Float[Array, "*batch"]: ...

    def square_weights(self, outputs: int) -> Float[np.ndarray, " outputs"]:
        """The weights w of Σ w_j e_j², the companion statistic whose expectation is known exactly."""
        return np.ones(outputs)

    def visible(self, outputs: int, dtype: np.dtype) -> int:
        """How many leading coordinates can affect the value in this precision."""
        return outputs


class WeakStar(AbstractNorm):
    """d*(y) = Σ_{j≥1} 2^-j |y_j|, so a scalar has norm |y|/2."""

    @property
    def name(self) -> str:
        return "weak-star"

    def __call__(self, y: Float[Array, "*batch n"]) -> Float[Array, "*batch"]:
        y = jnp.abs(jnp.asarray(y) * 1.0)
        return jnp.sum(y * jnp.broadcast_to(self.square_weights(y.shape[-1]), y.shape).astype(y.dtype), -1)

    def square_weights(self, outputs: int) -> Float[np.ndarray, " outputs"]:
        return np.ldexp(1.0, -np.arange(1, outputs + 1))

    def visible(self, outputs: int, dtype: np.dtype) -> int:
        """24 in float32 and 53 in float64. Those after the J-th add at most 2^-J · sup|y_j|."""
        return min(outputs, np.finfo(dtype).nmant + 1)


class Lq(AbstractNorm):
    """The sequence space ℓ^q, for 1 ≤ q ≤ ∞."""

    q: float = eqx.field(static=True, converter=float)

    def __check_init__(self) -> None:
        if not self.q >= 1:
            raise InputError(f"ℓ^q is a norm only for q ≥ 1, not q = {self.q:g}")

    @property
    def name(self) -> str:
        return f"l{self.q!r}".removesuffix(".0")

    @property
    def dual(self) -> "Lq":
        return Lq(math.inf if self.q == 1 else 1 / (1 - 1 / self.q))

    def __call__(self, y: Float[Array, "*batch n"]) -> Float[Array, "*batch"]:
        if self.q == math.inf:
            return jnp.max(jnp.abs(y), axis=-1)
        return jnp.sum(jnp.abs(y), axis=-1) if self.q == 1 else lq_norm(y, self.q)


class Lip(AbstractNorm):
    """Lip([0, 1]) through the values at `points`, with the norm max(sup|y|, Lipschitz constant).

    d* weighs the points in the order given.
    """

    points: tuple[float, ...] = eqx.field(static=True, repr=False)

    def __init__(self, points: int | Sequence[float]) -> None:
        """A count gives the dyadic points 0, 1, 1/2, 1/4, 3/4, 1/8, ..."""
        if isinstance(points, int):
            halves = [(2 * k + 1) / 2 ** k.bit_length() - 1 for k in range(1, points - 1)]
            points = [0, 1, *halves][:points]
        self.points = tuple(map(float, points))
        if len(set(self.points)) < max(2, len(self.points)):
            raise InputError("Lip needs at least two points, all different")

    @property
    def name(self) -> str:
        return "lip"

    def functionals(self, y: Float[Array, "*batch n"]) -> Float[Array, "*batch 2*n-1"]:
        """The values and the slopes between neighbours; the norm is the largest of them in size."""
        order = np.argsort(self.points)
        rises = jnp.diff(jnp.asarray(y)[..., order], axis=-1) * 1.0
        runs = jnp.broadcast_to(np.diff(np.sort(self.points)), rises.shape).astype(rises.dtype)
        return jnp.concatenate([y, rises / runs], axis=-1)

    def __call__(self, y: Float[Array, "*batch n"]) -> Float[Array, "*batch"]:
        return jnp.max(jnp.abs(self.functionals(y)), axis=-1)


Space = Lq | Lip
SpaceLike = Space | float | str
weak_star = WeakStar()


def as_space(value: SpaceLike) -> Space:
    """From an exponent such as 2 or `math.inf`, or a name such as "l2" or "linf"."""
    if isinstance(value, Lq | Lip):
        return value
    q = parameter_of(value, "l") if isinstance(value, str) else value
    if q is None:
        raise InputError(f"unknown space {value!r}; give an exponent, or a name such as l1, l2 or linf")
    return Lq(q)


def as_norm(value: AbstractNorm | str, codomain: Space) -> AbstractNorm:
    """From "weak-star", "strong" (the norm of `codomain`) or an ℓ^q name such as "l1.5"."""
    if isinstance(value, AbstractNorm):
        return value
    if (q := parameter_of(value, "l")) is not None:
        return Lq(q)
    named = {"weak-star": weak_star, "strong": codomain, "l1": Lq(1), "l2": Lq(2), "linf": Lq(math.inf)}
    return lookup(named, value, "norm")


def operator_norm(
    operators: Float[Array, "*batch outputs dim"], domain: Lq, codomain: Space
) -> Float[Array, "*batch"]:
    """‖K‖ from `domain` to `codomain`, for the pairs of spaces in which it has a closed form."""
    columns = jnp.swapaxes(operators, -1, -2)
    if isinstance(codomain, Lip):
        return operator_norm(jnp.swapaxes(codomain.functionals(columns), -1, -2), domain, Lq(math.inf))
    if codomain.q == math.inf or operators.shape[-2] == 1:
        return jnp.max(domain.dual(operators), axis=-1)
    if domain.q == 1 or operators.shape[-1] == 1:
        return jnp.max(codomain(columns), axis=-1)
    if domain.q == codomain.q == 2:
        return jnp.linalg.matrix_norm(operators, ord=2)
    raise InputError(
        f"the operator norm from {domain.name} to {codomain.name} has no closed form; "
        "use inputs in l1, outputs in linf, or l2 for both"
    )

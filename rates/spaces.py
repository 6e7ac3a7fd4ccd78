"""Norms on inputs, outputs and operators, the weak-* metric d*, and Bochner norms.

Every function acts on the last axis, and follows the library and the dtype of its argument.
"""

import abc
import math
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float

from rates.blocks import row_blocks
from rates.errors import InputError, lookup, parameter_of
from rates.namespaces import namespace
from rates.precision import computing_in


def lq_norm(y: Float[ArrayLike, "*batch n"], q: Float[ArrayLike, "*#batch"]) -> Float[Any, "*batch"]:
    """(Σ|y|^q)^(1/q) for any q in [1, ∞], scaled by the largest entry so that no power leaves the range."""
    xp = namespace(y, q)
    sizes = xp.abs(xp.asarray(y) * 1.0)
    largest = xp.max(sizes, axis=-1, keepdims=True)
    ratio = sizes / xp.where(largest > 0, largest, 1)
    if isinstance(q, int | float) and q == 2:
        return largest[..., 0] * xp.sqrt(xp.maximum(xp.sum(ratio * ratio, axis=-1), 0.5))
    # exp and log are vectorised where pow is not. The clamps keep q = ∞ and y = 0 finite, gradients too.
    order = xp.minimum(xp.asarray(q, sizes.dtype), 1e30)
    logs = xp.minimum(xp.log(xp.where(ratio > 0, ratio, 1)), 0)
    total = xp.sum(xp.where(ratio > 0, xp.exp(order[..., None] * logs), 0), axis=-1)
    return largest[..., 0] * xp.where(total < 1, 1, total) ** (1 / order)


def bochner_norm(norms: Float[ArrayLike, "*batch points"], p: float) -> Float[Any, "*batch"]:
    """The L^p norm over equally likely inputs, from the norm at each. p = ∞ gives the maximum."""
    return lq_norm(norms, p) / np.shape(norms)[-1] ** (1 / p)


class AbstractNorm(eqx.Module):
    """A way to measure a vector of coordinates, or of point values."""

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @abc.abstractmethod
    def __call__(self, y: Float[Any, "*batch n"]) -> Float[Any, "*batch"]: ...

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

    def __call__(self, y: Float[Any, "*batch n"]) -> Float[Any, "*batch"]:
        xp = namespace(y)
        y = xp.abs(xp.asarray(y) * 1.0)
        return xp.sum(y * xp.broadcast_to(self.square_weights(y.shape[-1]), y.shape).astype(y.dtype), -1)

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

    def __call__(self, y: Float[Any, "*batch n"]) -> Float[Any, "*batch"]:
        xp = namespace(y)
        if self.q == math.inf:
            return xp.max(xp.abs(y), axis=-1)
        return xp.sum(xp.abs(y), axis=-1) if self.q == 1 else lq_norm(y, self.q)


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

    def functionals(self, y: Float[Any, "*batch n"]) -> Float[Any, "*batch 2*n-1"]:
        """The values and the slopes between neighbours; the norm is the largest of them in size."""
        xp, order = namespace(y), np.argsort(self.points)
        rises = xp.diff(xp.asarray(y)[..., order], axis=-1) * 1.0
        runs = xp.broadcast_to(np.diff(np.sort(self.points)), rises.shape).astype(rises.dtype)
        return xp.concatenate([y, rises / runs], axis=-1)

    def __call__(self, y: Float[Any, "*batch n"]) -> Float[Any, "*batch"]:
        return abs(self.functionals(y)).max(axis=-1)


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


def row_norms(rows: Float[np.ndarray, "rows n"], norm: AbstractNorm) -> Float[np.ndarray, " rows"]:
    """A block at a time, and in float64 even for a norm that is written in JAX."""
    with computing_in("float64"):
        return np.concatenate([norm(rows[piece]) for piece in row_blocks(*rows.shape)])


def operator_norm(
    operators: Float[Any, "*batch outputs dim"], domain: Lq, codomain: Space
) -> Float[Any, "*batch"]:
    """‖K‖ from `domain` to `codomain`, for the pairs of spaces in which it has a closed form."""
    columns = operators.mT
    if isinstance(codomain, Lip):
        return operator_norm(codomain.functionals(columns).mT, domain, Lq(math.inf))
    if codomain.q == math.inf or operators.shape[-2] == 1:
        return domain.dual(operators).max(axis=-1)
    if domain.q == 1 or operators.shape[-1] == 1:
        return codomain(columns).max(axis=-1)
    if domain.q == codomain.q == 2:
        return namespace(operators).linalg.matrix_norm(operators, ord=2)
    raise InputError(
        f"the operator norm from {domain.name} to {codomain.name} has no closed form; "
        "use inputs in l1, outputs in linf, or l2 for both"
    )

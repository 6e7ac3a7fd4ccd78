"""What every route through the engine is given, and what it hands back."""

import abc
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, PyTree

from rates.activations import Activation
from rates.blocks import blocks, row_blocks
from rates.namespaces import namespace
from rates.precision import computing_in
from rates.spaces import AbstractNorm, lq_norm
from rates.stats.means import power_mean
from rates.targets.laws import Component


class Measured(NamedTuple):
    errors: Float[np.ndarray, "replicates widths p"]
    squares: Float[np.ndarray, "replicates widths"]
    weight_norms: Float[np.ndarray, "replicates widths"]


@dataclass(frozen=True, eq=False)
class Problem:
    """A target of mass 1 on inputs of norm at most 1, so that nothing overflows; results are scaled back.

    `components` and `f` have only the coordinates that the norm can see. With a bias, `x` ends in it.
    """

    components: tuple[Component, ...]
    activation: Activation
    norm: AbstractNorm
    p: Float[np.ndarray, " p"]
    x: Float[np.ndarray, "points dim"]
    f: Float[np.ndarray, "points outputs"]
    dtype: np.dtype
    seed: int
    tile_scale: float

    def budget(self, elements: int) -> int:
        """A tile size that suits a CPU's cache, adapted to the device."""
        return max(1, int(elements * self.tile_scale))

    @property
    def square_weights(self) -> Float[np.ndarray, " outputs"]:
        return self.norm.square_weights(self.f.shape[1])

    def mean_square(self, values: Float[np.ndarray, "points outputs"]) -> float:
        return float(np.einsum("pj,pj->j", values, values) @ self.square_weights) / len(values)

    def chunks(
        self, size: int
    ) -> list[tuple[Float[np.ndarray, "dim size"], Float[np.ndarray, "outputs size"]]]:
        """The inputs and f, with points along the last axis. Padding has x = 0 and f = 0, so no error."""
        return [
            (np.ascontiguousarray(x.T, self.dtype), np.ascontiguousarray(f.T, self.dtype))
            for x, f in blocks((self.x, self.f), size)
        ]

    def gathered(self, parts: list[tuple[Any, Any]]) -> tuple[np.ndarray, np.ndarray]:
        """Bochner norms and mean squares over all inputs, from `summarise` of each chunk."""
        norms, squares = (np.array(column, np.float64) for column in zip(*parts, strict=True))
        return power_mean(norms, self.p, len(self.x)), squares.sum(axis=0) / len(self.x)

    def measured(self, error: Float[np.ndarray, "points outputs"]) -> tuple[np.ndarray, np.ndarray]:
        """The same for an error that is already in memory."""
        with computing_in("float64"):
            pieces = row_blocks(*error.shape)
            return self.gathered([summarise(error[piece].T, self.norm, self.p) for piece in pieces])


def summarise(
    error: Float[Any, "*batch outputs points"], norm: AbstractNorm, p: Float[Any, " p"]
) -> tuple[Float[Any, "*batch p"], Float[Any, "*batch"]]:
    """Over one chunk of inputs: the ℓ^p norms of ‖error‖, and the sum of the weighted squares."""
    xp, pointwise = namespace(error), norm(error.mT)
    pointwise = xp.broadcast_to(pointwise[..., None, :], (*pointwise.shape[:-1], len(p), error.shape[-1]))
    weights = xp.broadcast_to(norm.square_weights(error.shape[-2]).astype(error.dtype), error.shape[:-1])
    squares = xp.sum(weights * xp.sum(error * error, axis=-1), axis=-1)
    return lq_norm(pointwise, xp.broadcast_to(p, pointwise.shape[:-1])), squares


class Route(abc.ABC):
    """One way to measure replicates, `batch` at a time."""

    problem: Problem
    batch: int = 1
    #: Whether several threads may measure at once.
    concurrent: bool = True

    @abc.abstractmethod
    def resident(self) -> PyTree:
        """The arrays that stay on each device throughout."""

    @abc.abstractmethod
    def measure(self, resident: Any, replicates: range) -> Measured: ...

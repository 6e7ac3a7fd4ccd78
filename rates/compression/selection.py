"""Narrow layers made of a layer's own neurons: greedy selection with refitted weights, and pruning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float, Int

from rates.compression.calibration import Sums
from rates.solvers.greedy import Selection, select
from rates.solvers.refit import pulled
from rates.targets.networks import Layer

RIDGES = (3.0, 1.0, 0.4, 0.2, 0.1, 0.03, 1e-2, 1e-3, 1e-5, 1e-8, 1e-12)
# From a width to the layer of that width.
Family = Callable[[int], Layer]


def like(layer: Layer, **arrays: np.ndarray | None) -> Layer:
    """`layer` with some of its arrays replaced."""
    old = {"w_in": layer.w_in, "w_out": layer.w_out, "b_in": layer.b_in, "b_out": layer.b_out}
    shared = {"domain": layer.domain, "codomain": layer.codomain, "activation": layer.activation}
    return Layer(**old | arrays, **shared)  # type: ignore[arg-type]


def _keeping(layer: Layer, chosen: Int[np.ndarray, " kept"], **arrays: np.ndarray | None) -> Layer:
    b_in = None if layer.b_in is None else layer.b_in[chosen]
    return like(layer, **{"w_in": layer.w_in[chosen], "w_out": layer.w_out[:, chosen], "b_in": b_in} | arrays)


def magnitudes(layer: Layer) -> Float[np.ndarray, " width"]:
    """‖v‖₂‖w‖₂ for each neuron, with its bias as a last entry of w. Their sum bounds the F₁ norm."""
    biases = 0 if layer.b_in is None else layer.b_in
    return np.linalg.norm(layer.w_out, axis=0) * np.hypot(np.linalg.norm(layer.w_in, axis=1), biases)


def activities(layer: Layer, sums: Sums) -> Float[np.ndarray, " width"]:
    """The root mean square of each neuron's output."""
    return np.linalg.norm(layer.w_out, axis=0) * np.sqrt(np.diagonal(sums.gram) / sums.count)


def pruning(layer: Layer, scores: Float[np.ndarray, " width"]) -> Family:
    """Keep the neurons with the highest scores, as they are."""
    order = np.lexsort((-magnitudes(layer), -scores))
    return lambda width: _keeping(layer, order[:width])


class Selector:
    """Greedy selection from a layer's neurons. An output bias fits the mean, so neurons fit the rest."""

    def __init__(self, layer: Layer, sums: Sums) -> None:
        self.layer, self.mean, self.gram = layer, sums.total / sums.count, sums.gram
        squares = np.diagonal(sums.gram)
        self.silent = squares == 0
        if layer.b_out is not None:
            self.gram = sums.gram - np.outer(sums.total, self.mean)
            constant = np.diagonal(self.gram) <= 1e-12 * squares
            self.gram[constant], self.gram[:, constant] = 0, 0
        self.cross = self.gram @ layer.w_out.T

    def family(self, widest: int, ridge: float) -> "Selected":
        """The layers up to this width. Their weights are pulled towards the original ones by `ridge`."""
        found = select(self.gram, pulled(self.gram, self.cross, self.layer.w_out.T, ridge), widest, ridge)
        # Places left over go first to neurons that were silent on these inputs, since others may wake them.
        spare = np.lexsort((-magnitudes(self.layer), ~self.silent))
        return Selected(self, found, np.concatenate([found.order, spare[~np.isin(spare, found.order)]]))


@dataclass(frozen=True, eq=False)
class Selected:
    """The family of one greedy selection. `order` goes on past it, through all of the layer's neurons."""

    selector: Selector
    found: Selection
    order: Int[np.ndarray, " neurons"]

    def original_weights(self, width: int) -> Float[np.ndarray, "outputs width"]:
        return self.selector.layer.w_out[:, self.order[:width]]

    def __call__(self, width: int) -> Layer:
        layer, mean = self.selector.layer, self.selector.mean
        chosen, fitted = self.order[:width], min(width, len(self.found.order))
        w_out = self.original_weights(width) * self.selector.silent[chosen]
        w_out[:, :fitted] = self.found.weights(fitted).T
        b_out = None if layer.b_out is None else layer.b_out + layer.w_out @ mean - w_out @ mean[chosen]
        return _keeping(layer, chosen, w_out=w_out, b_out=b_out)


def best_ridge(error: Callable[[float], float]) -> float:
    """Walk along `RIDGES` for as long as the error falls, from the better of a large and a tiny one."""
    error = cache(error)
    place = RIDGES.index(min((0.1, 1e-8), key=error))
    for step in (-1, 1):
        while 0 <= place + step < len(RIDGES) and error(RIDGES[place + step]) < error(RIDGES[place]) * 0.9999:
            place += step
    return RIDGES[place]

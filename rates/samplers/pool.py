"""Finitely many neurons that stand for a target, for samplers that choose among them."""

import math
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from rates.blocks import take
from rates.errors import require_memory
from rates.samplers.montecarlo import first_operators
from rates.targets.base import AbstractTarget
from rates.targets.networks import Layer
from rates.targets.tables import Factored, Neurons, Table, concatenated, tables_of

# Choosing n from this many times n draws can remove up to 1 − 1/8 of the variance of n draws.
DRAWS_PER_NEURON = 8


class Pool(NamedTuple):
    """Σ weights·atoms is f if the target is finite, and otherwise an unbiased sample of it."""

    atoms: Neurons
    weights: Float[np.ndarray, " atoms"]

    def thinned(
        self,
        scores: Float[np.ndarray, " atoms"],
        u: Float[np.ndarray, " n"],
        order: Int[np.ndarray, " atoms"],
    ) -> "Pool":
        """The atoms at quantiles `u` of the positive `scores` in this order. Unbiased for a uniform `u`."""
        running = np.cumsum(scores[order])
        chosen = order[np.minimum(running.searchsorted(u * running[-1], side="right"), len(scores) - 1)]
        return Pool(take(self.atoms, chosen), self.weights[chosen] / scores[chosen] * running[-1] / len(u))


def is_finite(target: AbstractTarget) -> bool:
    return isinstance(target, Layer) or tables_of(target.components()) is not None


def pool_of(key: PRNGKeyArray, target: AbstractTarget, draws: int) -> Pool:
    """A layer's whole neurons, the atoms of each table, and about `draws` draws from the other laws."""
    if isinstance(target, Layer):
        return _whole_neurons(target)
    atoms, weights, total = [], [], target.mass
    for c, (mass, law) in enumerate(target.components()):
        if isinstance(law, Table):
            atoms.append(law.atoms)
            weights.append(mass * np.asarray(law.probabilities))
            continue
        size = 32 * draws * target.outputs * (target.dim + 1)
        require_memory(size, f"a pool of {draws:,} operators", "use narrower networks")
        count = math.ceil(draws * abs(mass) / total)
        atoms.append(first_operators(law, key, c, count))
        weights.append(np.full(count, mass / count))
    joined = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), concatenated(atoms))
    return Pool(joined, np.concatenate(weights))


def _whole_neurons(layer: Layer) -> Pool:
    """Splitting each by the sign of its outputs, as the paper does, would spend two neurons on one."""
    sides = [np.asarray(side) for side in jax.tree.leaves(layer.neurons()[0])]
    left, right = (np.linalg.norm(side, axis=1) for side in sides)
    live = (left > 0) & (right > 0)
    units = (side[live] / size[live, None] for side, size in zip(sides, (left, right), strict=True))
    return Pool(Factored(*units), (left * right)[live])

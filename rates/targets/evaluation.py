"""Exact values as NumPy, computed in blocks so that memory stays bounded at any size."""

from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Array, Float

from rates.activations import Activation
from rates.blocks import even_size, in_float64, row_blocks
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.tables import Dense, Neurons, Table

Weights = Float[np.ndarray, " atoms"]


def sum_over_atoms(
    terms: Callable[[Neurons, Weights, np.ndarray], list[np.ndarray]],
    atoms: Neurons,
    weights: Weights,
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
) -> list[Float[np.ndarray, "points ..."]]:
    """`terms(atoms, weights, hidden)`, each linear in the weights. Products have the dtype of `x`."""
    rows = atoms.outputs if isinstance(atoms, Dense) else 1
    size = even_size(len(weights), 1024 // rows)
    # The activations stay in the cache, unless the products are long enough not to wait for them.
    entries = max(2**17, 2 * size * rows * x.shape[1])
    totals: list[np.ndarray] = []
    for start in range(0, len(weights), size):
        some, their = jax.tree.map(
            lambda leaf, start=start: np.asarray(leaf[start : start + size], x.dtype), (atoms, weights)
        )
        for block in row_blocks(len(x), size * rows, entries):
            found = terms(some, their, some.hidden(x[block], activation))
            totals = totals or [np.zeros((len(x), *term.shape[1:])) for term in found]
            for total, term in zip(totals, found, strict=True):
                total[block] += term
    return totals


def power_sums(
    atoms: Neurons,
    weights: Weights,
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
    powers: tuple[int, ...] = (1,),
) -> list[Float[np.ndarray, "points outputs"]]:
    """Σ_m weights_m · neuron_m(x)^k for each power k."""

    def terms(some: Neurons, their: Weights, hidden: np.ndarray) -> list[np.ndarray]:
        return [some.total(their, hidden, power) for power in powers]

    return sum_over_atoms(terms, atoms, weights, x, activation)


def _law_moments(x: Float[Array, "points dim"], law: AbstractLaw, activation: Activation) -> Moments:
    return law.moments(x, activation)


def exact_moments(law: AbstractLaw, x: Float[np.ndarray, "points dim"], activation: Activation) -> Moments:
    """`law.moments` in float64. With a bias, `x` includes the constant coordinate."""
    if isinstance(law, Table):
        mean, square = power_sums(law.atoms, np.asarray(law.probabilities), x, activation, (1, 2))
        return Moments(mean, np.maximum(square - mean**2, 0))
    return in_float64(_law_moments, x, law, activation)

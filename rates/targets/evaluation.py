"""Exact values as NumPy, computed in blocks so that memory stays bounded at any size."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from rates.activations import Activation
from rates.blocks import blocks, compiled, even_size, in_float64, joined
from rates.precision import computing_in
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.tables import Dense, Neurons, Table

Term = Callable[..., PyTree]


@compiled
def _add_block(totals: PyTree, term: Term, *block: Any) -> PyTree:
    return jax.tree.map(jnp.add, totals, term(*block))


def sum_over_atoms(
    term: Term,
    atoms: Neurons,
    weights: Float[np.ndarray, " atoms"],
    x: Float[np.ndarray, "points dim"],
    *rest: Any,
) -> PyTree[np.ndarray]:
    """`term(atoms, weights, x, *rest)` in the dtype of `x`, for a term that is linear in the weights.

    The blocks of atoms have one of two sizes, so networks of many widths share their compiled code.
    """
    rows = atoms.outputs if isinstance(atoms, Dense) else 1
    size = min(16 if len(weights) <= 64 else 256, max(1, 2048 // rows))
    points = even_size(len(x), 2**19 // max(size * rows, atoms.outputs, x.shape[1]))
    sums = []
    with computing_in(x.dtype):
        parts = list(blocks((atoms, weights), size))
        if points < len(x):
            parts = jax.device_put(parts)
        for block in blocks(x, points):
            totals = compiled(term)(*parts[0], block, *rest)
            for part in parts[1:]:
                totals = _add_block(totals, term, *part, block, *rest)
            sums.append(totals)
    return joined(sums, len(x))


def _powers(
    atoms: Neurons, weights: Array, x: Array, activation: Activation, powers: tuple[int, ...]
) -> list[Array]:
    return [atoms.combine(weights, x, activation, power) for power in powers]


def power_sums(
    atoms: Neurons,
    weights: Float[np.ndarray, " atoms"],
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
    powers: tuple[int, ...] = (1,),
) -> list[Float[np.ndarray, "points outputs"]]:
    """Σ_m weights_m · neuron_m(x)^k for each power k."""
    return sum_over_atoms(_powers, atoms, weights, x, activation, powers)


def _law_moments(x: Float[Array, "points dim"], law: AbstractLaw, activation: Activation) -> Moments:
    return law.moments(x, activation)


def exact_moments(law: AbstractLaw, x: Float[np.ndarray, "points dim"], activation: Activation) -> Moments:
    """`law.moments` in float64. With a bias, `x` includes the constant coordinate."""
    if isinstance(law, Table):
        mean, square = power_sums(law.atoms, np.asarray(law.probabilities), x, activation, (1, 2))
        return Moments(mean, np.maximum(square - mean**2, 0))
    return in_float64(_law_moments, x, law, activation)

"""Exact values as NumPy, computed in blocks so that memory stays bounded at any size."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from rates.activations import Activation
from rates.blocks import blocks, even_size, in_float64, joined
from rates.precision import computing_in
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.tables import Dense, Neurons, Table


@eqx.filter_jit
def _add_block(
    totals: list, atoms: Neurons, weights: Array, x: Array, activation: Activation, powers: tuple[int, ...]
) -> list[Float[Array, "points outputs"]]:
    return [total + atoms.combine(weights, x, activation, k) for total, k in zip(totals, powers, strict=True)]


def power_sums(
    atoms: Neurons,
    weights: Float[np.ndarray, " atoms"],
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
    powers: tuple[int, ...] = (1,),
) -> list[Float[np.ndarray, "points outputs"]]:
    """Σ_m weights_m · neuron_m(x)^k for each power k, in the dtype of `x`.

    The blocks of atoms have one of two sizes, so networks of many widths share their compiled code.
    """
    rows = atoms.outputs if isinstance(atoms, Dense) else 1
    size = min(16 if len(weights) <= 64 else 256, max(1, 2048 // rows))
    points = even_size(len(x), 2**20 // max(size * rows, atoms.outputs, x.shape[1]))
    sums = []
    with computing_in(x.dtype):
        parts = list(blocks((atoms, weights), size))
        if points < len(x):
            parts = jax.device_put(parts)
        for block in blocks(x, points):
            totals = [np.zeros((points, atoms.outputs), x.dtype) for _ in powers]
            for part in parts:
                totals = _add_block(totals, *part, block, activation, powers)
            sums.append(totals)
    return joined(sums, len(x))


def _law_moments(x: Float[Array, "points dim"], law: AbstractLaw, activation: Activation) -> Moments:
    return law.moments(x, activation)


def exact_moments(law: AbstractLaw, x: Float[np.ndarray, "points dim"], activation: Activation) -> Moments:
    """`law.moments` in float64. With a bias, `x` includes the constant coordinate."""
    if isinstance(law, Table):
        mean, square = power_sums(law.atoms, np.asarray(law.probabilities), x, activation, (1, 2))
        return Moments(mean, np.maximum(square - mean**2, 0))  # type: ignore[arg-type]
    return in_float64(_law_moments, x, law, activation)

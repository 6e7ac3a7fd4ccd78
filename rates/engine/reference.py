"""The f that networks are compared with: exact where the laws know it, and otherwise a very wide sample."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.blocks import kernel
from rates.engine.problem import Problem
from rates.engine.tiles import Sums, Tile, add_neurons, choose_tile, points_at_once
from rates.errors import InputError
from rates.precision import computing_in
from rates.randomness import key_for
from rates.samplers.montecarlo import first_operators
from rates.targets.evaluation import exact_moments, sum_over_atoms
from rates.targets.laws import AbstractLaw
from rates.targets.tables import Neurons, Table

# A stand-in for f is this many times wider than the widest network, so its error is an eighth of theirs.
_MARGIN = 64
_BLOCK = 2**15


class Reference(NamedTuple):
    """The problem with its f; and for each component, the mean of a neuron and its `spread`.

    The spread is the variance, weighted over the outputs as in the mean square and averaged over the inputs.
    If f is a sample, `floor` estimates its error in each L^p, and `floor_square` its mean square.
    """

    problem: Problem
    means: list[Float[np.ndarray, "points outputs"]]
    spreads: list[float]
    exact_spreads: bool
    floor: Float[np.ndarray, " p"] | None
    floor_square: float


def with_reference(problem: Problem, widest: int, dtype: np.dtype) -> Reference:
    """`dtype` is the precision in which networks will be evaluated; sums over atoms need no more."""
    means, spreads, noises, exact_spreads, floor_square = [], [], [], True, 0.0
    halves = -(-_MARGIN * widest // (2 * _BLOCK))
    for c, (mass, law) in enumerate(problem.components):
        mean, spread = _known_moments(problem, law, dtype)
        sampled = mean is None
        if sampled:
            one, other = (_sampled_mean(problem, law, c, range(i * halves, (i + 1) * halves)) for i in (0, 1))
            # Half of the difference of two halves is distributed like the error of their mean.
            mean = (one + other) / 2
            noises.append(mass * (one - other) / 2)
        if spread is None:
            spread, exact_spreads = _sampled_spread(problem, law, c, mean), False
        if sampled:
            floor_square += mass**2 * spread / (2 * halves * _BLOCK)
        if not (np.isfinite(mean).all() and np.isfinite(spread)):
            raise InputError(
                "a law's draws or moments are NaN or infinite at these inputs; check its formulas"
            )
        means.append(mean)
        spreads.append(spread)
    f: Any = sum(mass * mean for (mass, _), mean in zip(problem.components, means, strict=True))
    floor = problem.measured(np.sum(noises, axis=0))[0] if noises else None
    return Reference(replace(problem, f=f), means, spreads, exact_spreads, floor, floor_square)


def _known_moments(problem: Problem, law: AbstractLaw, dtype: np.dtype) -> tuple[Any, Any]:
    if isinstance(law, Table):
        mean, energy = _table_moments(problem, law, dtype)
        spread = energy - problem.mean_square(mean)
        if spread < 0.01 * energy and dtype != np.float64:
            # The atoms are nearly alike, and their spread is lost to cancellation.
            return _known_moments(problem, law, np.dtype(np.float64))
        return mean, max(spread, 0)
    known, variance = exact_moments(law, problem.x, problem.activation)
    return known, None if variance is None else float(np.mean(variance @ problem.square_weights))


def _table_moments(
    problem: Problem, table: Table, dtype: np.dtype
) -> tuple[Float[np.ndarray, "points outputs"], float]:
    scales = problem.square_weights.astype(dtype)

    def terms(atoms: Neurons, weights: np.ndarray, hidden: np.ndarray) -> list[np.ndarray]:
        return [atoms.total(weights, hidden), atoms.energy(weights, hidden, scales)]

    x = problem.x.astype(dtype, copy=False)
    mean, energy = sum_over_atoms(terms, table.atoms, table.probabilities, x, problem.activation)
    return mean, float(energy.mean())


@kernel
def _block_mean(
    law: AbstractLaw, key: PRNGKeyArray, component: Int[Array, ""], x: Array, leak: float, tile: Tile
) -> Float[Array, "outputs points"]:
    cut = tile.cut(x)
    sums = add_neurons(Sums.zero(tile, cut), law, key, component, (0, _BLOCK), cut, tile)
    return sums.activations(cut, leak)[:, : x.shape[1]] / _BLOCK


def _sampled_mean(
    problem: Problem, law: AbstractLaw, c: int, parts: range
) -> Float[np.ndarray, "points outputs"]:
    settings = problem.activation.require_leak(), choose_tile(problem, law, _BLOCK)
    keys = [key_for(problem.seed, "reference", part) for part in parts]
    with computing_in(problem.dtype):
        sums: list[Any] = [
            sum(np.asarray(_block_mean(law, key, np.array(c), x, *settings), np.float64) for key in keys)
            for x, _ in problem.chunks(points_at_once(problem))
        ]
    return np.broadcast_to(np.hstack(sums).T[: len(problem.x)] / len(keys), problem.f.shape)


def _sampled_spread(
    problem: Problem, law: AbstractLaw, c: int, mean: Float[np.ndarray, "points outputs"]
) -> float:
    """Only an average over draws and inputs is wanted, so each group of inputs meets its own draws."""
    size = 2 ** int(np.clip(np.log2(2**22 / (problem.f.shape[1] * problem.x.shape[1])), 7, 12))
    parts, groups, total = _BLOCK // size, 2 ** int(np.clip(np.log2(len(mean) / 128), 0, 3)), 0.0
    for part in range(parts):
        with computing_in(problem.dtype):
            atoms = first_operators(law, key_for(problem.seed, "variance", part), c, size)
        rows = slice(part % groups, None, groups)
        some = replace(problem, x=problem.x[rows])
        own, spread = _known_moments(some, Table(atoms, np.full(size, 1 / size)), problem.dtype)
        total += len(own) * (spread + problem.mean_square(own - mean[rows]))
    return total * groups / (parts * len(mean))

"""The f that networks are compared with: exact where the laws know it, and otherwise a very wide sample."""

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.engine.problem import Problem
from rates.engine.rebuilt import error_norms
from rates.engine.stream import Sums, Tile, add_neurons, choose_tile
from rates.errors import InputError
from rates.precision import computing_in
from rates.randomness import key_for
from rates.samplers.montecarlo import first_operators
from rates.targets.evaluation import exact_moments, power_sums
from rates.targets.laws import AbstractLaw

# A stand-in for f is this many times wider than the widest network, so its error is an eighth of theirs.
_MARGIN = 64
_BLOCK = 2**15


class Reference(NamedTuple):
    """The problem with its f, and the moments of each component's neurons.

    If f is a sample, `floor` estimates its error in each L^p, and `floor_square` its mean square.
    """

    problem: Problem
    means: list[Float[np.ndarray, "points outputs"]]
    variances: list[Float[np.ndarray, "points outputs"]]
    exact_variance: bool
    floor: Float[np.ndarray, " p"] | None
    floor_square: float


def with_reference(problem: Problem, widest: int) -> Reference:
    means, variances, noises, exact_variance, floor_square = [], [], [], True, 0.0
    halves = -(-_MARGIN * widest // (2 * _BLOCK))
    for c, (mass, law) in enumerate(problem.components):
        mean, variance = (
            None if m is None else np.asarray(m) for m in exact_moments(law, problem.x, problem.activation)
        )
        if variance is None:
            variance, exact_variance = _sampled_variance(problem, law, c), False
        if mean is None:
            one, other = (_sampled_mean(problem, law, c, range(i * halves, (i + 1) * halves)) for i in (0, 1))
            # Half of the difference of two halves is distributed like the error of their mean.
            mean = (one + other) / 2
            noises.append(mass * (one - other) / 2)
            weights = problem.norm.square_weights(mean.shape[1])
            floor_square += mass**2 * float(np.mean(variance @ weights)) / (2 * halves * _BLOCK)
        if not (np.isfinite(mean).all() and np.isfinite(variance).all()):
            raise InputError(
                "a law's draws or moments are NaN or infinite at these inputs; check its formulas"
            )
        means.append(mean)
        variances.append(variance)
    f = np.sum([mass * mean for (mass, _), mean in zip(problem.components, means, strict=True)], axis=0)
    floor = error_norms(problem, np.sum(noises, axis=0))[0] if noises else None
    return Reference(replace(problem, f=f), means, variances, exact_variance, floor, floor_square)


@eqx.filter_jit
def _block_mean(
    law: AbstractLaw,
    key: PRNGKeyArray,
    component: Int[Array, ""],
    x: Array,
    outputs: int,
    leak: float,
    tile: Tile,
) -> Float[Array, "outputs points"]:
    sums = add_neurons(Sums.zero(tile, outputs, x), law, key, component, (0, _BLOCK), x, tile)
    return sums.activations(x, leak) / _BLOCK


def _sampled_mean(
    problem: Problem, law: AbstractLaw, c: int, parts: range
) -> Float[np.ndarray, "points outputs"]:
    tile = choose_tile(problem, _BLOCK)
    settings = problem.f.shape[1], problem.activation.require_leak(), tile
    keys = [key_for(problem.seed, "reference", part) for part in parts]
    with computing_in(problem.dtype):
        sums = [
            sum(np.asarray(_block_mean(law, key, np.array(c), x, *settings), np.float64) for key in keys)
            for x, _ in problem.chunks(tile.points)
        ]
    return np.hstack(sums).T[: len(problem.x)] / len(keys)


def _sampled_variance(problem: Problem, law: AbstractLaw, c: int) -> Float[np.ndarray, "points outputs"]:
    size = int(np.clip(2**22 // (problem.f.shape[1] * problem.x.shape[1]), 128, 4096))
    totals, parts = np.zeros((2, *problem.f.shape)), _BLOCK // size
    x, weights = problem.x.astype(problem.dtype), np.full(size, 1 / (size * parts))
    with computing_in(problem.dtype):
        for part in range(parts):
            atoms = first_operators(law, key_for(problem.seed, "variance", part), c, size)
            totals += power_sums(atoms, weights, x, problem.activation, (1, 2))
    return np.maximum(totals[1] - totals[0] ** 2, 0)

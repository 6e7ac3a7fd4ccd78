"""The spaces with p = 1, whose atoms are found by search and not fixed in advance."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rates.activations import NAMED
from rates.rkbs.constraints import Vector
from rates.rkbs.finite import Found, solve_on
from rates.rkbs.goals import AbstractGoal, Regularised
from rates.rkbs.grids import Grid
from rates.rkbs.search import Union, oracle_for
from rates.rkbs.spaces import AbstractSpace, Sum, combine
from rates.solvers.generation import Solution, generate
from rates.solvers.oracles import Oracle
from rates.solvers.problems import Lasso
from rates.targets.networks import Layer
from rates.training.result import StoppedShort
from rates.training.run import train

_MOST_ROUNDS = 100
_PROPOSALS = 32
# Multiplications that a search which can miss may spend. Unlike a time limit, this is reproducible.
_WORK = 5e11


class _Dual(NamedTuple):
    """A feasible v, bounds on its dual norm in each leaf, and the lower bound that it proves."""

    v: Vector
    norms: Vector
    lower: float


def is_l1(space: AbstractSpace) -> bool:
    """Whether the norm is the total variation of one measure, on the union of the leaves' neurons."""
    return space.p == 1 and (not isinstance(space, Sum) or all(map(is_l1, space.spaces)))


def fit_atoms(grids: Sequence[Grid], goal: Regularised, tolerance: float, rng: np.random.Generator) -> Found:
    """A lasso over measures, by the column generation of `rates.train`."""
    m, oracles = len(goal.y), [oracle_for(grid, rng, most=_PROPOSALS) for grid in grids]
    union, activation = Union(oracles, m), grids[0].space.activation
    built_in = activation.leak is not None or activation.name in NAMED
    if len(grids) == 1 and oracles[0].spherical and not union.exact and oracles[0].dim > 2 and built_in:
        return _trained(grids[0], goal, tolerance, rng)
    spent = 0.0

    def exhausted(state: Solution) -> bool:
        nonlocal spent
        width = len(state.neurons) + _PROPOSALS * len(grids)
        spent += 40 * width**2 * (m + width) + 1e6 * m * len(grids)
        return not union.exact and spent > _WORK

    problem = Lasso(goal.y[:, None], goal.loss, goal.penalty)
    solved = generate(problem, union if len(grids) > 1 else oracles[0], tolerance=tolerance, watch=exhausted)
    neurons = solved.neurons if len(grids) > 1 else np.pad(solved.neurons, ((0, 0), (1, 0)))
    weights = [solved.weights[neurons[:, 0] == k, 0] for k in range(len(grids))]
    grids = [grid.with_atoms(union.own(neurons, k)) for k, grid in enumerate(grids)]
    return _with_atoms(grids, weights, solved.dual[:, 0], solved.lower, solved.objective, union.exact)


def _trained(grid: Grid, goal: Regularised, tolerance: float, rng: np.random.Generator) -> Found:
    """One sphere is the problem of `rates.train` itself, which also moves the neurons."""
    options: dict[str, Any] = {"loss": goal.loss, "activation": grid.space.activation, "tolerance": tolerance}
    with warnings.catch_warnings(action="ignore", category=StoppedShort):
        solved = train(
            grid.seen, goal.y, goal.penalty, seed=int(rng.integers(2**31)), progress=False, **options
        )
    layer, width = solved.network, solved.width
    assert isinstance(layer, Layer)
    grids, weights = [grid.with_atoms(layer.w_in[:width])], [layer.w_out[0, :width]]
    return _with_atoms(
        grids, weights, solved.dual[:, 0], solved.objective - solved.gap, solved.objective, False
    )


def _with_atoms(
    grids: list[Grid], weights: list[Vector], v: Vector, lower: float, upper: float, exact: bool
) -> Found:
    norms, duals = np.array([np.abs(part).sum() for part in weights]), np.array([g.dual(v) for g in grids])
    return Found(grids, weights, v, len(v) * lower, len(v) * upper, norms, duals, certified=exact)


def refine_atoms(
    space: AbstractSpace,
    grids: Sequence[Grid],
    goal: AbstractGoal,
    tolerance: float,
    rng: np.random.Generator,
) -> Found:
    """Solve on the grids, and add to them the peaks of the certificate until none stands out.

    This is for the problems that are no lasso: interpolation, and sums with other norms.
    """
    oracles = {k: oracle_for(grid, rng) for k, grid in enumerate(grids) if grid.needs_search}
    exact = all(oracle.exact for oracle in oracles.values())
    easy = all(oracle.exact or oracle.dim == 2 for oracle in oracles.values())
    first, best, gaps = grids, _Dual(0 * goal.y, np.zeros(len(grids)), 0.0), [1.0]

    def proved(v: Vector, norms: Vector) -> _Dual:
        scaled = goal.feasible(v, combine(space, norms, dual=True))
        return _Dual(scaled, norms * (scaled @ v) / (v @ v or 1), -goal.cost(scaled))

    for _ in range(_MOST_ROUNDS):
        # A loose solve leaves v well inside its constraints, and a step back to the best v steadies it more.
        found = solve_on(space, grids, goal, max(min(gaps), tolerance) / 10, clean=False)
        back = 0.0 if easy or not best.lower else 0.7
        v, norms = back * best.v + (1 - back) * found.v, back * best.norms + (1 - back) * found.duals
        grids = list(grids)
        for k, oracle in oracles.items():
            grids[k], norms[k] = _extended(found, k, oracle, v, len(first[k].nodes))
            # A search that can miss is fooled now and then, so the best v faces each new atom too.
            best.norms[k] = max(best.norms[k], grids[k].dual(best.v))
        best = max(proved(best.v, best.norms), proved(v, norms), key=lambda dual: dual.lower)
        gaps.append(1 - best.lower / found.upper if found.upper else 0.0)
        if gaps[-1] <= tolerance or (len(gaps) > 15 and min(gaps[-15:]) > 0.9 * min(gaps[:-15])):
            break
    found = solve_on(space, grids, goal, min(tolerance / 10, 1e-7))
    # The quadrature error is read off the last certificate.
    v = found.v if any(grid.is_quadrature for grid in grids) else best.v
    return replace(found, v=v, lower=min(best.lower, found.lower), certified=exact)


def _extended(found: Found, k: int, oracle: Oracle, v: Vector, lasting: int) -> tuple[Grid, float]:
    """Leaf k with the peaks of v, and the highest. The first `lasting` atoms stay, to keep y in reach."""
    grid, heaviest = found.grids[k], np.argsort(-np.abs(found.coefficients[k]))
    peaks, scores = oracle.search(v[:, None], grid.nodes[heaviest[: 2 * len(v)]])
    heights, level = len(v) * np.abs(scores[:, 0]), grid.dual(v)
    kept = np.union1d(np.arange(lasting), heaviest[: 200 + 8 * len(v)])
    return grid.with_atoms(np.vstack([grid.nodes[kept], peaks[heights > level]])), max(level, heights.max())

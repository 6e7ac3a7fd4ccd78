"""Solving on fixed grids, where the only errors are the solver's gap and round-off."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rates.blocks import row_blocks
from rates.rkbs.barrier import Optimum, minimise
from rates.rkbs.cleaning import cleaned
from rates.rkbs.constraints import AbstractNorm, Features, Gram, Vector
from rates.rkbs.goals import AbstractGoal, LeastNorm
from rates.rkbs.grids import Grid
from rates.rkbs.spaces import AbstractSpace
from rates.rkbs.span import Span, pivoted_cholesky, solve_lower, span_of

# Relative errors at the points. Below the first is interpolation; above the second, plainly none.
FITS, MISSES = 1e-6, 1e-3


@dataclass(frozen=True, eq=False)
class Found:
    """A solution on `grids`. `norms` and `duals` are those of each leaf's part and of v in that leaf."""

    grids: Sequence[Grid]
    coefficients: Sequence[Vector]
    v: Vector
    lower: float
    upper: float
    norms: Vector
    duals: Vector
    round_off: float = 0.0
    certified: bool = True


class NoInterpolant(Exception):
    """The grids' span, of dimension `rank`, misses the data by this relative error at `row`."""

    def __init__(self, misfit: float, row: int, rank: int) -> None:
        self.misfit, self.row, self.rank = misfit, row, rank


Solver = Callable[[Sequence[AbstractNorm], AbstractGoal], Optimum]


def solve_on(
    space: AbstractSpace, grids: Sequence[Grid], goal: AbstractGoal, tolerance: float, clean: bool = True
) -> Found:
    def solver(norms: Sequence[AbstractNorm], goal: AbstractGoal) -> Optimum:
        # Removing dust from a loss with kinks costs many times the gap, so leave room for that.
        room = 100 if clean and len(norms) > 1 and goal.box is not None else 1
        # With good conditioning, a Hilbert space needs only its Gram matrix until the end.
        compact = [
            n.gram if isinstance(goal, LeastNorm) and isinstance(n, Features) and n.p == 2 else n
            for n in norms
        ]
        optimum = minimise(space, compact, goal, tolerance / room)
        triples = zip(norms, compact, optimum.coefficients, strict=True)
        optimum = optimum._replace(coefficients=[c if n is used else n.rows @ c for n, used, c in triples])
        return (
            cleaned(space, norms, goal, optimum, tolerance) if clean and optimum.upper < math.inf else optimum
        )

    norms = [grid.norm() for grid in grids]
    if isinstance(goal, LeastNorm):
        return _interpolate(grids, norms, goal.y, solver)
    return _found(grids, norms, solver(norms, goal))


def _found(grids: Sequence[Grid], norms: Sequence[AbstractNorm], optimum: Optimum) -> Found:
    sizes = np.array([norm.size(c) for norm, c in zip(norms, optimum.coefficients, strict=True)])
    return Found(grids, *optimum, sizes, np.array([norm.dual(optimum.v) for norm in norms]))


def checked_span(grids: Sequence[Grid], norms: Sequence[AbstractNorm], y: Vector) -> Span:
    sizes = np.max([grid.sizes() for grid in grids], axis=0)
    sizes[sizes == 0] = sizes.max() or 1
    span = span_of(norms, [grid.folds @ grid.folds for grid in grids], sizes)
    misfit, row = span.misfit(y)
    if misfit > FITS:
        raise NoInterpolant(misfit, row, span.rank)
    return span


def _interpolate(grids: Sequence[Grid], norms: list[AbstractNorm], y: Vector, solver: Solver) -> Found:
    span = checked_span(grids, norms, y)
    goal = LeastNorm(span.whiten(y[span.pivots]))
    if len(norms) == 1 and isinstance(norms[0], Gram):
        norm = float(np.linalg.norm(goal.y))
        v = span.unwhiten(goal.y / norm)
        return Found(grids, [norm * v], v, norm, norm, np.array([norm]), np.ones(1), span.round_off(y, v))
    if span.is_well_conditioned and all(isinstance(norm, Features) and norm.p > 1 for norm in norms):
        # Whitening the features would cost more than the solve.
        optimum = solver(norms, LeastNorm(y, span.unwhiten(goal.y)))
        if optimum.upper < math.inf:
            return replace(_found(grids, norms, optimum), round_off=span.round_off(y, optimum.v))
    factors = {}
    for k in range(len(norms)):
        if isinstance(norms[k], Gram):
            norms[k], factors[k] = _factored(norms[k], span)
        else:
            norms[k] = _whitened(norms[k], span, grids[k].space.p)
    optimum = solver(norms, goal)
    if optimum.upper == math.inf:
        raise NoInterpolant(FITS, int(span.pivots[-1]), span.rank)
    found = _found(grids, norms, optimum)
    coefficients, v = list(found.coefficients), span.unwhiten(found.v)
    for k, (factor, rows) in factors.items():
        coefficients[k] = np.zeros(len(y))
        coefficients[k][rows] = solve_lower(factor, found.coefficients[k], transposed=True) / span.sizes[rows]
    return Found(
        grids, coefficients, v, found.lower, found.upper, found.norms, found.duals, span.round_off(y, v)
    )


def _whitened(norm: AbstractNorm, span: Span, p: float) -> Features:
    """In the memory of `norm`."""
    for block in row_blocks(norm.count, len(span.order), 2**22):
        norm.rows[block, : span.rank] = span.whiten(norm.rows[block][:, span.pivots])
    return Features(norm.rows[:, : span.rank], p)


def _factored(norm: AbstractNorm, span: Span) -> tuple[Features, tuple[np.ndarray, np.ndarray]]:
    """Whitened features with this kernel, and the Cholesky factor and its rows, which lead back to it."""
    sizes, kernel = span.sizes[span.pivots], norm.rows[np.ix_(span.pivots, span.pivots)]
    kernel /= sizes
    kernel /= sizes[:, None]
    factor, order = pivoted_cholesky(kernel, 4e-15)
    rows, points = norm.rows[: factor.shape[1]], span.pivots[order]
    rows[:, points] = factor.T * sizes[order]
    return _whitened(Features(rows, 2), span, 2), (factor, points[: len(rows)])

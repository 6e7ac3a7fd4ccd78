"""From finite programs to the spaces themselves: add nodes until the quadrature error is small."""

import math
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from rates.errors import InputError, require_memory
from rates.rkbs.atoms import fit_atoms, is_l1, refine_atoms
from rates.rkbs.constraints import Matrix
from rates.rkbs.finite import Found, NoInterpolant, checked_span, solve_on
from rates.rkbs.goals import AbstractGoal, LeastNorm, Regularised
from rates.rkbs.grids import Grid
from rates.rkbs.search import oracle_for
from rates.rkbs.spaces import AbstractSpace, combine
from rates.rkbs.span import Span
from rates.rkbs.streaming import STREAMED_P, stream_least_norm
from rates.solvers.threads import one_blas_pool

# With no tolerance given, the bounds close to the first of these while that is cheap, and then to the second.
FINE, COARSE = 1e-6, 1e-2
MOST_POINTS, MOST_POINTS_FOR_ATOMS = 20_000, 2000
_FIRST_NODES, _MOST_NODES = 2**10, 2**20
# Limits on nodes × points: cheap, better streamed, the most that is stored, and the most that is streamed.
_CHEAP, _LARGE, _STORED, _STREAMED = 2**22, 2**24, 2**26, 2**30
_HELD_OUT_RULES = 4
_SMALL, _MOST_FOR_CIRCLE, _LONG_FACTORISATION = 512, 1500, 2500


class Bracket(NamedTuple):
    """The last finite solution, and what it says about the optimum in the space itself."""

    found: Found
    lower: float
    estimate: float
    upper: float
    quadrature_error: float
    nodes: int

    @property
    def width(self) -> float:
        return (self.upper - self.lower) / self.estimate if self.estimate else 0.0


def bracket(space: AbstractSpace, goal: AbstractGoal, found: Found, rng: np.random.Generator) -> Bracket:
    """Measure the certificate with independent rules of twice the size.

    That gives a lower bound. The solution suits its own nodes, which flatters its certificate about as much
    as the certificate falls short of the best, so the optimum lies half way between the two values.
    """
    lower, estimate, upper, error, nodes = found.lower, found.upper, found.upper, 0.0, 0
    if sampled := [k for k, grid in enumerate(found.grids) if grid.is_quadrature]:
        duals = np.tile(found.duals, (_HELD_OUT_RULES, 1))
        for k in sampled:
            grid = found.grids[k]
            nodes = max(nodes, len(grid.nodes))
            duals[:, k] = [grid.with_nodes(2 * grid.count, rng).dual(found.v) for _ in duals]
        shifts = (1 - found.duals / np.where(duals > 0, duals, 1)) @ (found.norms * found.duals)
        shift, noise = shifts.mean(), 3 * shifts.std(ddof=1)
        proved = -goal.cost(goal.feasible(found.v, combine(space, duals.mean(axis=0), dual=True)))
        lower = min(proved, lower - shift) - noise
        estimate, upper = upper - shift + max(shift, 0) / 2, upper + max(-2 * shift, 0) + noise
        error = abs(shift) + noise
    slack = found.round_off * estimate
    return Bracket(found, max(min(lower, estimate) - slack, 0), estimate, upper + slack, error, nodes)


def check_size(space: AbstractSpace, x: Matrix, interpolates: bool) -> None:
    m, leaves = len(x), space.leaves()
    if is_l1(space) and not interpolates:
        return require_memory(8000 * m * len(leaves), f"{m:,} points", "use fewer points or spaces")
    atoms = any(Grid(leaf, x).needs_search for leaf in leaves)
    if m > (limit := MOST_POINTS_FOR_ATOMS if atoms else MOST_POINTS):
        raise InputError(
            f"{m:,} points are past the limit of {limit:,} for this problem in {space.name}; "
            "use fewer, or fit with p = 1 in every space, which has no limit"
        )
    squares = 2 + len(leaves) * (3 if interpolates else 1)
    return require_memory(8 * squares * m**2, f"{m:,} points", "use fewer points or spaces")


class Refinement:
    """The choice of grids for one problem."""

    def __init__(
        self, space: AbstractSpace, x: Matrix, goal: AbstractGoal, tolerance: float | None, seed: int
    ) -> None:
        self.space, self.goal, self.tolerance, self.rng = space, goal, tolerance, np.random.default_rng(seed)
        self.grids, self.m = [Grid(leaf, x) for leaf in space.leaves()], len(x)
        self.interpolates = isinstance(goal, LeastNorm)
        self.is_lasso = is_l1(space) and isinstance(goal, Regularised)
        self.span: Span | None = None
        check_size(space, x, self.interpolates)

    def solve(self, nodes: int | None) -> Bracket:
        if not self.goal.y.any():
            empty, zeros = [grid.with_atoms(grid.seen[:0]) for grid in self.grids], np.zeros(len(self.grids))
            return Bracket(
                Found(empty, [zeros[:0]] * len(empty), self.goal.y, 0, 0, zeros, zeros), 0, 0, 0, 0, 0
            )
        if nodes is not None:
            require_memory(16 * nodes * self.m * len(self.grids), f"{nodes:,} nodes", "use fewer")
            return self._at(nodes, kernels=False)
        # On the circle, features between the kinks resolve close points far better than the kernel does.
        on_circle = all(grid.on_circle and grid.space.activation.leak is not None for grid in self.grids)
        second_chance = self.interpolates and on_circle and self.m <= _MOST_FOR_CIRCLE
        if self.interpolates and not second_chance:
            self._check_by_kernels()
        if second_chance and any(grid.space.p == 2 for grid in self.grids):
            try:
                if (first := self._refined(kernels=True)).found.round_off < (self.tolerance or FINE) / 4:
                    return first
            except NoInterpolant:
                pass
        return self._refined(kernels=not second_chance)

    def roughly(self) -> Bracket:
        """On the first grids, which is enough to compare penalties."""
        return self._at(_FIRST_NODES, kernels=True)

    def _check_by_kernels(self) -> None:
        """Exact kernels tell at once what any number of nodes could reach, at every p."""
        known = all(grid.has_kernel or grid.is_finite for grid in self.grids)
        if known and any(grid.has_kernel and grid.space.p != 2 for grid in self.grids):
            grids = [grid if grid.has_kernel else grid.with_nodes(1, self.rng) for grid in self.grids]
            self.span = checked_span(grids, [grid.norm() for grid in grids], self.goal.y)

    @property
    def _can_stream(self) -> bool:
        low, high = STREAMED_P
        return self.span is not None and len(self.grids) == 1 and low <= self.grids[0].space.p <= high

    def _refined(self, kernels: bool) -> Bracket:
        if self.is_lasso:
            return self._at(_FIRST_NODES, kernels)
        sampled = sum(not (grid.is_finite or self._by_kernel(grid, kernels)) for grid in self.grids)
        most = min(_MOST_NODES, (_STREAMED if self._can_stream else _STORED) // (self.m * max(1, sampled)))
        per_point = 32 if self._can_stream else 8 if self.interpolates or self.m <= _SMALL else 0
        count, rank, best = (
            min(most, 2 ** math.ceil(math.log2(max(_FIRST_NODES, per_point * self.m)))),
            -1,
            None,
        )
        if self.tolerance is None:
            most = min(most, max(count, _STREAMED // (4 * self.m)))
        while True:
            try:
                best = self._at(count, kernels)
            except NoInterpolant as miss:
                if not sampled or (self.span is None and best is None and miss.rank <= rank):
                    raise
                rank, growth = miss.rank, 4.0
            else:
                cheap = 4 * count * max(self.m, 64) <= _CHEAP
                wanted = self.tolerance or (FINE if cheap else COARSE)
                if best.width <= wanted or best.quadrature_error <= best.width * best.estimate / 10:
                    return best
                growth = 4.0 if cheap else min(best.width / wanted, 8)
            if 1.5 * count > most:
                break
            count = min(most, count * 2 ** math.ceil(math.log2(growth)))
        if best is None:
            raise InputError(
                f"{count:,} nodes, the most for {self.m:,} points, do not interpolate these data in "
                f"{self.space.name}; use fewer points, p = 2 with an exact kernel, or `fit` with a penalty"
            )
        return best

    @staticmethod
    def _by_kernel(grid: Grid, kernels: bool) -> bool:
        return kernels and grid.space.p == 2 and grid.has_kernel

    def _at(self, count: int, kernels: bool) -> Bracket:
        goal, rng = self.goal, self.rng
        grids = [g if self._by_kernel(g, kernels) else g.with_nodes(count, rng) for g in self.grids]
        searched = [grid for grid in grids if grid.needs_search]
        sure = all(grid.on_circle or oracle_for(grid, rng).exact for grid in searched)
        tolerance = self.tolerance or (FINE if sure else COARSE / 10)
        # Large factorisations are worth SciPy's own threads.
        factors = self.m > _LONG_FACTORISATION and not (self._can_stream or self.is_lasso)
        with nullcontext() if factors else one_blas_pool():
            return bracket(self.space, goal, self._solve_on(grids, count, tolerance), rng)

    def _solve_on(self, grids: list[Grid], count: int, tolerance: float) -> Found:
        goal, rng = self.goal, self.rng
        if self.is_lasso and isinstance(goal, Regularised):
            found = fit_atoms(grids, goal, tolerance, rng)
            # Nearly interpolating with a kinked loss can stall the lasso's solver, but not the dense one.
            if found.certified and found.lower < (1 - tolerance) * found.upper and self.m <= _SMALL:
                again = refine_atoms(self.space, grids, goal, tolerance / 2, rng)
                found = min(found, again, key=lambda each: each.upper - each.lower)
        elif any(grid.needs_search for grid in grids):
            found = refine_atoms(self.space, grids, goal, tolerance / 2, rng)
        elif self.span is not None and self._can_stream and count * self.m > _LARGE:
            found = stream_least_norm(grids[0], self.span, goal.y)
        else:
            found = solve_on(self.space, grids, goal, min(tolerance, 100 * FINE) / 4)
        return found

"""One interior-point method for every discretised space and sum.

It solves the dual, min Σ h(v_i) subject to ‖v‖_* ≤ radius. A step costs one factorisation of a matrix with
a row for each point, however many features there are.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from rates.rkbs.constraints import AbstractNorm, Features, Matrix, Tangent, Vector, box_tangent
from rates.rkbs.features import conjugate
from rates.rkbs.goals import AbstractGoal
from rates.rkbs.spaces import AbstractSpace, Sum, combine

_MAX_STEPS = 200


class Optimum(NamedTuple):
    """The coefficients in each leaf, the dual variables, and the two objective values that they prove."""

    coefficients: list[Vector]
    v: Vector
    lower: float
    upper: float


class _Bound(NamedTuple):
    """norm.dual(z[columns]) ≤ z[bound]."""

    norm: AbstractNorm
    columns: slice
    bound: int


class _Layout:
    """z is v, the radius, and a bound for each term of an ℓ^p sum. The terms of an ℓ¹ sum share theirs."""

    def __init__(self, space: AbstractSpace, norms: Sequence[AbstractNorm], points: int) -> None:
        self.points, self.shares = points, [1.0]
        self.leaves: list[_Bound] = []
        self.sums: list[_Bound] = []
        self._add(space, iter(norms), 0)

    def _add(self, space: AbstractSpace, norms: Iterator[AbstractNorm], bound: int) -> None:
        if not isinstance(space, Sum):
            self.leaves.append(_Bound(next(norms), slice(self.points), self.points + bound))
            return
        count, first = len(space.spaces), len(self.shares)
        if space.p > 1:
            self.shares += [0.8 * self.shares[bound] / count ** (1 / conjugate(space.p))] * count
            columns = slice(self.points + first, self.points + first + count)
            self.sums.append(_Bound(Features(np.eye(count), space.p), columns, self.points + bound))
        for k, term in enumerate(space.spaces):
            self._add(term, norms, first + k if space.p > 1 else bound)

    def start(self, goal: AbstractGoal) -> Vector:
        z = np.concatenate([goal.inside, goal.radius * np.array(self.shares)])
        excess = max(leaf.norm.dual(goal.inside) * goal.radius / z[leaf.bound] for leaf in self.leaves)
        z[: self.points] = goal.feasible(goal.inside, excess) / 2
        return z


class _Path:
    """A strictly feasible z and its multipliers, near the minimiser of cost − μ Σ weight · log(slack)."""

    def __init__(self, layout: _Layout, goal: AbstractGoal, scale: float) -> None:
        """`scale` is an upper bound on the optimum, or infinite."""
        self.layout, self.goal, self.m = layout, goal, layout.points
        self.z, self.blur = layout.start(goal), 0.05 * min(layout.shares)
        self.local = self._tangents(self.z)
        # A curved constraint weighs as much as the flat ones together, or steps would creep along it.
        sizes = np.array([len(tangent.slack) for tangent in self.local])
        self.weights = np.where(sizes == 1, max(1, sizes[sizes > 1].sum() / max(1, np.sum(sizes == 1))), 1)
        self.degree = float(self.weights @ sizes)
        self.μ = (0.3 * scale if scale < math.inf else -goal.cost(self.z[: self.m])) / self.degree
        self.multipliers = [self.μ * w / t.slack for t, w in zip(self.local, self.weights, strict=True)]
        self._matrix = np.empty((len(self.z), len(self.z)))

    def _tangents(self, z: Vector) -> list[Tangent]:
        bounds, blur = self.layout.leaves + self.layout.sums, self.blur * self.goal.radius
        found = [norm.tangent(z, columns, index, blur) for norm, columns, index in bounds]
        return found if self.goal.box is None else [*found, box_tangent(z, *self.goal.box)]

    def _merit(self, z: Vector, local: list[Tangent]) -> float:
        return self.goal.cost(z[: self.m]) - self.μ * self.weights @ [np.log(t.slack).sum() for t in local]

    def aim(self) -> bool:
        """Find Newton's step, and the multipliers after it."""
        slope, curvature = self.goal.derivatives(self.z[: self.m])
        pulls = [t.pull(self.μ * w / t.slack) for t, w in zip(self.local, self.weights, strict=True)]
        gradient = np.pad(slope, (0, len(self.z) - self.m)) + np.sum(pulls, axis=0)
        if (step := _newton(self._matrix, curvature, self.local, self.multipliers, gradient)) is None:
            return False
        self.step, self._descent = step, gradient @ step
        self._falls = [tangent.along(step) for tangent in self.local]
        terms = zip(self.local, self.weights, self.multipliers, self._falls, strict=True)
        self._after = [(self.μ * w + θ * fall) / t.slack for t, w, θ, fall in terms]
        return True

    def coefficients(self) -> list[Vector]:
        leaves = range(len(self.layout.leaves))
        return [self.local[k].primal(self.multipliers[k], self._after[k], self.step) for k in leaves]

    def advance(self) -> float:
        """Move along the step as far as is safe and useful, and return that length."""
        present, slacks = self._merit(self.z, self.local), [tangent.slack for tangent in self.local]
        self.blur = min(self.blur, max(self.μ * self.degree / abs(present), 1e-12))
        length = _reach(slacks, [-fall for fall in self._falls])
        while length > 1e-10:
            z = self.z + length * self.step
            local = self._tangents(z)
            floors = (0.2 * (s - length * fall.clip(0)) for s, fall in zip(slacks, self._falls, strict=True))
            inside = all((t.slack > floor).all() for t, floor in zip(local, floors, strict=True))
            allowed = present + 0.05 * length * self._descent + 1e-14 * abs(present)
            if inside and self._merit(z, local) <= allowed:
                changes = [new - old for new, old in zip(self._after, self.multipliers, strict=True)]
                share = _reach(self.multipliers, changes)
                self.multipliers = [θ + share * dθ for θ, dθ in zip(self.multipliers, changes, strict=True)]
                self.z, self.local = z, local
                return length
            length *= 0.6
        return 0.0


def minimise(
    space: AbstractSpace, norms: Sequence[AbstractNorm], goal: AbstractGoal, tolerance: float
) -> Optimum:
    """Follow the central path until the relative gap is within `tolerance`, or round-off stops progress."""
    m, idle = len(goal.y), 0
    best = Optimum([np.zeros(norm.count) for norm in norms], np.zeros(m), 0.0, goal.primal(np.zeros(m), 0.0))
    path = _Path(_Layout(space, norms, m), goal, best.upper)
    for _ in range(_MAX_STEPS):
        if not path.aim():
            break
        before = best.upper - best.lower
        best = _improved(best, space, norms, goal, path.coefficients(), (path.z + path.step)[:m])
        gap = best.upper - best.lower
        idle = idle + 1 if gap >= 0.99 * before else 0
        if best.lower >= (1 - tolerance) * best.upper or idle > 15 or not (length := path.advance()):
            break
        # The proved gap is large away from the path, so it also tells when μ may fall.
        if length > 0.3:
            path.μ = float(np.clip(0.1 * gap / path.degree, path.μ / 30, path.μ))
    return best


def _newton(
    matrix: Matrix, curvature: Vector, local: list[Tangent], multipliers: list[Vector], gradient: Vector
) -> Vector | None:
    """Newton's step, with the radius held fixed. Overwrites `matrix`."""
    m, diagonal = len(curvature), np.einsum("ii->i", matrix)
    gradient[m] = 0
    for jitter in (0, 1e-14, 1e-11):
        matrix.fill(0)
        diagonal[:m] = curvature
        for tangent, θ in zip(local, multipliers, strict=True):
            tangent.stiffen(matrix, θ)
        matrix[m], matrix[:, m], matrix[m, m] = 0, 0, 1
        diagonal *= 1 + jitter
        factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
        if not failed:
            return -scipy.linalg.cho_solve((factor, False), gradient, check_finite=False)
    return None


def _reach(values: list[Vector], changes: list[Vector]) -> float:
    """The longest step, up to 1, that keeps a hundredth of every value."""
    fastest = max(float(np.max(-change / value)) for value, change in zip(values, changes, strict=True))
    return 1.0 if fastest <= 0.99 else 0.99 / fastest


def _improved(
    best: Optimum,
    space: AbstractSpace,
    norms: Sequence[AbstractNorm],
    goal: AbstractGoal,
    coefficients: list[Vector],
    v: Vector,
) -> Optimum:
    """Any coefficients and any v prove bounds, so the best of each are kept."""
    pairs = list(zip(norms, coefficients, strict=True))
    f = np.sum([norm.values(c) for norm, c in pairs], axis=0)
    if (upper := goal.primal(f, combine(space, [norm.size(c) for norm, c in pairs]))) < best.upper:
        best = best._replace(coefficients=coefficients, upper=upper)
    v = v if goal.box is None else np.clip(v, *goal.box)
    v = goal.feasible(v, combine(space, (norm.dual(v) for norm in norms), dual=True))
    return best._replace(v=v, lower=lower) if (lower := -goal.cost(v)) > best.lower else best

"""An interior point leaves dust on unused spaces and atoms. This removes what the tolerance allows."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from rates.rkbs.barrier import Optimum
from rates.rkbs.constraints import AbstractNorm, Features, Vector, add_gram
from rates.rkbs.goals import AbstractGoal, LeastNorm
from rates.rkbs.spaces import AbstractSpace, combine
from rates.rkbs.span import pivoted_cholesky, solve_lower

# The relative misfit of whitened values that is left to an interpolant.
_EXACT = 1e-11


def cleaned(
    space: AbstractSpace,
    norms: Sequence[AbstractNorm],
    goal: AbstractGoal,
    optimum: Optimum,
    tolerance: float,
) -> Optimum:
    allowed = max(optimum.upper * (1 + tolerance), optimum.lower * (1 + 2 * tolerance))

    def attempt(changes: dict[int, Vector]) -> bool:
        nonlocal optimum
        trial = [changes.get(k, c) for k, c in enumerate(optimum.coefficients)]
        if isinstance(goal, LeastNorm) and not _restore(norms, trial, goal.y):
            return False
        size = combine(space, [norm.size(c) for norm, c in zip(norms, trial, strict=True)])
        if (upper := goal.primal(_values(norms, trial), size)) <= allowed:
            optimum = optimum._replace(coefficients=trial, upper=upper)
        return upper <= allowed

    attempt({})
    sizes = np.array([norm.size(c) for norm, c in zip(norms, optimum.coefficients, strict=True)])
    for k in np.flatnonzero(goal.radius * sizes < 1e-3 * optimum.upper).tolist():
        attempt({k: np.zeros(norms[k].count)})
    atomic = [k for k, norm in enumerate(norms) if isinstance(norm, Features) and norm.p == 1]
    if any(optimum.coefficients[k].any() for k in atomic):
        any(attempt(_thinned(norms, optimum, atomic, strict)) for strict in (True, False))
    return optimum


def _values(norms: Sequence[AbstractNorm], coefficients: Sequence[Vector]) -> Vector:
    return np.sum([norm.values(c) for norm, c in zip(norms, coefficients, strict=True)], axis=0)


def _restore(norms: Sequence[AbstractNorm], coefficients: list[Vector], y: Vector) -> bool:
    """Interpolate y again by a least change of the coefficients that are not zero, if that is possible."""

    def exact() -> bool:
        return bool(np.linalg.norm(y - _values(norms, coefficients)) <= _EXACT * np.linalg.norm(y))

    if exact():
        return True
    gram = np.zeros((len(y), len(y)))
    for norm, c in zip(norms, coefficients, strict=True):
        add_gram(gram, norm.rows, np.abs(c))
    factor, order = pivoted_cholesky(gram, 1e-15 * gram.diagonal().max())
    pivots, change = order[: factor.shape[1]], np.zeros(len(y))
    misfit = (y - _values(norms, coefficients))[pivots]
    change[pivots] = solve_lower(factor, solve_lower(factor, misfit), transposed=True)
    coefficients[:] = [c + np.abs(c) * (n.rows @ change) for n, c in zip(norms, coefficients, strict=True)]
    return exact()


def _thinned(
    norms: Sequence[AbstractNorm], optimum: Optimum, leaves: list[int], strict: bool
) -> dict[int, Vector]:
    """Carathéodory: the same values from independent atoms. If `strict`, only from those without slack."""
    rows, costs, chosen, signs = [], [], [], []
    for k in leaves:
        weights, ζ = optimum.coefficients[k], np.abs(norms[k].rows @ optimum.v)
        slack = 1 - ζ / (ζ.max() or 1) if strict else 0
        chosen.append(np.flatnonzero(100 * np.abs(weights) > slack * np.abs(weights).sum()))
        signs.append(np.sign(weights[chosen[-1]]))
        rows.append(norms[k].rows[chosen[-1]] * signs[-1][:, None])
        costs.append(np.full(len(rows[-1]), ζ.max()))
    f = _values([norms[k] for k in leaves], [optimum.coefficients[k] for k in leaves])
    left, values, right = np.linalg.svd(np.vstack(rows), full_matrices=False)
    if not (rank := np.sum(values > 1e-12 * values.max(initial=0))):
        return {}
    # The cost is f·v plus the atoms' slacks. A light row that asks for f·v steers to the atoms without slack.
    light = 1e-4 / (np.linalg.norm(np.concatenate(costs)) or 1)
    system = np.vstack([left[:, :rank].T, light * np.concatenate(costs)])
    wanted = np.append(right[:rank] @ f / values[:rank], light * (f @ optimum.v))
    found = nnls(system, wanted, maxiter=50 * len(left))[0]
    thin = {k: np.zeros(norms[k].count) for k in leaves}
    pieces = np.split(found, np.cumsum([len(atoms) for atoms in chosen])[:-1])
    for k, atoms, sign, piece in zip(leaves, chosen, signs, pieces, strict=True):
        thin[k][atoms] = sign * piece
    return thin

"""`interpolate`, `norm` and `fit`."""

import math
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from rates.activations import ActivationLike
from rates.errors import InputError, positive, sample_rows, whole_number
from rates.rkbs.finite import MISSES, NoInterpolant
from rates.rkbs.functions import Inputs, Model
from rates.rkbs.goals import LeastNorm, Regularised
from rates.rkbs.measures import AbstractMeasure
from rates.rkbs.refinement import COARSE, Bracket, Refinement
from rates.rkbs.solution import Solution
from rates.rkbs.spaces import AbstractSpace, Lp, SpaceLike, as_space, combine
from rates.solvers.losses import Loss, WeakStarPower, as_loss

Outputs = Float[ArrayLike, " points"]
# Without a tolerance, `norm` gives no number whose bounds are further apart than this.
_LOOSEST = 0.1


def checked_data(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    x, y = sample_rows(x, "x", "dim"), sample_rows(y, "y", "outputs")
    if y.shape[1] > 1:
        raise InputError(f"y has {y.shape[1]} outputs, but these spaces hold real functions; give one output")
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}; give one value for each point")
    if (largest := np.abs(x).max()) and not 1e-50 < largest < 1e50:
        raise InputError(
            f"the inputs are of size {largest:.1e}, where kernels overflow or vanish; rescale them"
        )
    return x, y[:, 0]


def scalar_loss(value: Loss | str) -> Loss:
    if isinstance(loss := as_loss(value), WeakStarPower):
        raise InputError("d* is a loss for several outputs; for one, use the absolute or the squared loss")
    return loss


def _settings(tolerance: float | None, nodes: int | None, seed: int) -> tuple[float | None, int | None, int]:
    return (
        None if tolerance is None else positive(tolerance, "the tolerance"),
        None if nodes is None else whole_number(nodes, "nodes", 2),
        whole_number(seed, "seed", 0),
    )


def interpolate(
    x: Inputs,
    y: Outputs,
    space: SpaceLike = "relu",
    *,
    tolerance: float | None = None,
    nodes: int | None = None,
    seed: int = 0,
) -> Solution:
    """The function of least norm with f(x_i) = y_i. If there is none, the norm is infinite.

    Args:
        space: A space, a list of them for their ℓ¹ sum, or text such as "tanh,p=1.5,scale=4".
        tolerance: The relative distance between the bounds at which to stop. By default 1e-6 where that is
            cheap, and otherwise 1e-2.
        nodes: Use one rule of this size for each measure, even where the kernel is known, and do not refine.
        seed: For the quadrature rules and the search for atoms.
    """
    (x, y), space = checked_data(x, y), as_space(space)
    tolerance, nodes, seed = _settings(tolerance, nodes, seed)
    scale = float(np.abs(y).max()) or 1.0
    try:
        found = Refinement(space, x, LeastNorm(y / scale), tolerance, seed).solve(nodes)
    except NoInterpolant as miss:
        return _unreachable(space, miss, len(y), nodes)
    if found.found.round_off > COARSE:
        raise InputError(
            f"these data are within round-off of ones that no function of {space.name} interpolates, so "
            "float64 cannot resolve their norm; merge close points, or use `fit` with a penalty"
        )
    return solution_from(space, found, tolerance, scale=scale)


def _unreachable(space: AbstractSpace, miss: NoInterpolant, points: int, nodes: int | None) -> Solution:
    if nodes is not None:
        raise InputError(f"{nodes:,} nodes do not interpolate these data in {space.name}; leave `nodes` out")
    reason = (
        f"no function of {space.name} interpolates these data, to within round-off: the other points fix "
        f"the value in row {miss.row}, which is off by {miss.misfit:.1e} of the data's size; "
        "use `fit` with a penalty"
    )
    # So small a miss may also be a finite norm that float64 cannot resolve.
    if miss.misfit < MISSES:
        raise InputError(reason)
    inf, unknown = math.inf, np.full(len(space.leaves()), math.inf)
    return Solution(space, None, inf, unknown, inf, inf, inf, np.zeros(points), False, True, reason=reason)


def norm(
    x: Inputs,
    y: Outputs,
    p: float | None = None,
    *,
    activation: ActivationLike | None = None,
    measure: AbstractMeasure | None = None,
    bias: bool = False,
    space: SpaceLike | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> float:
    """The least L^p(π) norm of an h with ∫ σ(w·x_i) h(w) dπ(w) = y_i, or the least norm in `space`.

    By default p = 2, σ is the ReLU and π is uniform on the unit sphere. p = 1 gives the F₁ norm. The result
    is `inf` if nothing interpolates. `interpolate` returns the bounds and the function too.
    """
    if space is None:
        space = Lp(2 if p is None else p, "relu" if activation is None else activation, measure, bias=bias)
    elif bias or any(setting is not None for setting in (p, activation, measure)):
        raise InputError("a space has its own p, activation, measure and bias; give those or the space")
    found = interpolate(x, y, space, tolerance=tolerance, seed=seed)
    if not found.converged and (tolerance is not None or found.upper - found.lower > _LOOSEST * found.norm):
        raise InputError(
            f"the norm is known only to lie between {found.lower:.7g} and {found.upper:.7g}; "
            "allow a larger tolerance, or call `interpolate` for its estimate"
        )
    return found.norm


def fit(
    x: Inputs,
    y: Outputs,
    space: SpaceLike = "relu",
    *,
    penalty: float,
    loss: Loss | str = "squared",
    tolerance: float | None = None,
    nodes: int | None = None,
    seed: int = 0,
) -> Solution:
    """min mean_i loss(f(x_i), y_i) + penalty · ‖f‖ over the space. The norm is not squared, as in the paper.

    The losses are those of `rates.train`; the other arguments are those of `interpolate`.
    """
    (x, y), space, loss = checked_data(x, y), as_space(space), scalar_loss(loss)
    tolerance, nodes, seed = _settings(tolerance, nodes, seed)
    goal = Regularised(loss.targets(y), loss, positive(penalty, "the penalty"))
    return solution_from(space, Refinement(space, x, goal, tolerance, seed).solve(nodes), tolerance, goal)


def solution_from(
    space: AbstractSpace,
    bracket: Bracket,
    tolerance: float | None,
    goal: Regularised | None = None,
    scale: float = 1.0,
) -> Solution:
    found = bracket.found
    parts = tuple(grid.part(scale * c) for grid, c in zip(found.grids, found.coefficients, strict=True))
    if goal is None:
        unit, objective = scale, bracket.estimate
        norms = scale * found.norms * (objective / (combine(space, found.norms) or 1))
    else:
        unit, objective, norms = 1 / len(goal.y), found.upper, found.norms
    return Solution(
        space=space,
        function=Model(parts, tuple(leaf.name for leaf in space.leaves())),
        norm=float(combine(space, norms)),
        part_norms=norms,
        objective=float(unit * objective),
        lower=float(unit * bracket.lower),
        upper=float(unit * bracket.upper),
        certificate=found.v / (1 if goal is None else goal.radius),
        certified=found.certified and not bracket.nodes,
        converged=bool(bracket.width <= (tolerance or COARSE)),
        quadrature_error=float(unit * bracket.quadrature_error),
        nodes=bracket.nodes,
        penalty=None if goal is None else goal.penalty,
    )

"""The slope of error against size on logarithmic axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from rates.errors import InputError
from rates.stats.bends import Points
from rates.stats.curve import Curve, Span, listing, mean_curve
from rates.stats.estimate import Estimate, check_level, from_jackknife
from rates.stats.result import FLOOR, NEAR_FLOOR, OUTSIDE, ZERO, RateFit
from rates.stats.selection import select

# An error this many times a stated floor is raised 3% by it, if they add in quadrature.
FLOOR_CLEARANCE = 4.0


def fit_rate(
    n: Any,
    errors: Any,
    *,
    moment: float = 2.0,
    span: Span | None = None,
    trim: bool = True,
    level: float = 0.95,
    floor: float | None = None,
    mesh: bool | None = None,
    replicate: Any = None,
    rows: Sequence[str] | None = None,
) -> RateFit:
    """Fit `error ≈ constant · n^slope` by least squares on logarithmic axes, with intervals at `level`.

    With replicates the intervals come from a jackknife over them, so sizes may share draws within a
    replicate; different replicates must be independent. Without, they come from the residuals.

    Args:
        n: Sizes or mesh widths, in any order.
        errors: `(sizes,)` or `(replicates, sizes)`. A flat list in which every size recurs holds replicates.
        moment: The order of the power mean over replicates: 2 is the root mean square, `inf` the maximum.
        span: `(smallest, largest)` size to fit, either of which may be None. It replaces the trimming.
        trim: Find a floor at the end and a slow start at the beginning, and leave them out.
        floor: A known floor under the errors. Sizes are left out once the error is below four times this.
        mesh: Whether the limit is n → 0. By default it is if no size is above 1, or if the error grows with
            sizes that are not whole numbers.
        replicate: For a flat list, the replicate of each error. By default the k-th errors of all sizes
            belong together.
        rows: What messages call each entry of `n`, such as its line in a file.
    """
    check_level(level)
    if floor is not None and not 0 <= floor < np.inf:
        raise InputError(f"floor must be a finite number of at least 0, not {floor!r}")
    curve = mean_curve(n, errors, moment, span=span, replicate=replicate, rows=rows)
    mesh = _is_mesh(curve) if mesh is None else bool(mesh)
    order = np.arange(len(curve.sizes))[:: -1 if mesh else 1]
    reasons = _known_exclusions(curve, order, floor)
    kept = order[reasons[order] == ""]
    if len(kept) < 3:
        raise InputError(_too_few(curve, reasons))

    replicates = int(curve.counts[kept].min())
    noisy = bool(np.abs(curve.deviations[:, kept]).max() > 1e-12)
    x, y = np.log(curve.sizes[kept]), np.log(curve.means[kept])
    if np.diff(np.sort(x)).min() < 1e-12:
        raise InputError("two sizes differ only by round-off; round the sizes so that they are equal")
    chosen = select(
        -x if mesh else x, y, curve.deviations[:, kept] if noisy else None, trim=trim and span is None
    )
    inside = slice(chosen.start, chosen.stop)
    reasons[kept[: chosen.start]] = "fast start" if chosen.fast_start else "slow start"
    reasons[kept[chosen.stop :]] = FLOOR
    used = kept[inside]
    _refuse_stray_zeros(curve, order, reasons, used[-1])

    stated = -0.5 * np.log1p(-(((floor or 0) / curve.means[None, used]) ** 2))
    deviations = curve.deviations[:, used] if noisy else None
    (log_constant, slope), (_, strict) = (
        _line(x[inside], y[inside], deviations, replicates, [lifts[:, inside], stated], chosen.rough)
        for lifts in (chosen.suspected, chosen.proved)
    )
    return RateFit.of(
        curve,
        slope,
        log_constant,
        reasons,
        level=level,
        strict=strict,
        mesh=mesh,
        method="jackknife" if noisy else "residuals",
        replicates=replicates,
        notes=_notes(moment, replicates, noisy, chosen.rough, slope),
    )


def _is_mesh(curve: Curve) -> bool:
    known = curve.means[curve.means > 0]
    return bool(curve.sizes[-1] <= 1 or ((curve.sizes % 1).any() and len(known) > 1 and known[-1] > known[0]))


def _known_exclusions(curve: Curve, order: Int[np.ndarray, " sizes"], floor: float | None) -> np.ndarray:
    """Why each size cannot be fitted, whatever the shape of the curve; empty where it can."""
    reasons = np.full(len(order), "", dtype=object)
    order = order[curve.in_span[order]]
    means = curve.means[order]
    if floor:
        reasons[order[np.maximum.accumulate(means < FLOOR_CLEARANCE * floor)]] = NEAR_FLOOR
    after_zero = np.maximum.accumulate(means == 0)
    # Round-off can cancel exactly; what follows is then round-off too, if it is as small as that implies.
    if after_zero.any() and means[after_zero].max() < 1e-6 * means.max():
        reasons[order[after_zero]] = FLOOR
    reasons[curve.means == 0] = ZERO
    reasons[~curve.in_span] = OUTSIDE
    return reasons


def _refuse_stray_zeros(
    curve: Curve, order: Int[np.ndarray, " sizes"], reasons: np.ndarray, last: int
) -> None:
    before = order[: list(order).index(last)]
    if len(zeros := before[reasons[before] == ZERO]):
        raise InputError(
            f"the error is exactly zero in {curve.name(zeros)} but not at finer sizes, which no power law "
            "allows; correct or remove it"
        )


def _too_few(curve: Curve, reasons: np.ndarray) -> str:
    if (reasons == ZERO).all():
        rows = curve.name(range(len(reasons)))
        return f"the error is exactly zero in {rows}: the result is exact and has no slope"
    usable = curve.name(np.flatnonzero(reasons == "")) or "none"
    causes = [f"{why}: {curve.name(np.flatnonzero(reasons == why))}" for why in dict.fromkeys(reasons) if why]
    detail = f" ({listing(causes)})" if causes else ""
    return f"a slope needs three different sizes, and the usable ones are {usable}{detail}; add sizes"


def _line(
    x: Points, y: Points, deviations: np.ndarray | None, replicates: int, lifts: list[np.ndarray], rough: bool
) -> list[Estimate]:
    """The intercept and the slope."""
    centred = x - x.mean()
    to_slope = centred / (centred @ centred)
    residuals = y - y.mean() - (to_slope @ (y - y.mean())) * centred
    scatter = np.sqrt(residuals @ residuals / (len(x) - 2))
    estimates = []
    for weights in (1 / len(x) - x.mean() * to_slope, to_slope):
        shifts = max((lift @ weights for lift in lifts), key=lambda shifts: shifts @ shifts)
        value, bias = float(weights @ y), (float(shifts[0]), float(np.linalg.norm(shifts[1:])))
        options = []
        if deviations is not None:
            options.append(from_jackknife(value, deviations @ weights, replicates, bias))
        if deviations is None or rough:
            options.append(Estimate(value, float(scatter * np.linalg.norm(weights)), len(x) - 2, *bias))
        estimates.append(max(options, key=lambda option: option.stderr))
    return estimates


def _notes(moment: float, replicates: int, noisy: bool, rough: bool, slope: Estimate) -> tuple[str, ...]:
    mean = {1: "mean", 2: "root mean square", np.inf: "maximum"}.get(
        moment, f"power mean of order {moment:g}"
    )
    if noisy:
        notes = [
            f"Fitted to the {mean} of {replicates} replicates; the intervals come from a jackknife over them."
        ]
    else:
        cause = "No replicates" if replicates == 1 else "The replicates do not differ"
        notes = [f"{cause}: the intervals come from the residuals, and assume that these are independent."]
    if rough:
        notes.append(
            "The points stray from a power law by more than their noise; the intervals allow for that."
        )
    if abs(slope.bias) > max(slope.stderr, 5e-4):
        side = "lower" if slope.bias > 0 else "higher"
        notes.append(f"The points may bend, so the interval reaches further towards {side} slopes.")
    return tuple(notes)

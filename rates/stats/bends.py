"""Power laws that bend: into a floor at the end, or out of a different slope at the start.

With `x` the log of the size, increasing towards the limit, and `y` the log of the error, every model is

    y = a + b · (x − hinge(x − floor_knot) + strength · hinge(start_knot − x))

where a hinge is `max(0, ·)` or a softened form of it. For given knots this is linear, so a whole grid of
knots is solved at once. Noisy points do not settle the knots or the softness, so the result is averaged
over the grid, weighted by likelihood.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from jaxtyping import Float

Points = Float[np.ndarray, " sizes"]
Square = Float[np.ndarray, "sizes sizes"]
Knots = Float[np.ndarray, "shapes knots"]
Grid = Float[np.ndarray, "starts floors"]

# A floor that is added, added in quadrature, or taken as a maximum; in units of the slope.
_FLOOR_SHARPNESS = np.array([1.0, 2.0, 1e3])
# A start that fades like 1/n, like 1/n², or at once.
_START_SHARPNESS = np.array([1.0, 2.0, 1e3])
# From a start four times as steep as the limit to one that rises a little.
_STRENGTHS = (-3.0, 1.5)
# A slight bend is a real one whose knot lies before the first size, not a faint one spread over all sizes.
_LEAST_STRENGTH = 0.3
_KNOTS = np.linspace(0, 1, 20)
_PASSES = 3
# Some stretch of the curve should show the limiting slope, to about this share of it. Otherwise two soft
# bends could cancel, and any slope at all would fit a straight line.
_NEARNESS = 0.05


@dataclass(frozen=True)
class Bend:
    """A family of models, fitted."""

    has_start: bool
    has_floor: bool
    #: The sum of squares of the best model, in units of the noise.
    misfit: float
    #: Whether that model starts more steeply than it ends.
    fast: bool
    #: How far the bends lift each point off the straight line: the mean, and the mean outer product.
    mean_lift: Points
    lift: Square

    @property
    def parameters(self) -> int:
        return 2 + self.has_start + self.has_floor


def fit_line(x: Points, y: Points, whiten: Square) -> Bend:
    """`whiten` makes the noise uniform and removes the mean."""
    x, y = whiten @ x, whiten @ y
    residual = y - x * (x @ y) / (x @ x)
    return Bend(False, False, float(residual @ residual), False, np.zeros_like(x), np.zeros_like(whiten))


def fit_bend(
    x: Points, y: Points, whiten: Square, *, start: bool, floor: bool, known_noise: bool
) -> Bend | None:
    """The models with the given parts; None if the error falls in none of them."""
    half = len(x) // 2
    steepest = ((y[half:] - y[: len(x) - half]) / (x[half:] - x[: len(x) - half])).min()
    slope = min(steepest, -1 / (x[-1] - x[0]))
    # At least three points lie outside each bend; a soft one is felt even when its knot is out of range.
    start_knots = _knots(x[0] - 5 / _START_SHARPNESS, np.minimum(x[-3], x[-1] - 2.5 / _START_SHARPNESS))
    floor_knots = _knots(x[2], x[-1] + 4 / (-slope * _FLOOR_SHARPNESS))
    none = np.zeros((1, len(x)))

    for _ in range(_PASSES):
        starts = _hinges(start_knots[:, :, None] - x, _START_SHARPNESS) if start else none
        floors = _hinges(x - floor_knots[:, :, None], -slope * _FLOOR_SHARPNESS) if floor else none
        misfit, b, strength = _regress(whiten @ y, (x - floors) @ whiten.T, starts @ whiten.T)
        misfit[b >= 0] = np.inf
        if start and floor:
            misfit[floor_knots.ravel() - start_knots.reshape(-1, 1) < 2 * np.diff(x).mean()] = np.inf
        if np.isinf(misfit.min()):
            return None
        variance = 1.0 if known_noise else max(misfit.min() / (len(x) - 2 - start - floor), 1e-13 * y @ y)
        excess = misfit / variance + (_least_turn(x, starts, floors, strength) / _NEARNESS) ** 2
        best = np.unravel_index(excess.argmin(), excess.shape)
        excess -= excess[best]
        slope = float(np.clip(b[best], 2 * slope, slope / 2))
        weights = np.exp(-np.minimum(excess, 200) / 2)
        if start:
            weights *= _spacing(start_knots)[:, None]
            start_knots = _narrow(start_knots, excess.min(axis=1))
        if floor:
            weights *= _spacing(floor_knots)
            floor_knots = _narrow(floor_knots, excess.min(axis=0))

    weights *= b / weights.sum()
    mean_lift = (weights * strength).sum(axis=1) @ starts - weights.sum(axis=0) @ floors
    weights *= b
    cross = -starts.T @ (weights * strength) @ floors
    lift = (starts.T * (weights * strength**2).sum(axis=1)) @ starts + (
        floors.T * weights.sum(axis=0)
    ) @ floors
    # The grid's sums of squares cancel when the fit is nearly exact.
    residual = whiten @ (y - b[best] * (x - floors[best[1]] + strength[best] * starts[best[0]]))
    return Bend(
        start,
        floor,
        float(residual @ residual),
        start and bool(strength[best] < 0),
        mean_lift,
        lift + cross + cross.T,
    )


def _knots(low: float | np.ndarray, high: np.ndarray) -> Knots:
    return np.reshape(low, (-1, 1)) + np.maximum(high - low, 1e-9)[:, None] * _KNOTS


def _spacing(knots: Knots) -> Float[np.ndarray, " models"]:
    return np.repeat(np.ptp(knots, axis=1), knots.shape[1])


def _narrow(knots: Knots, excess: Float[np.ndarray, " models"]) -> Knots:
    """For each shape, a finer grid over the knots that are at all likely."""
    excess = excess.reshape(knots.shape)
    likely = excess <= excess.min(axis=1, keepdims=True) + 12
    step = knots[:, 1] - knots[:, 0]
    low, high = np.where(likely, knots, np.inf).min(axis=1), np.where(likely, knots, -np.inf).max(axis=1)
    return _knots(np.maximum(low - step, knots[:, 0]), np.minimum(high + step, knots[:, -1]))


def _hinges(
    distance: Float[np.ndarray, "shapes knots sizes"], sharpness: Float[np.ndarray, " shapes"]
) -> Float[np.ndarray, "models sizes"]:
    scale = sharpness[:, None, None]
    hinges = (np.logaddexp(0, np.maximum(scale * distance, -50)) / scale).reshape(-1, distance.shape[-1])
    return np.where(hinges > 1e-9, hinges, 0)


def _least_turn(x: Points, starts: np.ndarray, floors: np.ndarray, strength: Grid) -> Grid:
    """By what share each model's slope differs from its limit, where it differs least."""
    size = np.abs(strength)
    steps = zip((-np.diff(starts) / np.diff(x)).T, (np.diff(floors) / np.diff(x)).T, strict=True)
    return reduce(np.minimum, (size * start[:, None] + floor for start, floor in steps))


def _regress(
    y: Points, lines: Float[np.ndarray, "floors sizes"], starts: Float[np.ndarray, "starts sizes"]
) -> tuple[Grid, Grid, Grid]:
    """Least squares of `y` on `line + strength · start` for every pair: the misfit, `b` and the strength."""
    line_line, line_y = (lines**2).sum(axis=1), lines @ y
    start_start, start_y = (starts**2).sum(axis=1)[:, None], (starts @ y)[:, None]
    start_line = starts @ lines.T
    # Cramer's rule, for b · strength and for b.
    above, below = line_line * start_y - start_line * line_y, start_start * line_y - start_line * start_y
    strength = np.clip(-above / np.maximum(-below, 1e-100), *_STRENGTHS)
    strength = np.copysign(np.maximum(np.abs(strength), _LEAST_STRENGTH), strength)
    projection = line_y + strength * start_y
    b = projection / np.maximum(line_line + strength * (2 * start_line + strength * start_start), 1e-100)
    return y @ y - b * projection, b, strength

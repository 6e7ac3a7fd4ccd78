"""Which points follow the power law, and how much the bends may still tilt a line through them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.special import fdtrc, ndtri, stdtr, stdtrit

from rates.stats.bends import Bend, Points, Square, fit_bend, fit_line
from rates.stats.noise import covariance

# Evidence is a squared normal score. Above the first figure a bend is cut off, which happens to about
# one straight curve in a hundred; above the second it only widens the interval.
_PROVED = 10.0
_SUSPECTED = 1.5
# A start has more shapes than a floor, so it fits noise more easily; a fast one (True) is also rarer.
_START_HANDICAP = {False: 0.5, True: 4.0}
# The range minimises variance + this · bias², since the bias is only known as well as the model is.
_BIAS_WEIGHT = 4.0
# Without noise every curve bends measurably; a tilt below this share of the slope is not worth a point.
_NEGLIGIBLE = 0.005
_MOST_POINTS = 32

Deviations = Float[np.ndarray, "replicates sizes"]
Lifts = Float[np.ndarray, "patterns sizes"]


@dataclass(frozen=True)
class Selection:
    """Fit the points `start:stop`."""

    start: int
    stop: int
    # How far the bends may lift each point: a weighted sum `w @ y` is off by the first entry of
    # `lifts @ w`, give or take the norm of the others.
    proved: Lifts
    suspected: Lifts
    fast_start: bool
    # Whether the points stray from every model by more than the replicates explain.
    rough: bool

    def with_lifts(self, change: Callable[[Lifts], Lifts]) -> "Selection":
        return replace(self, proved=change(self.proved), suspected=change(self.suspected))


def select(x: Points, y: Points, deviations: Deviations | None, *, trim: bool) -> Selection:
    """`x` increases towards the limit. `deviations` is None without replicates."""
    if len(x) > _MOST_POINTS:
        return _select_in_groups(x, y, deviations, trim)
    chosen, has_floor, scatter = _select_by_model(x, y, deviations, trim)
    if trim and (deviations is None or chosen.rough):
        stop = _stall(x, y)
        if stop < len(x) and not (has_floor and chosen.stop <= stop and scatter < 0.15):
            head = select(x[:stop], y[:stop], None if deviations is None else deviations[:, :stop], trim=True)
            return head.with_lifts(lambda lifts: np.pad(lifts, ((0, 0), (0, len(x) - stop))))
    return chosen


def _select_in_groups(x: Points, y: Points, deviations: Deviations | None, trim: bool) -> Selection:
    """Average neighbours first, so that the time hardly grows with the number of sizes."""
    edges = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_POINTS + 1)[:-1]))
    if len(edges) < _MOST_POINTS // 2:
        edges = np.linspace(0, len(x), _MOST_POINTS, endpoint=False).astype(int)
    counts = np.diff(edges, append=len(x))

    def average(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, edges, axis=-1) / counts

    chosen = select(average(x), average(y), None if deviations is None else average(deviations), trim=trim)
    start, stop = np.append(edges, len(x))[[chosen.start, chosen.stop]]
    return replace(chosen, start=int(start), stop=int(stop)).with_lifts(
        lambda lifts: np.repeat(lifts, counts, axis=1)
    )


def _select_by_model(
    x: Points, y: Points, deviations: Deviations | None, trim: bool
) -> tuple[Selection, bool, float]:
    """The selection, whether it found a floor, and the scatter about its model where the noise is unknown."""
    size = len(x)
    x, y = x - x.mean(), y - y.mean()
    noise = np.eye(size) if deviations is None else covariance(x, deviations)
    models = _models(x, y, noise, trim, deviations is not None)

    # With replicates the scale of the noise is known, unless no model comes close to the points.
    freedom = 0 if deviations is None else 3 * (len(deviations) - 1)
    closest = min(models, key=lambda model: model.misfit)
    spare = size - closest.parameters
    rough = freedom > 0 and fdtrc(spare, freedom, closest.misfit / spare) < 1e-4
    if rough:
        noise, freedom = np.eye(size), 0
        models = _models(x, y, noise, trim, False)

    evidence = _evidence(models, freedom)
    proved, suspected = (
        max(models, key=lambda model: evidence[id(model)] - price * (model.parameters - 2))
        for price in (_PROVED, _SUSPECTED)
    )
    scatter = np.sqrt(proved.misfit / (size - proved.parameters))
    if not freedom:
        noise = noise * scatter**2
    negligible = 0.0 if freedom else _NEGLIGIBLE * abs(x @ y / (x @ x))
    start, stop = _best_range(x, noise, proved, negligible)
    chosen = Selection(start, stop, _lifts(proved), _lifts(suspected), proved.fast, bool(rough))
    return chosen, proved.has_floor, scatter


def _lifts(model: Bend) -> Lifts:
    variances, patterns = np.linalg.eigh(model.lift - np.outer(model.mean_lift, model.mean_lift))
    return np.vstack([model.mean_lift, (patterns * np.sqrt(np.maximum(variances, 0))).T])


def _models(x: Points, y: Points, noise: Square, trim: bool, known_noise: bool) -> list[Bend]:
    """The straight line first, then the bent models that the points can tell from it."""
    whiten = np.linalg.inv(np.linalg.cholesky(noise))
    level = whiten.sum(axis=1)
    whiten = whiten - np.outer(level, level @ whiten) / (level @ level)
    models = [fit_line(x, y, whiten)]
    if not trim or len(x) < 4 or np.abs(y - x * (x @ y) / (x @ x)).max() < 1e-6:
        return models
    parts = [(False, True), (True, False)] + [(True, True)] * (len(x) > 5)
    bent = (
        fit_bend(x, y, whiten, start=start, floor=floor, known_noise=known_noise) for start, floor in parts
    )
    return models + [model for model in bent if model]


def _evidence(models: list[Bend], freedom: int) -> dict[int, float]:
    """Each model's gain over the line, as a squared normal score. `freedom` is 0 for unknown noise."""

    def gain(small: Bend, large: Bend) -> float:
        spare = len(large.lift) - large.parameters
        # A knot is chosen along with the start's strength, which uses up some of the residuals.
        variance = 1.0 if freedom else (large.misfit + 1e-30) / max(spare - 0.5 * large.has_start, 0.5)
        t = np.sqrt(max(small.misfit - large.misfit, 0) / variance)
        return min(float(ndtri(stdtr(freedom or spare, -t))) ** 2, 1e3) if t < 1e3 or not freedom else 1e3

    line, *bent = models
    singles = sorted((model for model in bent if model.parameters == 3), key=lambda model: model.misfit)
    evidence = {id(model): 0.0 for model in models}
    if singles:
        winner = singles[0]
        # A convex curve is a floor or a fast start. Floors are commoner, so the start must fit much better.
        if len(singles) == 2 and winner.fast and gain(singles[1], winner) < (9.0 if freedom else 3.5):
            winner = singles[1]
        evidence[id(winner)] = gain(line, winner) - _handicap(winner)
        for model in bent:
            if model.parameters == 4:
                stepwise = evidence[id(winner)] + gain(winner, model) - _handicap(model) * winner.has_floor
                # Two opposite bends can hide each other, so that neither shows alone.
                jointly = gain(line, model) - _handicap(model) if gain(line, winner) < _PROVED else 0.0
                evidence[id(model)] = max(stepwise, jointly)
    return evidence


def _handicap(model: Bend) -> float:
    return _START_HANDICAP[model.fast] * model.has_start


def _best_range(x: Points, noise: Square, model: Bend, negligible: float) -> tuple[int, int]:
    size = len(x)
    starts = range(size - 2) if model.has_start else [0]
    stops = range(size, 2, -1) if model.has_floor else [size]
    ranges = np.array([(start, stop) for start in starts for stop in stops if stop - start >= 3])
    inside = (ranges[:, :1] <= np.arange(size)) & (np.arange(size) < ranges[:, 1:])
    centred = inside * (x - (inside @ x / inside.sum(axis=1))[:, None])
    weights = centred / (centred**2).sum(axis=1, keepdims=True)
    tilt = np.sqrt(np.abs(((weights @ model.lift) * weights).sum(axis=1)))
    cost = ((weights @ noise) * weights).sum(axis=1) + _BIAS_WEIGHT * np.maximum(tilt - negligible, 0) ** 2
    start, stop = ranges[cost.argmin()]
    return int(start), int(stop)


def _stall(x: Points, y: Points) -> int:
    """Where the error plainly stops falling, or the number of points.

    Round-off is erratic and may grow again, so it fits no model of a flat floor. It is known by lying far
    above the line through the points before it.
    """
    for stop in range(3, len(x)):
        head = slice(max(0, stop - 6), stop)
        slope, scatter, spread = _line(x[head], y[head])
        distance = x[stop:] - x[head].mean()
        excess = y[stop:] - y[head].mean() - slope * distance
        count = len(x[head])
        scores = excess / ((scatter + 1e-12) * np.sqrt(1 + 1 / count + distance**2 / spread))
        flat = y[-1] - y[stop - 1] > 0.6 * slope * (x[-1] - x[stop - 1])
        if slope >= 0 or not flat or excess.min() < 0.3 or scores[0] < 2:
            continue
        if len(x) - stop >= 3:
            late_slope, late_scatter, late_spread = _line(x[stop:], y[stop:])
            if late_slope < min(0.1 * slope, -5 * late_scatter / np.sqrt(late_spread)):
                continue  # A slower power law, and so the true rate.
        significant = scores.max() > -stdtrit(count - 2, 0.001)
        if significant or (excess.max() > np.log(10) and scores.max() > 8):
            return stop
    return len(x)


def _line(x: Points, y: Points) -> tuple[float, float, float]:
    """The least-squares slope, the scatter about the line, and the sum of squares of `x`."""
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    return slope, float(np.linalg.norm(y - slope * x) / np.sqrt(len(x) - 2)), x @ x

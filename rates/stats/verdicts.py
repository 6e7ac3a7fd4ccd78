"""Holding errors against a claimed slope, constant or bound."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp, stdtrit

from rates.errors import InputError
from rates.stats.curve import Curve, listing
from rates.stats.estimate import Estimate, check_level, from_jackknife
from rates.stats.result import FLOOR, RateFit

LEVEL = 0.995
TOLERANCE = 0.12
# Errors that were computed in float32 are not expected to agree with a claim more closely than this.
_ROUND_OFF = 1e-6


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["holds", "fails", "inconclusive"]
    reason: str

    def __bool__(self) -> bool:
        return self.outcome == "holds"


def judge_slope(
    fit: RateFit,
    slope: float,
    *,
    at_least: bool = False,
    level: float = LEVEL,
    tolerance: float = TOLERANCE,
    by_distance: bool = False,
) -> Verdict:
    """Whether the fit has this slope or, with `at_least`, one at least as steep.

    With replicates the interval at `level` decides, and `tolerance` limits its half-width. Without them, or
    `by_distance`, the distance from the claim is compared with `tolerance`.
    """
    _check(slope, "the claimed slope", tolerance)
    faster = (1 if slope > 0 or (slope == 0 and fit.mesh) else -1) * at_least
    claim = f"{slope:g}{' or faster' if at_least else ''}"
    if by_distance or fit.method == "residuals":
        shortfall = faster * (slope - fit.slope) if at_least else abs(fit.slope - slope)
        within = shortfall <= tolerance
        verdict = Verdict(
            "holds" if within else "fails",
            f"the slope {fit.slope:.4f} is {'' if within else 'not '}within {tolerance:g} "
            f"of the claimed {claim}",
        )
    else:
        low, high = fit.strict.interval(level)
        found = f"the {100 * level:g}% interval of the slope, {low:.4f} to {high:.4f},"
        if not np.allclose(fit.estimate.interval(level), (low, high), rtol=0, atol=1e-3):
            found += " with no allowance for a bend that is only suspected,"
        verdict = _judge(fit.strict, slope, faster, level, tolerance, fit.replicates, found, claim)
    if verdict.outcome != "fails":
        return _judge_stall(fit, verdict)
    if slope * fit.slope < 0:
        signs = "errors that fall have a negative slope against a count, and a positive one against a step"
        return Verdict("fails", f"{verdict.reason}; {signs}, so the claim may be meant as {-slope:g}")
    return verdict


def grows_with_counts(fit: RateFit) -> bool:
    """Whether the error rises with whole-number sizes, where a positive slope may be a mistaken order."""
    return fit.low > 0 and not (fit.sizes % 1).any()


def judge_constant(
    curve: Curve,
    fit: RateFit,
    constant: float,
    slope: float,
    *,
    moment: float,
    level: float,
    tolerance: float,
) -> Verdict:
    """Whether `error / n^slope`, pooled over the sizes that `fit` used, is `constant`."""
    _check(slope, "the slope", tolerance)
    if not 0 < constant < np.inf:
        raise InputError(f"the claimed constant must be positive and finite, not {constant!r}")
    used = np.isin(curve.sizes, fit.used)
    logs = np.log(curve.means[used]) - slope * np.log(curve.sizes[used])
    # The same power mean as over replicates: a mean of logarithms would be biased low.
    order = min(moment, 1e6)
    total = logsumexp(order * logs)
    value = (total - np.log(len(logs))) / order
    estimate = from_jackknife(value, curve.deviations[:, used] @ np.exp(order * logs - total), fit.replicates)
    if fit.method == "residuals":
        within = abs(value - np.log(constant)) <= np.log1p(tolerance)
        reason = f"the constant {np.exp(value):.4g} is {'' if within else 'not '}within {100 * tolerance:g}%"
        return Verdict("holds" if within else "fails", f"{reason} of the claimed {constant:g}")
    low, high = np.exp(estimate.interval(level))
    found = f"the {100 * level:g}% interval of the constant, {low:.4g} to {high:.4g},"
    return _judge(estimate, np.log(constant), 0, level, tolerance, fit.replicates, found, f"{constant:g}")


def judge_bound(
    curve: Curve, bound: Float[np.ndarray, " sizes"], *, level: float, tolerance: float
) -> Verdict:
    """Whether the mean error is at most `bound` at every size; `level` covers all sizes together."""
    check_level(level)
    _check(0.0, "", tolerance)
    each = 1 - (1 - level) / len(bound)
    verdicts: dict[float, Verdict] = {}
    for i in np.flatnonzero(curve.in_span & (curve.means > 0)):
        size, mean, count = float(curve.sizes[i]), curve.means[i], int(curve.counts[i])
        estimate = from_jackknife(np.log(mean), curve.deviations[:, i], max(count, 2))
        found = f"at size {size:.10g} the error {mean:.4g}" + ", with its interval," * (count > 1)
        limit = math.log(bound[i]) if bound[i] > 0 else -math.inf
        verdicts[size] = _judge(estimate, limit, -1, each, tolerance, count, found, f"{bound[i]:.4g} or less")
    if broken := [size for size, verdict in verdicts.items() if verdict.outcome == "fails"]:
        return Verdict("fails", f"the error is above the bound at size {listing(broken)}")
    if unsure := [size for size, verdict in verdicts.items() if not verdict]:
        noise = dict(zip(curve.sizes, np.linalg.norm(curve.deviations, axis=0), strict=True))
        return verdicts[max(unsure, key=noise.__getitem__)]
    return Verdict("holds", "the error is within the bound at every size")


def _judge(
    estimate: Estimate,
    claimed: float,
    better: int,
    level: float,
    tolerance: float,
    replicates: int,
    found: str,
    claim: str,
) -> Verdict:
    """`better` is +1 or -1 if the claim also allows values on that side, and 0 if it does not."""
    low, high = estimate.interval(level)
    side = int(low > claimed + _ROUND_OFF) - int(high < claimed - _ROUND_OFF)
    if side and side != better:
        return Verdict("fails", f"{found} excludes the claimed {claim}")
    half = (high - low) / 2
    if side or half <= tolerance:
        return Verdict("holds", f"{found} agrees with the claimed {claim}")
    return Verdict(
        "inconclusive",
        f"{found} is too wide to confirm {claim}: its half-width {half:.3g} is above the tolerance "
        f"{tolerance:g}; {_remedy(estimate, half, level, tolerance, replicates)}",
    )


def _remedy(estimate: Estimate, half: float, level: float, tolerance: float, replicates: int) -> str:
    quantile = stdtrit(estimate.freedom, (1 + level) / 2)
    if not estimate.sampled or half > 2 * quantile * estimate.stderr:
        return (
            "the points do not lie on one line, so add sizes or choose a range; more replicates help little"
        )
    # The spread is itself an estimate, so the advice has a margin of one of its standard errors.
    spread = half / quantile * math.sqrt(replicates) * (1 + 1 / math.sqrt(2 * estimate.freedom))
    needed = replicates + 1
    while stdtrit(needed - 1, (1 + level) / 2) * spread / math.sqrt(needed) > tolerance:
        needed = math.ceil(1.05 * needed)
    return f"about {needed} replicates would do, in place of {replicates}"


def _judge_stall(fit: RateFit, verdict: Verdict) -> Verdict:
    """A floor is left out, but an error that mostly stands still, far above round-off, is a bug."""
    floor = np.isin(fit.sizes, [size for size, reason in fit.excluded.items() if reason == FLOOR])
    stalled = floor & (fit.errors > 2 * fit.predict(fit.sizes)) & (fit.errors > 1e-4 * np.nanmax(fit.errors))
    if 2 * stalled.sum() < len(fit.sizes):
        return verdict
    return Verdict(
        "inconclusive",
        f"the error stops falling near {np.median(fit.errors[stalled]):.3g} for {stalled.sum()} of the "
        f"{len(fit.sizes)} sizes, which suggests a bias; if that floor is expected, set the range of sizes",
    )


def _check(claimed: float, name: str, tolerance: float) -> None:
    if not math.isfinite(claimed):
        raise InputError(f"{name} must be a finite number, not {claimed!r}")
    if not tolerance > 0:
        raise InputError(f"tolerance must be positive, not {tolerance!r}")

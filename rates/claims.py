"""Verdicts on the papers' statements. `holds` means that the numbers agree, not that it is proved."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rates.stats import fit_rate
from rates.sweeps.result import HIGHEST_SAMPLED_P, SweepResult

Verdict = Literal["holds", "counterexample", "inconclusive", "fails"]
# A correct program is this many standard errors off about once in 16,000 comparisons.
Z_LIMIT = 4.0


@dataclass(frozen=True)
class Claim:
    """One case of one result. `statement` says the result in a sentence, and `evidence` gives the numbers."""

    id: str
    statement: str
    case: str
    verdict: Verdict
    evidence: str


def holds_if(*conditions: Any) -> Verdict:
    """`holds` if every condition, a truth value or an array of them, is true throughout."""
    return "holds" if all(np.size(condition) and np.all(condition) for condition in conditions) else "fails"


def counterexample_if(*conditions: Any) -> Verdict:
    """`fails` here means that a construction did not do what it was built to do."""
    return "counterexample" if holds_if(*conditions) == "holds" else "fails"


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=["holds", "counterexample", "inconclusive", "fails"].index)


def slope_verdict(
    n: Any, errors: Any, slope: float, *, slack: float = 0.0, tolerance: float = 0.12
) -> Verdict:
    """Whether replicated errors fall with this slope, to `Z_LIMIT` standard errors, over all the sizes.

    `slack` allows for a slope that is only a limit. Too noisy a fit to show `tolerance` is inconclusive.
    """
    fit = fit_rate(n, errors, trim=False)
    if abs(fit.slope - slope) > Z_LIMIT * fit.stderr + slack:
        return "fails"
    return "inconclusive" if Z_LIMIT * fit.stderr > tolerance else "holds"


def monte_carlo_rate(result: SweepResult) -> tuple[Verdict, str]:
    """Theorem 3.24 on a sweep in d*, with the evidence.

    The theorem says that a good network exists, so at least half of the draws must meet its bound. That
    alone is easy, so the mean square must also match its exact expectation, and each slope be −1/2.
    """
    check, finite = result.mean_square, result.p < np.inf
    if result.paper_constant is None or check is None or np.isnan(check.z):
        return "inconclusive", "it needs a sweep in d* whose replicates differ, with a predicted mean square"
    share = np.mean(result.normalised[:, :, finite] <= result.paper_constant, axis=0).min()
    # Only the mean square has slope −1/2 exactly; the other norms reach it as n grows.
    slopes = [slope_verdict(result.widths, np.sqrt(result.squares), -0.5)] + [
        slope_verdict(
            result.widths, result.errors[:, :, k], -0.5, slack=0.02 if p <= HIGHEST_SAMPLED_P else 0.05
        )
        for k, p in enumerate(result.p)
    ]
    fitted = [
        fit_rate(result.widths, errors, trim=False).slope for errors in np.moveaxis(result.errors, 2, 0)
    ]
    span = f"slopes {min(fitted):.3f} to {max(fitted):.3f}" if len(fitted) > 1 else f"slope {fitted[0]:.3f}"
    evidence = (
        f"{np.floor(100 * share):.0f}% of draws meet 2√2; "
        f"largest constant {result.constants[:, finite].max():.3f}; "
        f"{span}; mean square {check.z:+.1f} standard errors from exact"
    )
    return worst(holds_if(share >= 0.5, abs(check.z) <= Z_LIMIT), *slopes), evidence

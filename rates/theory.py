"""Bounds and exact predictions for Monte-Carlo networks. docs/theory.md derives them.

A constant is √n · error / (‖a‖ · m_p^(1/p)), where m_p is the p-th moment of ‖x‖.
"""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from rates.errors import lookup
from rates.samplers.montecarlo import IID, HahnJordan, Proportional
from rates.samplers.plan import Plan
from rates.targets.extremal import Extremal

PAPER_CONSTANT = 2 * math.sqrt(2)


def gaussian_moment(p: float) -> float:
    """(E|G|^p)^(1/p) for a standard normal G."""
    return math.sqrt(2) * math.exp((math.lgamma((p + 1) / 2) - math.log(math.pi) / 2) / p)


def moment_growth(p: float) -> float:
    """The factor by which the L^p norm of a sum of bounded terms can exceed the bound on its L² norm."""
    if p <= 2:
        return 1.0
    if p >= 5:
        return gaussian_moment(p) if p < math.inf else math.inf
    # The Gaussian bound is proved at 4 and from 5 on. Hölder's inequality bridges the gaps.
    low, high = (2, 4) if p <= 4 else (4, 5)
    share = (1 / low - 1 / p) / (1 / low - 1 / high)
    return gaussian_moment(low) ** (1 - share) * gaussian_moment(high) ** share


def _constant(plan: Plan, variances: Float[np.ndarray, " strata"]) -> Float[np.ndarray, " widths"]:
    """The normalised standard deviation of the network, from the variance of one draw in each stratum."""
    shares = plan.totals / plan.totals.sum()
    return np.sqrt(plan.counts.sum(axis=1) * (shares**2 * variances / plan.counts).sum(axis=1))


def sharp_constant(plan: Plan, p: float, leak: float = 0.0) -> Float[np.ndarray, " widths"]:
    """The bound on the constant in d*, over every input measure and every target with the plan's masses."""
    plus = np.bincount(plan.strata, np.maximum(plan.masses, 0)) / plan.totals
    if p > 2:
        # High moments depend on the range of a draw, and not only on its variance.
        mixed = np.array([np.ptp(np.sign(plan.masses[plan.strata == s])) > 0 for s in range(len(plus))])
        return _constant(plan, np.where(mixed, 1, (1 + leak) / 2) ** 2) * moment_growth(p)
    # A draw lies in [−λ, 1] or, with a minus sign, in [−1, λ]. Its variance is at most its mean squared
    # distance from any centre, and this centre makes that bound attained.
    centre = np.clip(2 * plus - 1, (leak - 1) / 2, (1 - leak) / 2)
    return _constant(plan, plus * (1 - centre) ** 2 + (1 - plus) * (1 + centre) ** 2)


def maurey_constant(plan: Plan) -> Float[np.ndarray, " widths"]:
    """The bound on the constant in the norm of a Hilbert output space, for p ≤ 2."""
    return _constant(plan, np.ones(len(plan.totals)))


def mean_square(
    plan: Plan,
    means: Sequence[Float[np.ndarray, "points outputs"]],
    spreads: Sequence[float],
    weights: Float[np.ndarray, " outputs"],
) -> Float[np.ndarray, " widths"]:
    """E mean_x Σ_j weights_j (f_n − f)_j(x)², exactly.

    For each component it takes the mean of a neuron, and the spread mean_x Σ_j weights_j Var_j(x).
    """
    shares = np.abs(plan.masses) / plan.totals[plan.strata]
    variances = np.bincount(plan.strata, shares * np.asarray(spreads))
    for s in range(len(plan.totals)):
        # A stratum of several components also varies by the choice among them.
        if len(members := np.flatnonzero(plan.strata == s)) > 1:
            signed = {c: np.sign(plan.masses[c]) * means[c] for c in members}
            centre = sum(shares[c] * mean for c, mean in signed.items())
            variances[s] += sum(shares[c] * np.mean((mean - centre) ** 2 @ weights) for c, mean in signed.items())
    return (plan.totals**2 * variances / plan.counts).sum(axis=1)


def extremal_constant(sampler: str, n: int, p: float, positive: float = 0.5) -> float:
    """The exact constant of a sampler on its own `Extremal(positive)` target with ReLU, by binomial sums.

    It leaves out the factor 1 − 2^-outputs, the sum of the weights of d*.
    """
    from scipy.special import gammaln, logsumexp, xlogy

    target = Extremal(positive, outputs=1, iid=sampler == "iid")
    chosen = lookup({each.name: each for each in (HahnJordan(), Proportional(), IID())}, sampler, "sampler")
    plan = chosen.plan(target, target.components(), np.array([n]), None)
    # Each neuron is a coin: with iid ±1 by the masses, and otherwise a fair 0 or 1.
    chance, gap = (positive, 2) if sampler == "iid" else (0.5, 1)
    errors, log_chances = np.zeros(1), np.zeros(1)
    for count, mass in zip(plan.counts[0], plan.totals, strict=True):
        heads, tails = np.arange(count + 1), np.arange(count, -1, -1)
        ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(tails + 1)
        errors = np.add.outer(errors, gap * mass * (heads / count - chance)).ravel()
        log_chances = np.add.outer(
            log_chances, ways + xlogy(heads, chance) + xlogy(tails, 1 - chance)
        ).ravel()
    return math.sqrt(n) * math.exp(logsumexp(log_chances + xlogy(p, np.abs(errors))) / p)

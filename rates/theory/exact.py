"""Moments of the error that are known exactly at every width."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from rates.errors import InputError, lookup, require_memory, whole_number
from rates.samplers.base import FittingInputs
from rates.samplers.catalogue import SamplerLike, as_sampler
from rates.samplers.montecarlo import IID, AbstractMonteCarlo, HahnJordan, Proportional
from rates.samplers.plan import Plan
from rates.targets.base import AbstractTarget
from rates.targets.extremal import Extremal


def plan_for(
    target: AbstractTarget,
    widths: Sequence[int] | np.ndarray,
    sampler: SamplerLike = "hahn-jordan",
    x: FittingInputs = None,
) -> Plan:
    """How a sampler shares out its neurons at these increasing widths, which is all that the bounds need."""
    sizes = np.array([whole_number(n, "each width") for n in np.atleast_1d(widths).tolist()])
    if (np.diff(sizes) <= 0).any():
        raise InputError(f"the widths {sizes.tolist()} do not increase; sort them")
    if not isinstance(sampler := as_sampler(sampler), AbstractMonteCarlo):
        raise InputError(
            f"the sampler {sampler.name} does not draw independent neurons, which this theory needs; "
            "use hahn-jordan, proportional or iid"
        )
    if not (components := target.components()):
        raise InputError("the target has zero mass, so it has no constant; give it a nonzero weight")
    return sampler.plan(target, components, sizes, x)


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
        if len(members := np.flatnonzero(plan.strata == s).tolist()) > 1:
            signed = {c: np.sign(plan.masses[c]) * means[c] for c in members}
            centre = sum(shares[c] * mean for c, mean in signed.items())
            variances[s] += sum(
                shares[c] * np.mean((mean - centre) ** 2 @ weights) for c, mean in signed.items()
            )
    return (plan.totals**2 * variances / plan.counts).sum(axis=1)


def binomial_moment(n: int, chance: float, p: float) -> float:
    """(E|B/n − chance|^p)^(1/p) for B binomial with n trials."""
    if not 0 <= chance <= 1:
        raise InputError(f"a chance must be in [0, 1], not {chance}")
    return _coin_moment([whole_number(n, "n")], [1.0], chance, p)


def extremal_constant(sampler: str, n: int, p: float, positive: float = 0.5) -> float:
    """The exact constant of a sampler on its own `Extremal(positive)` target with ReLU, by binomial sums.

    It leaves out the factor 1 − 2^-outputs, the sum of the weights of d*.
    """
    chosen = lookup({each.name: each for each in (HahnJordan(), Proportional(), IID())}, sampler, "sampler")
    plan = plan_for(Extremal(positive, outputs=1, iid=sampler == "iid"), [n], chosen)
    # Each neuron is a coin: with iid ±1 by the masses, and otherwise a fair 0 or 1.
    chance, gap = (positive, 2) if sampler == "iid" else (0.5, 1)
    return math.sqrt(n) * _coin_moment(plan.counts[0].tolist(), (gap * plan.totals).tolist(), chance, p)


def _coin_moment(counts: Sequence[int], scales: Sequence[float], chance: float, p: float) -> float:
    """The L^p norm of Σ scale · (B/count − chance) over independent binomials, summed in logarithms."""
    from scipy.special import gammaln, logsumexp, xlogy

    if not 1 <= p < math.inf:
        raise InputError(f"an exact moment needs a finite p of at least 1, not {p}")
    terms = math.prod(count + 1 for count in counts)
    require_memory(80 * terms, f"a binomial sum of {terms:,} terms", "use fewer neurons")
    errors, log_chances = np.zeros(1), np.zeros(1)
    for count, scale in zip(counts, scales, strict=True):
        heads, tails = np.arange(count + 1), np.arange(count, -1, -1)
        ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(tails + 1)
        errors = np.add.outer(errors, scale * (heads / count - chance)).ravel()
        log_chances = np.add.outer(
            log_chances, ways + xlogy(heads, chance) + xlogy(tails, 1 - chance)
        ).ravel()
    return math.exp(logsumexp(log_chances + xlogy(p, np.abs(errors))) / p)

"""Upper bounds on a sampler's constant over all targets, and a lower bound over all networks."""

import math

import numpy as np
from jaxtyping import Float

from rates.errors import InputError, whole_number
from rates.samplers.plan import Plan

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


def _half_ranges(plan: Plan, leak: float) -> Float[np.ndarray, " strata"]:
    """Half the length of the interval in which a signed draw lies: [−1, 1] if its stratum has both signs."""
    mixed = [np.ptp(np.sign(plan.masses[plan.strata == s])) > 0 for s in range(len(plan.totals))]
    return np.where(mixed, 1, (1 + leak) / 2)


def sharp_constant(plan: Plan, p: float, leak: float = 0.0) -> Float[np.ndarray, " widths"]:
    """The bound on the constant in d*, over every input measure and every target with the plan's masses."""
    if p > 2:
        # High moments depend on the range of a draw, and not only on its variance.
        return _constant(plan, _half_ranges(plan, leak) ** 2) * moment_growth(p)
    plus = np.bincount(plan.strata, np.maximum(plan.masses, 0)) / plan.totals
    # A draw lies in [−λ, 1] or, with a minus sign, in [−1, λ]. Its variance is at most its mean squared
    # distance from any centre, and this centre makes that bound attained.
    centre = np.clip(2 * plus - 1, (leak - 1) / 2, (1 - leak) / 2)
    return _constant(plan, plus * (1 - centre) ** 2 + (1 - plus) * (1 + centre) ** 2)


def maurey_constant(plan: Plan) -> Float[np.ndarray, " widths"]:
    """The bound on the constant in the norm of a Hilbert output space, for p ≤ 2."""
    return _constant(plan, np.ones(len(plan.totals)))


def uniform_constant(plan: Plan, leak: float = 0.0) -> Float[np.ndarray, " widths"]:
    """The bound on the mean constant in d* at each network's own worst input, for inputs in a Hilbert space.

    It is 2 for neurons in proportion to mass, below 2√2 for half of them to each sign, and 2.5 for iid.
    """
    return (3 - leak) / 2 * maurey_constant(plan) + _constant(plan, _half_ranges(plan, leak) ** 2)


def cube_constant(n: int, dim: int, p: float = math.inf, margin: float = 0.01) -> float:
    """A constant in d* = |y|/2 that no network of n neurons beats on `Coordinates(dim)` with ReLU.

    It is for the worst input, or with a finite `p` for inputs uniform on the cube. The proof then uses
    three small cubes of half-width `margin`; the best margin is near dim/p.
    """
    unseen = 1 - whole_number(n, "n") / whole_number(dim, "dim")
    if not (p >= 1 and 0 < margin < 1 / 3):
        raise InputError(f"this bound needs p ≥ 1 and 0 < margin < 1/3, not p = {p} and margin = {margin}")
    if p == math.inf:
        return math.sqrt(n) * max(unseen, 0) / 4
    return math.sqrt(n) * max((1 - margin) * unseen - margin, 0) * margin ** (dim / p) / 8

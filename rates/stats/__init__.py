"""Slope fits, intervals and verdicts on plain arrays. Does not import JAX."""

from rates.stats.fit import fit_rate
from rates.stats.result import RateFit
from rates.stats.verdicts import Verdict, judge_slope

__all__ = ["RateFit", "Verdict", "fit_rate", "judge_slope"]

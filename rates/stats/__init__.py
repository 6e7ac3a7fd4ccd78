"""Slope fits, intervals and verdicts on plain arrays. Does not import JAX."""

from rates.stats.fit import fit_rate
from rates.stats.result import RateFit

__all__ = ["RateFit", "fit_rate"]

"""A number with its uncertainty."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri, stdtrit

from rates.errors import InputError


@dataclass(frozen=True)
class Estimate:
    """`value` has a t distribution about the truth, but may be displaced by `bias` ± `bias_stderr`."""

    value: float
    stderr: float
    freedom: float
    bias: float = 0.0
    bias_stderr: float = 0.0
    #: Whether `stderr` is sampling noise, which more replicates would reduce.
    sampled: bool = False

    def interval(self, level: float) -> tuple[float, float]:
        """The t interval, lengthened on the side where the bias would put the truth."""
        check_level(level)
        plain = float(stdtrit(self.freedom, (1 + level) / 2) * self.stderr)
        corrected = float(np.hypot(plain, ndtri((1 + level) / 2) * self.bias_stderr))
        return self.value - max(plain, corrected + self.bias), self.value + max(plain, corrected - self.bias)


def from_jackknife(
    value: float,
    deviations: Float[np.ndarray, " replicates"],
    replicates: int,
    bias: tuple[float, float] = (0.0, 0.0),
) -> Estimate:
    """The estimate whose jackknife deviations these are."""
    squares = deviations**2
    variance = squares.sum()
    # When a few replicates carry the variance it is itself uncertain: Satterthwaite's degrees of freedom.
    unevenness = ((squares / variance) ** 2).sum() if variance > 0 else 0.0
    freedom = min(replicates - 1, 3 / unevenness) if unevenness else replicates - 1
    return Estimate(float(value), float(np.sqrt(variance)), float(freedom), *bias, sampled=True)


def check_level(level: float) -> None:
    if not 0.5 <= level < 1:
        raise InputError(f"level must be at least 0.5 and below 1, such as 0.95, not {level!r}")

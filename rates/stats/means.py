"""Power means that neither overflow nor underflow."""

import numpy as np
from jaxtyping import Float


def power_mean(values: Float[np.ndarray, "samples ..."], p: float | np.ndarray) -> Float[np.ndarray, "..."]:
    """(mean of values^p)^(1/p) over the first axis, for values ≥ 0. p = ∞ gives the maximum."""
    largest = values.max(axis=0)
    return largest * np.mean((values / np.where(largest > 0, largest, 1)) ** p, axis=0) ** (1 / p)

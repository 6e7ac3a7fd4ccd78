"""Power means that neither overflow nor underflow."""

import numpy as np
from jaxtyping import Float


def power_mean(
    values: Float[np.ndarray, "samples ..."], p: float | np.ndarray, count: int | np.ndarray | None = None
) -> Float[np.ndarray, "..."]:
    """(Σ values^p / count)^(1/p) over the first axis, for values ≥ 0. p = ∞ gives the maximum."""
    largest = values.max(axis=0)
    total = np.sum((values / np.where(largest > 0, largest, 1)) ** p, axis=0)
    return largest * (total / (len(values) if count is None else count)) ** (1 / p)

"""What both searches need."""

from typing import Any

import numpy as np
from jaxtyping import Float

from rates.blocks import in_float64
from rates.spaces import AbstractNorm
from rates.targets.base import AbstractTarget


def is_homogeneous(*targets: AbstractTarget) -> bool:
    """Whether f(cx) = c f(x) for c > 0, so that the worst input of the ball is on its boundary."""
    return all(t.activation.leak is not None and not t.bias and t.offset is None for t in targets)


def _measure(rows: Any, norm: AbstractNorm) -> Any:
    return norm(rows)


def norms(rows: Float[np.ndarray, "rows n"], norm: AbstractNorm) -> Float[np.ndarray, " rows"]:
    """The norm of each row in float64, with one compilation for any number of rows."""
    return in_float64(_measure, rows, norm, size=max(1, 2**13 // rows.shape[1]))

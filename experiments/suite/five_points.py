"""Five points and three spaces that the RKBS experiments share, with their features written out in NumPy."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

import rates


def circle(count: int) -> np.ndarray:
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


X = np.column_stack([[-1, -0.5, 0, 0.5, 1], np.ones(5)])
Y = np.array([1, 0, 0.5, -0.5, 1])
NODES = circle(256)
FEATURES = np.array([(X @ NODES.T).clip(0), np.tanh(4 * X @ NODES.T), np.cos(4 * X @ NODES.T)]) / np.sqrt(
    len(NODES)
)
KERNELS = FEATURES @ FEATURES.mT


def three_spaces(p: float) -> "rates.rkbs.Sum":
    rkbs, scales = rates.rkbs, {"relu": 1, "tanh": 4, "cosine": 4}
    return rkbs.Sum(
        [rkbs.Lp(2, name, rkbs.Discrete(NODES, scale=scale)) for name, scale in scales.items()], p
    )


def kernel_norms(parts: Sequence[np.ndarray], floor: float) -> np.ndarray:
    """The norm of each part's values in its own space, rounded off near 0 by `floor`."""
    squares = [z @ np.linalg.solve(kernel, z) for z, kernel in zip(parts, KERNELS, strict=False)]
    return np.sqrt(np.add(squares, floor**2))


def least(objective: Callable[[np.ndarray, float], float], start: np.ndarray) -> float:
    """The minimum of `objective(z, 0)` by BFGS, which would stall at a corner unless led there."""
    for floor in (1e-1, 1e-3, 1e-5, 1e-7):
        start = minimize(objective, start, floor, jac="cs", tol=1e-7).x
    return objective(start, 0)

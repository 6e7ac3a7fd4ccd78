"""The largest error over the unit circle of any ℓ^q plane, by branch and bound.

Each sign's part of f and of the network is convex, so along a chord it lies below the straight line, by at
most twice the gap at the midpoint. That bounds the error on an arc from three evaluations.
"""

import numpy as np
from jaxtyping import Float

from rates.blocks import blocks
from rates.spaces import AbstractNorm, row_norms
from rates.targets.base import AbstractTarget
from rates.targets.evaluation import exact_moments

# The bracket is this wide, relative to the sum of the masses.
TOLERANCE = 1e-10
_SPLITS, _BLOCK = 8, 512


def bracket(
    target: AbstractTarget, network: AbstractTarget, norm: AbstractNorm
) -> tuple[Float[np.ndarray, " 2"], float]:
    """The worst input, and an upper bound on the error that it all but attains."""
    signed = (-1, target), (1, network)
    parts = [(sign * mass, law, f.activation) for sign, f in signed for mass, law in f.components()]
    # The norm of y is at most Σ|y_j|·(norm of the j-th unit vector), whether or not it is monotone.
    unit_norms = np.array(
        [row_norms(np.eye(1, target.outputs, j), norm).item() for j in range(target.outputs)]
    )
    tolerance = TOLERANCE * sum(abs(mass) for mass, _, _ in parts) * unit_norms.max()

    def evaluate(x: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, "2 points"]:
        """The size of the error, and the convex function whose curvature bounds that of the error."""
        error, convex = np.zeros((len(x), target.outputs)), np.zeros(len(x))
        for mass, law, activation in parts:
            mean = np.asarray(exact_moments(law, x, activation).mean)
            error, convex = error + mass * mean, convex + abs(mass) * mean @ unit_norms
        return np.array([row_norms(error, norm), convex])

    def radius(x: Float[np.ndarray, "*n 2"]) -> Float[np.ndarray, "*n"]:
        return row_norms(x.reshape(-1, 2), target.domain).reshape(x.shape[:-1])

    firsts, step = np.linspace(0, 2 * np.pi, _SPLITS, endpoint=False), 2 * np.pi / _SPLITS
    worst, lower, upper = np.array([1.0, 0.0]), 0.0, 0.0
    while len(firsts):
        step /= _SPLITS
        angles = firsts[:, None] + step * np.arange(_SPLITS + 1)
        ends = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        ends /= radius(ends)[..., None]
        middles = (ends[:, 1:] + ends[:, :-1]) / 2
        points = np.concatenate([ends, middles], axis=1).reshape(-1, 2)
        values = np.hstack([evaluate(block) for block in blocks(points, _BLOCK)])[:, : len(points)]
        (errors, convex), (_, midway) = np.split(values.reshape(2, len(firsts), -1), [_SPLITS + 1], axis=2)
        if errors.max() > lower:
            worst, lower = ends.reshape(-1, 2)[errors.argmax()], float(errors.max())
        gaps = (convex[:, 1:] + convex[:, :-1] - 2 * midway).clip(min=0)
        # The input norm is convex too, which bounds how far inside the circle the chord can be.
        bounds = (np.maximum(errors[:, 1:], errors[:, :-1]) + gaps) / (2 * radius(middles) - 1)
        live = (bounds > lower + tolerance) & (step > 1e-13)
        firsts, upper = angles[:, :-1][live], max(upper, float(bounds[~live].max(initial=0)))
    return worst, upper

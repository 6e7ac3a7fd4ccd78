"""Primal-dual pairs in the two cones of the interior-point method, with their linearised complementarity."""

import numpy as np
from jaxtyping import Float

Entries = Float[np.ndarray, "*shape"]
Points = Float[np.ndarray, "cones 1+outputs"]


class Orthant:
    """Positive arrays whose entrywise product is driven to zero."""

    def __init__(self, slack: Entries, multiplier: Entries) -> None:
        self.slack, self.multiplier, self.degree = slack, multiplier, slack.size
        self.steps: tuple[Entries, Entries] = (np.zeros_like(slack), np.zeros_like(slack))

    def product(self, length: float = 0.0) -> float:
        if not length:
            return float(np.vdot(self.slack, self.multiplier))
        return float(np.vdot(self.slack + length * self.steps[0], self.multiplier + length * self.steps[1]))

    def pull(self, centre: float) -> Entries:
        """The multiplier's step if the slack stayed put. A positive `centre` corrects the last steps."""
        if not centre:
            return -self.multiplier
        return (centre - self.steps[0] * self.steps[1]) / self.slack - self.multiplier

    def reach(self) -> float:
        """The reciprocal of the longest step that stays in the cone."""
        return -min((self.steps[0] / self.slack).min(), (self.steps[1] / self.multiplier).min())

    def advance(self, length: float) -> None:
        self.slack = self.slack + length * self.steps[0]
        self.multiplier = self.multiplier + length * self.steps[1]


class Lorentz(Orthant):
    """Rows (t, a) with t > ‖a‖, linearised in the scaling of Nesterov and Todd."""

    def __init__(self, slack: Points, multiplier: Points) -> None:
        super().__init__(slack, multiplier)
        self.degree = len(slack)

    def rescale(self) -> None:
        """Find the map W = η·boost(axis) that takes the multiplier to the same point as W⁻¹ the slack."""
        sizes = _size(self.slack), _size(self.multiplier)
        s, y = self.slack / sizes[0], self.multiplier / sizes[1]
        self.axis = (s + _reflect(y)) / np.sqrt(2 + 2 * _dot(s, y))
        self.eta = np.sqrt(sizes[0] / sizes[1])
        self._middle, self._determinant = self.eta * _boost(self.axis, self.multiplier), sizes[0] * sizes[1]

    def pull(self, centre: float) -> Points:
        """The slack's step if the multiplier stayed put."""
        if not centre:
            return -self.slack
        a = _boost(_reflect(self.axis), self.steps[0])
        b = _boost(self.axis, self.steps[1])
        # Solve middle ∘ x = centre·e − a ∘ b in the cone's Jordan algebra.
        head, tail = centre - _dot(a, b), -(a[:, :1] * b[:, 1:] + b[:, :1] * a[:, 1:])
        first, rest = self._middle[:, :1], self._middle[:, 1:]
        top = (first * head - _dot(rest, tail)) / self._determinant
        return self.eta * _boost(self.axis, np.hstack([top, (tail - top * rest) / first])) - self.slack

    def reach(self) -> float:
        worst = 0.0
        for point, step in zip((self.slack, self.multiplier), self.steps, strict=True):
            size = _size(point)
            seen = _boost(_reflect(point / size), step / size)
            worst = max(worst, (np.linalg.norm(seen[:, 1:], axis=1) - seen[:, 0]).max())
        return worst


def _dot(a: np.ndarray, b: np.ndarray) -> Float[np.ndarray, "cones 1"]:
    return np.einsum("ij,ij->i", a, b)[:, None]


def _size(points: Points) -> Float[np.ndarray, "cones 1"]:
    length = np.sqrt(_dot(points[:, 1:], points[:, 1:]))
    return np.sqrt((points[:, :1] - length) * (points[:, :1] + length))


def _reflect(points: Points) -> Points:
    return np.hstack([points[:, :1], -points[:, 1:]])


def _boost(axis: Points, points: Points) -> Points:
    """The hyperbolic rotation that takes (1, 0) to `axis`."""
    head = _dot(axis, points)
    return np.hstack([head, points[:, 1:] + (points[:, :1] + head) / (1 + axis[:, :1]) * axis[:, 1:]])

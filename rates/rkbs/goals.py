"""The two problems, interpolation and regularised fitting, as the dual program sees them.

Both are min Σ h(v_i) subject to ‖v‖_* ≤ radius. Objectives here are sums over the points, not means.
"""

import abc
import math

import numpy as np

from rates.rkbs.constraints import Vector
from rates.solvers.losses import Loss


class AbstractGoal(abc.ABC):
    """`inside` is a v within the `box`, at which the cost is negative."""

    y: Vector
    radius: float
    box: tuple[Vector, Vector] | None = None
    inside: Vector

    @abc.abstractmethod
    def cost(self, v: Vector) -> float:
        """Σ h(v_i). Its negative, at a feasible v, is a lower bound."""

    @abc.abstractmethod
    def derivatives(self, v: Vector) -> tuple[Vector, Vector]: ...

    @abc.abstractmethod
    def primal(self, f: Vector, norm: float) -> float:
        """The objective of a function with these values and this norm."""

    @abc.abstractmethod
    def feasible(self, v: Vector, dual_norm: float) -> Vector:
        """The multiple of v that gives a good lower bound."""


class LeastNorm(AbstractGoal):
    def __init__(self, y: Vector, start: Vector | None = None) -> None:
        self.y, self.radius, self.inside = y, 1.0, y if start is None else start

    def cost(self, v: Vector) -> float:
        return -float(self.y @ v)

    def derivatives(self, v: Vector) -> tuple[Vector, Vector]:
        return -self.y, np.zeros_like(v)

    def primal(self, f: Vector, norm: float) -> float:
        """For well-conditioned features, where removing a misfit costs about its share of the norm."""
        misfit = float(np.linalg.norm(f - self.y) / np.linalg.norm(self.y))
        return norm * (1 + misfit) if misfit < 1e-6 else math.inf

    def feasible(self, v: Vector, dual_norm: float) -> Vector:
        return v / dual_norm if dual_norm else v


class Regularised(AbstractGoal):
    def __init__(self, y: Vector, loss: Loss, penalty: float) -> None:
        self.y, self.loss, self.penalty, self.radius = y, loss, penalty, len(y) * penalty
        low, high = loss.box(y)
        self.box = (low, high) if np.isfinite(high).all() else None
        self.inside = np.clip(y, low / 2, high / 2)

    def cost(self, v: Vector) -> float:
        return float(self.loss.conjugate(v, self.y).sum())

    def derivatives(self, v: Vector) -> tuple[Vector, Vector]:
        return self.loss.conjugate_derivatives(v, self.y)

    def primal(self, f: Vector, norm: float) -> float:
        return float(self.loss.value(f, self.y).sum()) + self.radius * norm

    def feasible(self, v: Vector, dual_norm: float) -> Vector:
        return v * (self.radius / max(dual_norm, self.radius))

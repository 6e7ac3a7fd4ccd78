"""Mehrotra's primal-dual interior-point method for a loss plus a penalty on a few fixed neurons.

`Residuals` is the loss's side of Newton's equations, and a `Weights` is the penalty's. Each eliminates its
own variables, which leaves a system as small as the number of neurons, so time is linear in the samples.
Everything here is a sum over the samples, not a mean.
"""

from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from rates.solvers.cones import Orthant
from rates.solvers.losses import Loss, WeakStarPower

Outputs = Float[np.ndarray, "samples outputs"]
_MOST_STEPS = 100


class Restricted(NamedTuple):
    """The weights, and the dual variable v of `losses`. An interior point leaves unused neurons near 0."""

    weights: Float[np.ndarray, "neurons outputs"]
    dual: Outputs


class Residuals:
    """The dual variable v in its box t·[low, high], with t = 1 except for a power of d*.

    Eliminating them leaves Δv = shift − (diag(stiffness) + coupling couplingᵀ) Δf for each sample.
    """

    def __init__(self, loss: Loss, y: Outputs) -> None:
        self.loss, self.y = loss, y
        self.p = loss.p if isinstance(loss, WeakStarPower) else 1.0
        low, high = loss.box(y)
        self.dual, self.cone = np.zeros_like(y), None
        self.stiffness: Outputs = np.ones((len(y), 1))
        self.coupling: Outputs | None = None
        if np.isfinite(high).all():
            self.half, self.dual = (high - low) / 2, (high + low) / 2
            excess = np.stack([y, -y]).clip(0) + np.abs(y).mean()
            self.t = self._distance(excess) ** (self.p - 1)
            self.cone = Orthant(np.stack([self.half * self.t] * 2), excess)

    def _distance(self, excess: Float[np.ndarray, "2 samples outputs"]) -> Float[np.ndarray, "samples 1"]:
        return np.sum(self.half * (excess[0] + excess[1]), axis=1, keepdims=True)

    def linearise(self, f: Outputs) -> None:
        slope, curvature = self.loss.conjugate_derivatives(self.dual, self.y)
        self._misfit = -slope - f
        if self.cone is None:
            return
        self._misfit += self.cone.multiplier[1] - self.cone.multiplier[0]
        self._ratio = upper, lower = self.cone.multiplier / self.cone.slack
        self.stiffness = 1 / (curvature + upper + lower)
        if self.p > 1:
            # t = distance^(p − 1) is linearised in logarithms, which keeps large p from overshooting.
            distance = self._distance(self.cone.multiplier)
            self._growth = (self.p - 1) * self.t / distance
            self._lag = self.t * ((self.p - 1) * np.log(distance) - np.log(self.t)).clip(-1, 1)
            self._tilt = self.half * (upper - lower) * self.stiffness
            resistance = np.sum(4 * self.half**2 * upper * lower * self.stiffness, axis=1, keepdims=True)
            self._damping = 1 / (1 + self._growth * resistance)
            self.coupling = self._tilt * np.sqrt(self._growth * self._damping)

    def aim(self, centre: float) -> Outputs:
        """v after a step that leaves f as it is."""
        self._force = self._misfit
        if self.cone is not None:
            self._pull = self.cone.pull(centre)
            self._force = self._misfit + self._pull[1] - self._pull[0]
        return self.follow(0.0)

    def follow(self, change: Outputs | float) -> Outputs:
        """v after the step, once it moves f further by `change`."""
        self._force = self._force - change
        self._step = self._force * self.stiffness
        if self.p > 1:
            push = self._distance(self._pull) + np.sum(self._tilt * self._force, axis=1, keepdims=True)
            self._rise = (self._lag + self._growth * push) * self._damping
            self._step += self._tilt * self._rise
        return self.dual + self._step

    def settle(self) -> None:
        """The steps of the box's slacks and multipliers follow from that of v."""
        if self.cone is not None:
            slack = np.multiply.outer([-1, 1], self._step)
            if self.p > 1:
                slack += self.half * self._rise
            self.cone.steps = slack, self._pull - self._ratio * slack

    def advance(self, length: float) -> None:
        self.dual = self.dual + length * self._step
        if self.p > 1:
            self.t = self.t + length * self._rise


class Weights(Protocol):
    features: Float[np.ndarray, "samples neurons"]

    @property
    def cone(self) -> Orthant: ...

    def predictions(self) -> Outputs: ...

    def cost(self) -> float:
        """The penalty term."""

    def infeasibility(self, dual: Outputs) -> float:
        """How far the dual, relative to the penalty, and the weights are from their constraints."""

    def factor(self, residuals: Residuals) -> None: ...

    def aim(self, centre: float) -> None:
        """Begin a step, with no change to the weights."""

    def improve(self, dual: Outputs) -> Outputs:
        """Add what Newton's equations still ask for at this dual, and return the change of predictions."""

    def advance(self, length: float) -> None: ...

    def weights(self) -> Float[np.ndarray, "neurons outputs"]: ...


def interior_point(weights: Weights, loss: Loss, y: Outputs, tolerance: float) -> Restricted:
    """The best point found on the way to a relative gap of `tolerance`. The caller certifies it."""
    residuals = Residuals(loss, y)
    cones = [cone for cone in (weights.cone, residuals.cone) if cone is not None]
    degree = sum(cone.degree for cone in cones)
    best, least, stalled = Restricted(weights.weights(), residuals.dual), np.inf, 0

    def newton(centre: float, passes: int = 1) -> float:
        weights.aim(centre)
        dual = residuals.aim(centre)
        for _ in range(passes):
            dual = residuals.follow(weights.improve(dual))
        residuals.settle()
        return max(cone.reach() for cone in cones)

    # Round-off ends the path with a singular system or a point on the boundary.
    with suppress(np.linalg.LinAlgError, FloatingPointError), np.errstate(all="raise", under="ignore"):
        for _ in range(_MOST_STEPS):
            f, product = weights.predictions(), sum(cone.product() for cone in cones)
            objective = len(y) * loss.mean(f, y) + abs(weights.cost())
            if product < 1e3 * max(tolerance, 1e-6) * objective:
                gap = abs(objective - len(y) * loss.dual_mean(residuals.dual, y))
                # A weight just below zero is clipped, which at a small penalty can cost more than the gap.
                gap += len(y) * abs(loss.mean(weights.features @ weights.weights(), y) - loss.mean(f, y))
                error = max(gap / objective, product / objective, weights.infeasibility(residuals.dual))
                stalled += 1
                if error < least:
                    best, least, stalled = Restricted(weights.weights(), residuals.dual), error, 0
                if error <= tolerance or (stalled > 3 and product < tolerance * objective):
                    break
            residuals.linearise(f)
            weights.factor(residuals)
            length = 1 / max(1, newton(0.0))
            shrink = sum(cone.product(length) for cone in cones) / product
            centre = max(shrink**3 * product, 1e-3 * tolerance * objective) / degree
            # Near the end the system is stiff, and a second pass recovers what the first rounded away.
            length = 0.99 / max(0.99, newton(centre, 2 if product < 1e-4 * objective else 1))
            weights.advance(length)
            residuals.advance(length)
            for cone in cones:
                cone.advance(length)
    return best if least < np.inf else Restricted(weights.weights(), residuals.dual)

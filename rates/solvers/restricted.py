"""The fully corrective step: the best weights for fixed neurons, under each kind of penalty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.optimize import nnls
from scipy.sparse import csr_array

from rates.solvers.cones import Lorentz, Orthant
from rates.solvers.interior import Outputs, Residuals, Restricted, interior_point
from rates.solvers.losses import Loss, Squared, WeakStarPower

Features = Float[np.ndarray, "samples neurons"]
Directions = Float[np.ndarray, "neurons outputs"]


def along_rays(
    features: Features, directions: Directions, y: Outputs, loss: Loss, penalty: float, tolerance: float
) -> Restricted:
    """min loss.mean(features @ (a · directions), y) + penalty Σa over a ≥ 0, for unit `directions`."""
    scalar_square = loss == WeakStarPower(2) and y.shape[1] == 1
    if not (isinstance(loss, Squared) or scalar_square):
        rays = Polyhedral(features, directions, y, loss, penalty)
        return interior_point(rays, loss, y, tolerance)
    curvature, size = 0.25 if scalar_square else 1.0, np.linalg.norm(y)
    gram = (features.T @ features) * (directions @ directions.T)
    excess = np.sum(features.T @ y * directions, axis=1) - len(y) * penalty / curvature
    weights = size * _least_distance(gram, excess / size)[:, None] * directions
    return Restricted(weights, curvature * (y - features @ weights))


def _least_distance(gram: np.ndarray, excess: np.ndarray) -> Float[np.ndarray, " neurons"]:
    """min aᵀ gram a / 2 − excess·a over a ≥ 0, by Lawson and Hanson's reduction, which needs no full rank."""
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    system = np.vstack([np.sqrt(values.clip(0))[:, None] * vectors.T, excess / scale])
    found = nnls(system, np.eye(1, len(system), len(gram))[0], maxiter=50 * len(system))[0]
    return found / (1 - system[-1] @ found) / scale


def in_groups(features: Features, y: Outputs, loss: Loss, penalty: float, tolerance: float) -> Restricted:
    """The group lasso: min loss.mean(features @ weights, y) + penalty Σ_k ‖weights_k‖₂."""
    return interior_point(_Groups(features, y, loss, penalty), loss, y, tolerance)


def _cholesky(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for a positive matrix, nudged if round-off has made it singular."""
    for nudge in (1e-15, 1e-13, 1e-11):
        factor, failed = dpotrf(matrix + np.diag(nudge * np.diag(matrix)), lower=True, overwrite_a=True)
        if not failed:
            return lambda right: dpotrs(factor, right, lower=True)[0]
    raise np.linalg.LinAlgError


def _gram(features: Features, stiffness: Float[np.ndarray, " samples"]) -> np.ndarray:
    scaled = features * np.sqrt(stiffness)[:, None]
    return scaled.T @ scaled


def _first_size(y: Outputs, loss: Loss, penalty: float, count: int) -> float:
    """A weight that would spend the zero network's objective on `count` neurons."""
    return loss.mean(np.zeros_like(y), y) / (penalty * count)


class Polyhedral:
    """Variables z with `limits` @ z ≥ 0 and a penalty on `costs`·z. The first limits are the weights."""

    def __init__(
        self,
        features: Features,
        directions: Directions,
        y: Outputs,
        loss: Loss,
        penalty: float,
        limits: Float[np.ndarray, "limits variables"] | None = None,
        costs: Float[np.ndarray, " variables"] | None = None,
    ) -> None:
        self.features, self.directions, self.price = features, directions, len(y) * penalty
        self.limits: Any = np.eye(len(directions)) if limits is None else limits
        if len(self.limits) > 150:
            self.limits = csr_array(self.limits)
        self.costs = self.price * (np.ones(len(directions)) if costs is None else costs)
        self.sizes, self.z = self.limits[: len(directions)], np.zeros(len(self.costs))
        ones = np.ones(self.limits.shape[0])
        self.cone = Orthant(ones * _first_size(y, loss, penalty, len(ones)), ones * self.price)

    def _predict(self, z: np.ndarray) -> Outputs:
        return self.features @ ((self.sizes @ z)[:, None] * self.directions)

    def _profit(self, dual: Outputs) -> np.ndarray:
        scores = np.sum(self.features.T @ dual * self.directions, axis=1)
        return scores @ self.sizes + self.cone.multiplier @ self.limits - self.costs

    def predictions(self) -> Outputs:
        return self._predict(self.z)

    def cost(self) -> float:
        return float(self.costs @ self.z)

    def infeasibility(self, dual: Outputs) -> float:
        outside = -(self.limits @ self.z).min() / self.cone.slack.sum()
        return max(np.abs(self._profit(dual)).max() / self.price, outside)

    def factor(self, residuals: Residuals) -> None:
        stiffness, coupling = residuals.stiffness, residuals.coupling
        if self.directions.shape[1] == 1:
            stiffness = stiffness if coupling is None else stiffness + coupling**2
            hessian = _gram(self.features, stiffness[:, 0]) * (self.directions @ self.directions.T)
        else:
            hessian = np.zeros((len(self.directions),) * 2)
            for column, parts in zip(stiffness.T, self.directions.T, strict=True):
                used = np.flatnonzero(parts)
                hessian[np.ix_(used, used)] += _gram(self.features[:, used] * parts[used], column)
            if coupling is not None:
                shared = self.features * (coupling @ self.directions.T)
                hessian += shared.T @ shared
        self._ratio = self.cone.multiplier / self.cone.slack
        hessian, springs = self.sizes.T @ hessian @ self.sizes, (self.limits.T * self._ratio) @ self.limits
        if self.directions.shape[1] > 1 or np.all(springs.diagonal() > 1e-14 * hessian.diagonal()):
            self._solve = _cholesky(hessian + springs)
            return
        # The sum would round the springs away, as it does near interpolation. Their square roots survive.
        roots = self.features * self.directions.T * np.sqrt(stiffness) @ self.sizes
        root = np.linalg.qr(np.vstack([roots, np.diag(np.sqrt(self._ratio)) @ self.limits]), mode="r")
        self._solve = lambda right: dpotrs(root, right)[0]

    def aim(self, centre: float) -> None:
        self._step, lag = np.zeros_like(self.z), self.limits @ self.z - self.cone.slack
        self.cone.steps = lag, self.cone.pull(centre) - self._ratio * lag

    def improve(self, dual: Outputs) -> Outputs:
        slack, multiplier = self.cone.steps
        step = self._solve(self._profit(dual) + multiplier @ self.limits)
        self._step, more = self._step + step, self.limits @ step
        self.cone.steps = slack + more, multiplier - self._ratio * more
        return self._predict(step)

    def advance(self, length: float) -> None:
        self.z = self.z + length * self._step

    def weights(self) -> Directions:
        return (self.sizes @ self.z).clip(0)[:, None] * self.directions


class _Groups:
    """For each neuron, (t, weights) with t ≥ ‖weights‖, paired with (penalty, −scores)."""

    def __init__(self, features: Features, y: Outputs, loss: Loss, penalty: float) -> None:
        self.features, self.price = features, len(y) * penalty
        self._plain = features.T @ features if isinstance(loss, Squared) else None
        axis = np.tile(np.eye(1, 1 + y.shape[1]), (features.shape[1], 1))
        self.cone = Lorentz(axis * _first_size(y, loss, penalty, len(axis)), axis * self.price)

    def weights(self) -> Directions:
        return self.cone.slack[:, 1:]

    def predictions(self) -> Outputs:
        return self.features @ self.weights()

    def cost(self) -> float:
        return self.price * self.cone.slack[:, 0].sum()

    def _profit(self, dual: Outputs) -> Directions:
        return self.features.T @ dual + self.cone.multiplier[:, 1:]

    def infeasibility(self, dual: Outputs) -> float:
        return np.linalg.norm(self._profit(dual), axis=1).max() / self.price

    def factor(self, residuals: Residuals) -> None:
        """The system is one matrix for each output, less one rank for each neuron: Woodbury's identity."""
        self.cone.rescale()
        tail, self._spring = self.cone.axis[:, 1:], self.cone.eta**-2
        self._stretch = 1 + 2 * np.sum(tail**2, axis=1, keepdims=True)
        self._radial = radial = tail * np.sqrt(2 * self._spring / self._stretch)
        springs, identity = np.diag(self._spring[:, 0]), np.eye(len(tail))
        if self._plain is not None:
            self._blocks = [_cholesky(self._plain + springs)]
            shared = self._blocks[0](identity) * (radial @ radial.T)
        else:
            self._blocks = [_cholesky(_gram(self.features, c) + springs) for c in residuals.stiffness.T]
            pairs = zip(self._blocks, radial.T, strict=True)
            shared = sum(solve(identity) * np.outer(part, part) for solve, part in pairs)
        self._correct = _cholesky(identity - shared)

    def _by_output(self, right: Directions) -> Directions:
        if self._plain is not None:
            return self._blocks[0](right)
        return np.column_stack([solve(part) for solve, part in zip(self._blocks, right.T, strict=True)])

    def _along(self, steps: Directions) -> Float[np.ndarray, "neurons 1"]:
        return np.sum(self._radial * steps, axis=1, keepdims=True)

    def aim(self, centre: float) -> None:
        self.cone.steps = self.cone.pull(centre), np.zeros_like(self.cone.slack)
        self._yield(-self.cone.steps[0][:, 1:])

    def _yield(self, step: Directions) -> None:
        """Change the weights' step, and those of t and the multiplier so as to keep complementarity."""
        (slack, multiplier), axis = self.cone.steps, self.cone.axis
        slack[:, :1] += 2 * axis[:, :1] * np.sum(axis[:, 1:] * step, axis=1, keepdims=True) / self._stretch
        slack[:, 1:] += step
        multiplier[:, 1:] -= self._spring * step - self._radial * self._along(step)

    def improve(self, dual: Outputs) -> Outputs:
        step = self._by_output(self._profit(dual) + self.cone.steps[1][:, 1:])
        step += self._by_output(self._radial * self._correct(self._along(step)))
        self._yield(step)
        return self.features @ step

    def advance(self, length: float) -> None:
        """The cone holds every variable."""

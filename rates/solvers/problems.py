"""The two convex problems over measures, in the terms that column generation needs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.linalg import null_space

from rates.solvers.interior import Outputs, Restricted, interior_point
from rates.solvers.losses import Loss, Squared
from rates.solvers.oracles import Neurons, Oracle
from rates.solvers.restricted import Directions, Features, Polyhedral, along_rays, in_groups
from rates.solvers.rows import sizes, unit


class Proposal(NamedTuple):
    """Neurons worth adding, with unit directions, and the largest size of the certificate T*v."""

    neurons: Neurons
    directions: Directions
    supremum: float


@dataclass(frozen=True, eq=False)
class Lasso:
    """min loss.mean(f, y) + penalty Σ_k ‖weights_k‖₂, where f = Σ_k weights_k σ(w_k·x)."""

    y: Outputs
    loss: Loss
    penalty: float

    def norm(self, weights: Directions) -> float:
        return float(sizes(weights).sum())

    def objective(self, f: Outputs, weights: Directions) -> float:
        return float(self.loss.mean(f, self.y)) + self.penalty * self.norm(weights)

    @property
    def keeps_directions(self) -> bool:
        """Whether a neuron's weight must stay on the ray that it was proposed with."""
        return self.y.shape[1] == 1

    @property
    def systems(self) -> int:
        """How many matrices a Newton step factors."""
        return 1 if self.keeps_directions or isinstance(self.loss, Squared) else self.y.shape[1]

    def restricted(self, features: Features, directions: Directions, tolerance: float) -> Restricted:
        if self.keeps_directions:
            return along_rays(features, directions, self.y, self.loss, self.penalty, tolerance)
        return in_groups(features, self.y, self.loss, self.penalty, tolerance)

    def slack(self, scores: Directions, directions: Directions) -> Float[np.ndarray, " neurons"]:
        """How far each neuron's score is below the level at which it can carry weight, over the penalty."""
        return 1 - (np.sum(scores * directions, 1) if self.keeps_directions else sizes(scores)) / self.penalty

    def supremum(self, scores: Directions) -> float:
        """The largest size of the certificate T*v among the neurons with these scores."""
        return float(sizes(scores).max(initial=0))

    def propose(
        self, oracle: Oracle, dual: Outputs, neurons: Neurons, directions: Directions, scores: Directions
    ) -> Proposal:
        found = oracle.search(dual, neurons)
        merit = sizes(found.scores)
        useful = merit > self.penalty
        supremum = max(merit.max(), self.supremum(scores))
        return Proposal(found.neurons[useful], unit(found.scores[useful]), supremum)

    def columns(self, features: Features, directions: Directions) -> Float[np.ndarray, "values neurons"]:
        """What each neuron adds, for a weight of size 1, to the values that all optimal networks share."""
        return (features[:, None] * directions.T).reshape(self.y.size, -1)

    def unpenalised(self, features: Features, weights: Directions, share: float) -> Directions:
        """The best weights on the same rays, with only this `share` of the penalty to break ties."""
        return along_rays(features, unit(weights), self.y, self.loss, share * self.penalty, 1e-9).weights


@dataclass(frozen=True, eq=False)
class RowLasso(Lasso):
    """The same over operators into ℓ^∞. Here a neuron is one row of an operator, and its direction is ±e_j.

    f depends only on the law of each row, and the least norm of a measure with given laws is the largest
    positive mass of a row plus the largest negative one.
    """

    def norm(self, weights: Directions) -> float:
        return float(weights.clip(0).sum(axis=0).max() - weights.clip(None, 0).sum(axis=0).min())

    @property
    def keeps_directions(self) -> bool:
        return True

    def _groups(self, directions: Directions) -> Bool[np.ndarray, "2*outputs neurons"]:
        """The neurons of each row, first with a plus sign and then with a minus sign."""
        return np.vstack([directions.T > 0, directions.T < 0])

    def _budgets(self, groups: Bool[np.ndarray, "2*outputs neurons"]) -> tuple[np.ndarray, np.ndarray]:
        """The limits and costs of the neurons' sizes and of the mass of each sign, which bounds its rows."""
        count = groups.shape[1]
        signs = np.repeat(np.eye(2), self.y.shape[1], axis=0)
        return np.block([[np.eye(count, count + 2)], [-1.0 * groups, signs]]), np.r_[np.zeros(count), 1, 1]

    def restricted(self, features: Features, directions: Directions, tolerance: float) -> Restricted:
        budgets = self._budgets(self._groups(directions))
        weights = Polyhedral(features, directions, self.y, self.loss, self.penalty, *budgets)
        return interior_point(weights, self.loss, self.y, tolerance)

    def supremum(self, scores: Directions) -> float:
        return float(max(np.max(sign * scores, axis=0, initial=0).sum() for sign in (1, -1)))

    def _levels(self, scores: Directions, directions: Directions) -> Float[np.ndarray, " 2*outputs"]:
        return np.max(self._groups(directions) * np.sum(scores * directions, axis=1), axis=1, initial=0)

    def slack(self, scores: Directions, directions: Directions) -> Float[np.ndarray, " neurons"]:
        levels = self._levels(scores, directions) @ self._groups(directions)
        return (levels - np.sum(scores * directions, axis=1)) / self.penalty

    def propose(
        self, oracle: Oracle, dual: Outputs, neurons: Neurons, directions: Directions, scores: Directions
    ) -> Proposal:
        """The rows are searched one by one, but share a sign: the supremum is not Σ_j sup|T*v_j|."""
        rays = np.vstack([np.eye(dual.shape[1]), -np.eye(dual.shape[1])])
        pairs = zip(rays, self._groups(directions), strict=True)
        found = [oracle.search(dual @ ray[:, None], neurons[group], signed=True) for ray, group in pairs]
        levels = self._levels(scores, directions)
        gains = [row.scores[:, 0] - level for row, level in zip(found, levels, strict=True)]
        rises = np.array([gain.max() for gain in gains]).clip(0)
        # A row with mass to spare fits exactly, and its scores are round-off: adding to it would never end.
        chosen = [np.argsort(-gain)[: min(32, np.sum(gain > rises.max() / 100))] for gain in gains]
        new = np.vstack([row.neurons[best] for row, best in zip(found, chosen, strict=True)])
        supremum = (levels + rises).reshape(2, -1).sum(axis=1).max()
        return Proposal(new, np.repeat(rays, [len(best) for best in chosen], axis=0), supremum)

    def columns(self, features: Features, directions: Directions) -> Float[np.ndarray, "values neurons"]:
        return np.vstack([super().columns(features, directions), features.max() * self._groups(directions)])

    def unpenalised(self, features: Features, weights: Directions, share: float) -> Directions:
        """Rows that use the whole mass of their sign go on doing so, or the Bregman distance would grow."""
        groups = self._groups(weights)
        limits, costs = self._budgets(groups)
        masses = (groups @ sizes(weights)).reshape(2, -1)
        full = np.r_[np.zeros(len(weights), bool), (masses >= 0.9999 * masses.max(1, keepdims=True)).ravel()]
        free = null_space(limits[full])
        rays = Polyhedral(
            features,
            unit(weights),
            self.y,
            self.loss,
            share * self.penalty,
            limits[~full] @ free,
            costs @ free,
        )
        return interior_point(rays, self.loss, self.y, 1e-9).weights

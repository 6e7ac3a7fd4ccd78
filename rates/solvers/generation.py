"""Column generation: add the neurons that an oracle finds, refit every weight, and bound the optimum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from rates.solvers.interior import Outputs
from rates.solvers.oracles import Neurons, Oracle
from rates.solvers.problems import Lasso
from rates.solvers.restricted import Directions
from rates.solvers.rows import sizes, unit
from rates.solvers.sparsity import merged, thinned


@dataclass(frozen=True, eq=False)
class Solution:
    """The network oracle.features(neurons) @ weights, which has no neurons when the answer is zero."""

    neurons: Neurons
    weights: Directions
    objective: float
    #: The dual objective at `dual`: below the optimum if the oracle is exact, and otherwise an estimate.
    lower: float
    #: Scaled so that no neuron that the oracle found scores above the penalty.
    dual: Outputs
    #: The objective and the lower bound after each round.
    history: tuple[tuple[float, float], ...] = ()

    @property
    def gap(self) -> float:
        return max(self.objective - self.lower, 0.0)

    @property
    def relative_gap(self) -> float:
        return self.gap / self.objective if self.objective else 0.0


class _Fit(NamedTuple):
    neurons: Neurons
    directions: Directions
    weights: Directions
    dual: Outputs
    scores: Directions
    objective: float

    def used(self, problem: Lasso) -> Bool[np.ndarray, " neurons"]:
        """Complementarity: of a neuron's share of the norm and its slack, the one that is not nearly zero."""
        size = sizes(self.weights)
        share = size / max(size.sum(), 1e-4 * self.objective / problem.penalty, 1e-300)
        return share > problem.slack(self.scores, self.directions).clip(1e-13)


def _refit(
    problem: Lasso, oracle: Oracle, neurons: Neurons, directions: Directions, tolerance: float
) -> _Fit:
    y = problem.y
    if not len(neurons):
        zero = np.zeros_like(y)
        dual, objective = -problem.loss.derivative(zero, y), problem.objective(zero, directions)
        return _Fit(neurons, directions, directions, dual, directions, objective)
    features = oracle.features(neurons)
    weights, dual = problem.restricted(features, directions, tolerance)
    objective = problem.objective(features @ weights, weights)
    return _Fit(neurons, directions, weights, dual, features.T @ dual / len(y), objective)


def _bound(problem: Lasso, dual: Outputs, supremum: float) -> tuple[Outputs, float]:
    """Shrinking a dual until no neuron scores above the penalty makes it feasible."""
    dual = dual * (problem.penalty / max(supremum, problem.penalty))
    return dual, problem.loss.dual_mean(dual, problem.y)


def generate(
    problem: Lasso,
    oracle: Oracle,
    *,
    tolerance: float = 1e-6,
    rounds: int = 200,
    start: tuple[Neurons, Directions] | None = None,
    watch: Callable[[Solution], bool | None] | None = None,
) -> Solution:
    """Solve to a relative gap of `tolerance`, or stop short, as the gap then shows.

    `start` is the neurons and weights of a nearby solution. `watch` sees each round, and stops by returning
    True.
    """
    neurons, weights = start or (np.zeros((0, oracle.dim)), np.zeros((0, problem.y.shape[1])))
    live = weights.any(axis=1)
    fit = best = _refit(problem, oracle, neurons[live], unit(weights[live]), 1e-4)
    state = Solution(fit.neurons, fit.weights, fit.objective, 0.0, np.zeros_like(problem.y))
    idle, gaps = np.zeros(len(fit.neurons)), []
    while True:
        proposal = problem.propose(oracle, fit.dual, fit.neurons, fit.directions, fit.scores)
        if not oracle.exact and state.lower:
            # The best bound of a search that can miss is its worst mistake, so the newer neurons test it.
            scores = oracle.features(fit.neurons).T @ state.dual / len(state.dual)
            dual, lower = _bound(problem, state.dual, problem.supremum(scores))
            state = replace(state, lower=lower, dual=dual)
        dual, lower = _bound(problem, fit.dual, proposal.supremum)
        if lower > state.lower:
            state = replace(state, lower=lower, dual=dual)
        best = min(fit, best, key=lambda found: found.objective)
        history = (*state.history, (best.objective, state.lower))
        state = replace(state, neurons=best.neurons, weights=best.weights, objective=best.objective)
        state = replace(state, history=history)
        gaps.append(state.gap)
        patience = 5 if state.relative_gap < 1e-5 else 20
        stalled = len(gaps) > patience and min(gaps[-patience:]) > 0.9 * min(gaps[:-patience])
        if (watch and watch(state)) or state.relative_gap <= 0.8 * tolerance or len(gaps) > rounds or stalled:
            return _sparsest(problem, oracle, best, state, tolerance)
        # Neurons that are unused for now still steady the dual, so they leave only after a few rounds.
        # If the objective did not fall, the dual is not unique, and forgetting them would make it cycle.
        fell = len(history) < 2 or best.objective < history[-2][0] - 1e-3 * state.gap
        idle = np.where(fit.used(problem), 0, idle + (fell or not oracle.exact))
        kept = idle < (3 if oracle.exact else 2)
        neurons = np.vstack([fit.neurons[kept], proposal.neurons])
        directions = np.vstack([fit.directions[kept], proposal.directions])
        idle = np.r_[idle[kept], np.zeros(len(proposal.neurons))]
        if not problem.keeps_directions:
            first = np.sort(np.unique(neurons, axis=0, return_index=True)[1])
            neurons, directions, idle = neurons[first], directions[first], idle[first]
        # Early refits can be rough, but in many dimensions a round gains far less than the gap.
        accuracy = min(1e-3 if oracle.exact else 1e-5, max(state.relative_gap, tolerance) / 100)
        fit = _refit(problem, oracle, neurons, directions, accuracy)


def _sparsest(problem: Lasso, oracle: Oracle, fit: _Fit, state: Solution, tolerance: float) -> Solution:
    """Drop, merge and thin the neurons, for as long as that spends only what is left of the tolerance."""
    allowed = state.lower * (1 + 0.99 * tolerance)
    if state.objective > allowed:
        allowed = state.objective * (1 + tolerance / 4)

    def accept(neurons: Neurons, weights: Directions) -> Solution:
        objective = problem.objective(oracle.features(neurons) @ weights, weights)
        if objective > allowed:
            return state
        return replace(state, neurons=neurons, weights=weights, objective=objective)

    def prune(fit: _Fit) -> Solution:
        used = fit.used(problem)
        return accept(fit.neurons[used], fit.weights[used])

    live = fit.weights.any(axis=1)
    state = accept(fit.neurons[live], fit.weights[live])
    state = prune(fit)
    for _ in range(3):
        width = len(state.neurons)
        if not width:
            break
        if oracle.spherical:
            state = accept(*merged(problem, oracle, state.neurons, state.weights, allowed))
        state = prune(_refit(problem, oracle, state.neurons, unit(state.weights), min(tolerance / 1e3, 1e-9)))
        if len(state.neurons) == width:
            break
    width = len(state.neurons)
    if width > problem.y.size or 0 < width**2 * problem.y.size < 1e8:
        directions = unit(state.weights)
        size = thinned(problem.columns(oracle.features(state.neurons), directions), sizes(state.weights))
        used = size > 1e-12 * size.sum()
        state = accept(state.neurons[used], (size[:, None] * directions)[used])
    return state

"""Stratified sampling over the mutually singular parts of a target."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from rates.activations import Activation
from rates.inputs import InputsLike, points_from
from rates.precision import computing_in
from rates.randomness import key_for
from rates.samplers.base import FittingInputs
from rates.samplers.montecarlo import AbstractMonteCarlo, first_operators
from rates.samplers.plan import Plan
from rates.targets.base import AbstractTarget
from rates.targets.evaluation import exact_moments, power_sums
from rates.targets.laws import AbstractLaw, Component

_POINTS = 1024
_DRAWS = 512


class Neyman(AbstractMonteCarlo):
    """Neurons for each part in proportion to its mass times the standard deviation of one of its neurons.

    The mean square error is Σ m_c² V_c / n_c, and these counts minimise it. An atom has no variance, so it
    costs one neuron. The variances V_c are averaged over the outputs and over `inputs`: an array, a measure
    or its name, and by default the target's own. The sampler is unbiased on any other inputs too.
    """

    inputs: InputsLike | None = None

    @property
    def name(self) -> str:
        return "neyman"

    def plan(
        self, target: AbstractTarget, components: Sequence[Component], widths: np.ndarray, x: FittingInputs
    ) -> Plan:
        masses, points = np.array([mass for mass, _ in components]), self._points(target)
        deviations = np.array([_deviation(law, points, target.activation) for _, law in components])
        shares = np.abs(masses) * (deviations if deviations.any() else 1)
        return Plan(masses, np.arange(len(masses)), np.array([allot(shares, int(n)) for n in widths]))

    def _points(self, target: AbstractTarget) -> Float[np.ndarray, "points dim"]:
        source = target.default_inputs if self.inputs is None else self.inputs
        points = target.lift(
            target.checked_inputs(points_from(source, _POINTS, target.dim, 0, "fitting inputs"))
        )
        return points / (np.abs(points).max() or 1)


def _deviation(law: AbstractLaw, x: Float[np.ndarray, "points dim"], activation: Activation) -> float:
    mean, variance = exact_moments(law, x, activation)
    if variance is None or mean is None:
        with computing_in("float32"):
            atoms = first_operators(law, key_for(0, "variance"), 0, _DRAWS)
        mean, square = power_sums(atoms, np.full(_DRAWS, 1 / _DRAWS), x, activation, (1, 2))
        variance = square - mean**2
    spread = np.mean(variance)
    # What is left of an atom's variance is round-off, which must earn it no second neuron at any width.
    return float(np.sqrt(spread)) if spread > 1e-12 * np.mean(np.square(mean)) else 0.0


def allot(shares: Float[np.ndarray, " parts"], n: int) -> Int[np.ndarray, " parts"]:
    """The positive whole counts of sum n that minimise Σ shares²/counts; zeros if n is too small.

    This is the Huntington–Hill divisor method, so no count falls when n grows.
    """
    if n < len(shares):
        return np.zeros(len(shares), int)
    shares = shares / shares.sum()
    # No count ends below this, which leaves a few neurons for each part to hand out singly.
    counts = np.maximum(np.floor(shares * (n - len(shares))).astype(int) - 1, 1)
    for _ in range(n - counts.sum()):
        counts[np.argmax(shares / np.sqrt(counts * (counts + 1.0)))] += 1
    return counts

"""Any other sampler: it builds each network, which is then evaluated in float64.

Such samplers can be far better than Monte Carlo, and float32 would put a floor under their errors.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, PyTree

from rates.engine.problem import Measured, Problem, Route
from rates.errors import InputError
from rates.randomness import key_for
from rates.samplers.base import AbstractSampler, FittingInputs
from rates.targets.base import AbstractTarget
from rates.targets.evaluation import power_sums
from rates.targets.networks import AbstractNetwork


class Rebuilt(Route):
    # A sampler may be anyone's code, and its linear algebra already uses every core.
    concurrent = False

    def __init__(
        self,
        problem: Problem,
        target: AbstractTarget,
        sampler: AbstractSampler,
        widths: Sequence[int],
        inputs: tuple[Float[np.ndarray, "points dim"], FittingInputs],
        scales: tuple[float, float],
    ) -> None:
        """`inputs` are for scoring and for fitting. The problem's mass and x were divided by `scales`."""
        self.problem, self.target, self.sampler, self.widths = problem, target, sampler, widths
        (self.x, self.fitting), (self.mass, self.radius) = inputs, scales

    def resident(self) -> PyTree:
        return None

    def measure(self, resident: Any, replicates: range) -> Measured:
        key = key_for(self.problem.seed, "network", replicates.start)
        networks = self.sampler.networks(key, self.target, self.widths, self.fitting)
        rows = [self._measure(network, n) for n, network in zip(self.widths, networks, strict=True)]
        return Measured(*(np.array(column)[None] for column in zip(*rows, strict=True)))

    def _measure(self, network: AbstractNetwork, n: int) -> tuple[np.ndarray, np.ndarray, float]:
        self._check(network, n)
        outputs = self.problem.f.shape[1]
        atoms, weights = network.neurons()
        atoms = atoms if outputs == network.outputs else atoms.leading(outputs)
        values = power_sums(atoms, weights, network.lift(self.x), network.activation)[0]
        for sign, offset in ((1, network.offset), (-1, self.target.offset)):
            if offset is not None:
                values += sign * offset[:outputs]
        error = values / self.mass / self.radius - self.problem.f
        return *self.problem.measured(error), network.weight_norm / self.mass

    def _check(self, network: Any, n: int) -> None:
        name, target = self.sampler.name, self.target
        if not isinstance(network, AbstractNetwork):
            raise InputError(
                f"the sampler {name} returned a {type(network).__name__}; return Atoms or a Layer"
            )
        if (network.dim, network.outputs) != (target.dim, target.outputs) or network.width > n:
            raise InputError(
                f"the sampler {name} returned {network.width} neurons from {network.dim} inputs to "
                f"{network.outputs} outputs; return at most {n}, from {target.dim} to {target.outputs}"
            )

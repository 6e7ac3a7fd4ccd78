"""Steps that follow any sampler and improve its networks on the fitting inputs."""

import abc
from collections.abc import Iterator, Sequence

import equinox as eqx
import jax.random as jr
import numpy as np
from jaxtyping import PRNGKeyArray

from rates.errors import InputError, whole_number
from rates.samplers import fitting
from rates.samplers.base import AbstractSampler, FittingInputs
from rates.samplers.catalogue import as_sampler
from rates.samplers.pool import Pool
from rates.samplers.series import AbstractSeries
from rates.solvers.imitation import Network, Stored, imitate
from rates.solvers.refit import eighths, refit
from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork
from rates.targets.tables import Dense


class AbstractStep(AbstractSeries):
    """Starts from the very networks that `sampler`, an object or a name, gives for the same key."""

    sampler: AbstractSampler = eqx.field(converter=as_sampler)
    points: int = eqx.field(default=fitting.FITTING_POINTS, kw_only=True)

    def __check_init__(self) -> None:
        whole_number(self.points, "points", fitting.FEWEST_POINTS)

    @abc.abstractmethod
    def improve(
        self, key: PRNGKeyArray, target: AbstractTarget, pool: Pool, x: np.ndarray, y: np.ndarray
    ) -> AbstractNetwork:
        """A better network than the pool's. `x` is lifted, and `y` is f on it without the offset."""

    @property
    def name(self) -> str:
        return f"{self.sampler.name}+{type(self).__name__.lower()}"

    @property
    def fitting_points(self) -> int:
        return max(self.points, self.sampler.fitting_points)

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        # Samplers fold in widths and components, which never reach this number.
        own, lifted = jr.fold_in(key, 2**31 - 1), fitting.lifted_inputs(target, x, self.name)
        y = fitting.values_of(jr.fold_in(own, 0), target, lifted)
        for n, network in zip(widths, self.sampler.networks(key, target, widths, x), strict=True):
            if not isinstance(network, AbstractNetwork) or network.bias != target.bias:
                raise InputError(
                    f"a step cannot follow the sampler {self.sampler.name}; "
                    "have it return Atoms or a Layer, with a bias just when the target has one"
                )
            yield self.improve(jr.fold_in(own, n), target, fitting.as_pool(network), lifted, y)


class Refit(AbstractStep):
    """Keeps the neurons and finds their weights by least squares, with a ridge chosen by validation.

    For a `Layer`, each neuron's whole output vector is refitted. Σ|α| can grow far past ‖a‖.
    """

    def improve(
        self, key: PRNGKeyArray, target: AbstractTarget, pool: Pool, x: np.ndarray, y: np.ndarray
    ) -> AbstractNetwork:
        solution = refit(fitting.regression(target, pool, x, y), fitting.unknowns(pool))
        return fitting.with_unknowns(target, pool.atoms, solution)


class Move(AbstractStep):
    """Moves the neurons and their weights by `steps` of Adam, and then refits the weights.

    It keeps the result only if that beats refitting alone on inputs that Adam did not see. `rate` is the
    largest step, as a share of a neuron's size.
    """

    steps: int = 400
    rate: float = 0.02

    def __check_init__(self) -> None:
        whole_number(self.steps, "steps")
        if not 0 < self.rate < np.inf:
            raise InputError(f"the rate must be a positive finite number, not {self.rate}")

    def improve(
        self, key: PRNGKeyArray, target: AbstractTarget, pool: Pool, x: np.ndarray, y: np.ndarray
    ) -> AbstractNetwork:
        aside, scale = eighths(len(x)) == 7, float(np.sqrt(np.mean(y**2)) or 1)
        # Outputs that repeat one row are moved once.
        problem = fitting.regression(target, pool, x[~aside], y[~aside])
        columns = problem.y.shape[1]
        examples = Stored(x[~aside], y[~aside, :columns])
        settings = {"steps": self.steps, "rate": self.rate, "key": key}
        moved = imitate(Network(problem.atoms, pool.weights), examples, target.activation, scale, **settings)  # type: ignore[arg-type]
        pools = [pool]
        if moved is not None:
            atoms = moved.atoms
            if isinstance(atoms, Dense) and columns < target.outputs:
                atoms = Dense(np.repeat(atoms.operators, target.outputs, axis=1))
            pools.append(Pool(atoms, moved.weights))
        solutions = [
            refit(fitting.regression(target, p, x[~aside], y[~aside]), fitting.unknowns(p)) for p in pools
        ]
        errors = [
            fitting.regression(target, p, x[aside], y[aside]).errors([solution])[0]
            for p, solution in zip(pools, solutions, strict=True)
        ]
        best = int(np.argmin(errors))
        return fitting.with_unknowns(target, pools[best].atoms, solutions[best])

"""What the samplers that look at inputs share: the values to fit, and weights as unknowns."""

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rates.errors import InputError, require_memory
from rates.samplers.base import FittingInputs
from rates.samplers.pool import Pool, is_finite, pool_of
from rates.solvers.refit import Regression
from rates.targets.base import AbstractTarget
from rates.targets.evaluation import exact_moments, power_sums
from rates.targets.networks import AbstractNetwork, network_like
from rates.targets.tables import Dense, Factored, Neurons

FITTING_POINTS = 8192
FEWEST_POINTS = 8
_STAND_IN_DRAWS = 2**15
# A Gram matrix of dense atoms gets about this many operations, unless that leaves too few equations.
_WORK = 2**36


def lifted_inputs(target: AbstractTarget, x: FittingInputs, sampler: str) -> Float[np.ndarray, "points dim"]:
    if x is None or len(x) < FEWEST_POINTS:
        raise InputError(
            f"the sampler {sampler} needs at least {FEWEST_POINTS} inputs to fit on, "
            f"and has {0 if x is None else len(x)}; give more"
        )
    return target.lift(target.checked_inputs(x))


def values_of(
    key: PRNGKeyArray, target: AbstractTarget, x: Float[np.ndarray, "points dim"]
) -> Float[np.ndarray, "points outputs"]:
    """f without its offset at lifted inputs: exact, or from a wide sample if a law does not know its mean."""
    if not is_finite(target):
        means = [(mass, exact_moments(law, x, target.activation).mean) for mass, law in target.components()]
        if all(mean is not None for _, mean in means):
            return np.sum([mass * np.asarray(mean) for mass, mean in means], axis=0)
    return power_sums(*pool_of(key, target, _STAND_IN_DRAWS), x, target.activation)[0]


def as_pool(network: AbstractNetwork) -> Pool:
    return Pool(*jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), network.neurons()))


def regression(target: AbstractTarget, pool: Pool, x: np.ndarray, y: np.ndarray) -> Regression:
    """The problem of fitting `y` with the pool's atoms, on as many of the inputs as are worth their cost."""
    atoms, count = pool.atoms, len(pool.weights)
    require_memory(32 * count**2, f"fitting the weights of {count:,} neurons", "use narrower networks")
    if isinstance(atoms, Dense):
        if (atoms.operators == atoms.operators[:, :1]).all():
            atoms, y = atoms.leading(1), y.mean(axis=1, keepdims=True)
        wanted = max(64, max(4 * count, _WORK // count**2) // atoms.outputs)
        if wanted < len(x):
            spaced = np.arange(wanted) * len(x) // wanted
            x, y = x[spaced], y[spaced]
    return Regression(atoms, x, y, target.activation)


def unknowns(pool: Pool) -> Float[np.ndarray, "atoms columns"]:
    """What least squares may change: the weight of a dense atom, or a neuron's whole output vector."""
    return pool.weights[:, None] * (1 if isinstance(pool.atoms, Dense) else np.asarray(pool.atoms.left))


def with_unknowns(
    target: AbstractTarget, atoms: Neurons, solution: Float[np.ndarray, "atoms columns"]
) -> AbstractNetwork:
    if isinstance(atoms, Dense):
        return network_like(target, atoms, solution[:, 0])
    return network_like(target, Factored(solution, atoms.right), np.ones(len(solution)))

"""Importance sampling by activation."""

from collections.abc import Iterator, Sequence

import jax.random as jr
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rates.activations import Activation
from rates.blocks import row_blocks
from rates.errors import InputError, whole_number
from rates.randomness import host_generator
from rates.samplers import fitting, points
from rates.samplers.base import FittingInputs
from rates.samplers.pool import DRAWS_PER_NEURON, Pool, is_finite, pool_of
from rates.samplers.series import AbstractSeries
from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork, network_like
from rates.targets.tables import Dense


class Importance(AbstractSeries):
    """Picks each neuron in proportion to its weight times the root mean square of its output on the inputs.

    That minimises the mean square error of independent picks, and the weights undo the bias. The rate stays
    n^(-1/2). A share `defensive` of the picks goes by weight alone, so that it is also unbiased at inputs
    unlike those that it saw. It picks from a finite target's own neurons, or from a wider sample.
    """

    points: int = 1024
    defensive: float = 0.1

    def __check_init__(self) -> None:
        whole_number(self.points, "points", fitting.FEWEST_POINTS)
        if not 0 < self.defensive <= 1:
            raise InputError(f"the defensive share must be in (0, 1], not {self.defensive}")

    @property
    def name(self) -> str:
        return "importance"

    @property
    def fitting_points(self) -> int:
        return self.points

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        x, finite = fitting.lifted_inputs(target, x, self.name), is_finite(target)
        # Sizes need only be rough: their errors cost some variance, and no bias.
        x = x[:: -(-len(x) // self.points)]
        x = (x / (np.abs(x).max() or 1)).astype(np.float32)
        scored = None
        for n in widths:
            own = jr.fold_in(key, n)
            if scored is None or not finite:
                pool = pool_of(own, target, DRAWS_PER_NEURON * n)
                scored = pool, self._chances(pool, x, target.activation)
            generator = host_generator(own)
            # Equispaced picks in a random order repeat a neuron only when it deserves more than one.
            (pool, chances), order = scored, generator.permutation(len(scored[1]))
            yield network_like(target, *pool.thinned(chances, points.shifted(generator, n), order))

    def _chances(self, pool: Pool, x: np.ndarray, activation: Activation) -> Float[np.ndarray, " atoms"]:
        masses = np.abs(pool.weights)
        sizes = masses * _sizes(pool, x, activation)
        plain = masses / masses.sum()
        return self.defensive * plain + (1 - self.defensive) * (sizes / sizes.sum() if sizes.any() else plain)


def _sizes(pool: Pool, x: Float[np.ndarray, "points dim"], activation: Activation) -> np.ndarray:
    """The ℓ² norm of each atom's outputs over the inputs."""
    dense, sizes = isinstance(pool.atoms, Dense), []
    rows = pool.atoms.rows
    for block in row_blocks(len(rows), len(x) * rows.shape[1], 2**18):
        values = Dense(rows[block].astype(x.dtype)).hidden(x, activation).reshape(-1, len(x) * rows.shape[1])
        sizes.append(np.sqrt(np.vecdot(values, values)))
    return np.concatenate(sizes) * (1 if dense else np.linalg.norm(pool.atoms.left, axis=1))  # type: ignore[union-attr]

"""The orthogonal greedy sampler."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import jax.random as jr
import numpy as np
from jaxtyping import PRNGKeyArray

from rates.blocks import take
from rates.errors import InputError, whole_number
from rates.samplers import fitting
from rates.samplers.base import FittingInputs
from rates.samplers.pool import Pool, is_finite, pool_of
from rates.samplers.series import AbstractSeries
from rates.samplers.spread import QMC, small_sphere
from rates.solvers.greedy import select
from rates.solvers.refit import pulled
from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork, network_like


def _candidates(key: PRNGKeyArray, target: AbstractTarget, count: int) -> Pool:
    """A lattice where there is one: draws leave gaps, most of all where a signed density passes through 0."""
    if count and all(small_sphere(law) for _, law in target.components()):
        # On the circle an even lattice pairs w with −w, which has the same kinks.
        return fitting.as_pool(QMC()(key, target, count - 1 + count % 2))
    return pool_of(key, target, count)


class Greedy(AbstractSeries):
    """Adds the neuron that most lowers the ℓ² error on the fitting inputs once all weights are refitted.

    It chooses among a finite target's own neurons, or among `candidates` draws (more, for a width above
    a quarter of that). It is biased, and reaches the optimal rate n^(-1/2-3/(2d)) on S^d while `points` is
    well above n. It stops short of n when no candidate adds anything.
    """

    candidates: int = 2048
    points: int = 16384
    ridge: float = 1e-10

    def __check_init__(self) -> None:
        whole_number(self.candidates, "candidates")
        whole_number(self.points, "points", fitting.FEWEST_POINTS)
        if not 0 <= self.ridge < np.inf:
            raise InputError(f"the ridge must be a finite number of at least 0, not {self.ridge}")

    @property
    def name(self) -> str:
        return "greedy"

    @property
    def fitting_points(self) -> int:
        return self.points

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        x, finite = fitting.lifted_inputs(target, x, self.name), is_finite(target)
        y = fitting.values_of(jr.fold_in(key, 0), target, x)

        def draws(n: int) -> int:
            rounded = 2 ** (int(n) - 1).bit_length()
            return 0 if finite else max(self.candidates, min(4 * rounded, 4096), 2 * rounded)

        # Widths that share their candidates are prefixes of one selection.
        for count, group in groupby(widths, draws):
            nested, pool = list(group), _candidates(jr.fold_in(key, 1), target, count)
            gram, cross = fitting.regression(target, pool, x, y).inner_products()
            cross = pulled(gram, cross, fitting.unknowns(pool), self.ridge)
            chosen = select(gram, cross, max(nested), self.ridge)
            for n in nested:
                if len(chosen.order):
                    yield fitting.with_unknowns(target, take(pool.atoms, chosen.order[:n]), chosen.weights(n))
                else:
                    yield network_like(target, take(pool.atoms, [0]), np.zeros(1))

"""What a sampler is."""

import abc
from collections.abc import Callable, Iterator, Sequence

import equinox as eqx
import jax.random as jr
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork

FittingInputs = Float[np.ndarray, "points dim"] | None


class AbstractSampler(eqx.Module):
    """Turns a key, a target and a width n into a network of at most n neurons, counting both signs."""

    @abc.abstractmethod
    def __call__(
        self, key: PRNGKeyArray, target: AbstractTarget, n: int, x: FittingInputs = None
    ) -> AbstractNetwork: ...

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def fitting_points(self) -> int:
        """How many inputs `x` it wants to look at. A sweep scores it on other inputs."""
        return 0

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        """One replicate: a network for each of the increasing widths.

        They are independent, unless a sampler whose narrow networks start its wide ones overrides this.
        """
        return (self(jr.fold_in(key, n), target, n, x) for n in widths)


SamplerFunction = Callable[[PRNGKeyArray, AbstractTarget, int], AbstractNetwork]


class FromFunction(AbstractSampler):
    function: SamplerFunction

    def __call__(
        self, key: PRNGKeyArray, target: AbstractTarget, n: int, x: FittingInputs = None
    ) -> AbstractNetwork:
        return self.function(key, target, n)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "custom")

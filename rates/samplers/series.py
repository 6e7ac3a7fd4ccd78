"""The base of samplers that share work among the widths of a replicate."""

import abc
from collections.abc import Iterator, Sequence

from jaxtyping import PRNGKeyArray

from rates.samplers.base import AbstractSampler, FittingInputs
from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork


class AbstractSeries(AbstractSampler):
    """A sampler given by `networks`. A network should not depend on the other widths."""

    @abc.abstractmethod
    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]: ...

    def __call__(
        self, key: PRNGKeyArray, target: AbstractTarget, n: int, x: FittingInputs = None
    ) -> AbstractNetwork:
        return next(self.networks(key, target, [n], x))

"""The built-in samplers by name."""

from rates import samplers
from rates.errors import lookup
from rates.samplers.base import AbstractSampler, FromFunction, SamplerFunction

SamplerLike = AbstractSampler | str | SamplerFunction

# Each is built on request, so that a sweep imports only the sampler that it uses.
NAMED = {
    "hahn-jordan": lambda: samplers.HahnJordan(),
    "proportional": lambda: samplers.Proportional(),
    "iid": lambda: samplers.IID(),
    "neyman": lambda: samplers.Neyman(),
}


def as_sampler(value: SamplerLike) -> AbstractSampler:
    """From a name, or from a function `(key, target, n) -> network`."""
    if isinstance(value, AbstractSampler):
        return value
    return FromFunction(value) if callable(value) else lookup(NAMED, value, "sampler")()

"""The built-in samplers by name."""

from rates import samplers
from rates.errors import lookup
from rates.samplers.base import AbstractSampler, FromFunction, SamplerFunction
from rates.targets.base import not_a

SamplerLike = AbstractSampler | str | SamplerFunction

# Each is built on request, so that a sweep imports only the sampler that it uses.
NAMED = {
    "hahn-jordan": lambda: samplers.HahnJordan(),
    "proportional": lambda: samplers.Proportional(),
    "iid": lambda: samplers.IID(),
    "stratified": lambda: samplers.Stratified(),
    "qmc": lambda: samplers.QMC(),
    "importance": lambda: samplers.Importance(),
    "greedy": lambda: samplers.Greedy(),
    "neyman": lambda: samplers.Neyman(),
}
STEPS = {
    "refit": lambda sampler: samplers.Refit(sampler),
    "move": lambda sampler: samplers.Move(sampler),
}


def as_sampler(value: SamplerLike) -> AbstractSampler:
    """From a name with any steps after it, as in "iid+refit", or a function `(key, target, n) -> network`."""
    if isinstance(value, AbstractSampler):
        return value
    if isinstance(value, type):
        raise not_a("sampler", value, "")
    if callable(value):
        return FromFunction(value)
    name, *steps = value.split("+") if isinstance(value, str) else [value]
    sampler = lookup(NAMED, name, "sampler")()
    for step in steps:
        sampler = lookup(STEPS, step, "step after a sampler")(sampler)
    return sampler

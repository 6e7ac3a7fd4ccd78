"""Activation functions, applied to each coordinate."""

from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from rates.errors import InputError, lookup, parameter_of

Function = Callable[[Float[Array, "*n"]], Float[Array, "*n"]]


class Activation(eqx.Module):
    """A named function. `leak` is λ when it is the positively homogeneous t₊ − λt₋, and otherwise None."""

    name: str = eqx.field(static=True)
    leak: float | None = eqx.field(static=True, default=None)
    function: Function | None = eqx.field(static=True, default=None, repr=False)

    def __call__(self, t: Float[Array, "*n"]) -> Float[Array, "*n"]:
        if self.function is not None:
            return self.function(t)
        return jax.nn.leaky_relu(t, self.leak) if self.leak else jax.nn.relu(t)

    def require_leak(self) -> float:
        """λ, for the steps that move a norm from an operator into its weight."""
        if self.leak is None:
            raise InputError(
                f"{self.name} is not positively homogeneous, so this network is no measure on operators of "
                "norm 1; use relu or leaky-relu, or narrow it with `rates compress`"
            )
        return self.leak


ActivationLike = Activation | str | Function


def leaky_relu(leak: float = 0.01) -> Activation:
    if not 0 <= leak < 1:
        raise InputError(f"the slope of a leaky ReLU must be in [0, 1), not {leak}")
    return Activation(f"leaky-relu:{float(leak)!r}" if leak else "relu", float(leak))


relu = leaky_relu(0.0)
NAMED = {
    "relu": relu,
    "leaky-relu": leaky_relu(),
    "gelu": Activation("gelu", function=partial(jax.nn.gelu, approximate=False)),
    "gelu-tanh": Activation("gelu-tanh", function=jax.nn.gelu),
    "tanh": Activation("tanh", function=jnp.tanh),
    "cosine": Activation("cosine", function=jnp.cos),
}


def as_activation(value: ActivationLike) -> Activation:
    """From a name such as "relu" or "leaky-relu:0.1", or from a JAX function."""
    if isinstance(value, Activation):
        return value
    if value is jax.nn.relu:
        return relu
    if callable(value):
        return Activation(f"custom {getattr(value, '__name__', 'function')}", function=value)
    leak = parameter_of(value, "leaky-relu:")
    return lookup(NAMED, value, "activation") if leak is None else leaky_relu(leak)

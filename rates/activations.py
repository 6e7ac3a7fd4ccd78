"""Activation functions, applied to each coordinate."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rates.blocks import blocks, compiled, joined
from rates.errors import InputError, lookup, parameter_of
from rates.precision import computing_in

Function = Callable[[Float[Array, "*n"]], Float[Array, "*n"]]

_ZEROS = np.zeros(2**14)
_IN_NUMPY: dict[Any, np.ufunc] = {jnp.tanh: np.tanh, jnp.cos: np.cos}


class Activation(eqx.Module):
    """A named function. `leak` is λ when it is the positively homogeneous t₊ − λt₋, and otherwise None."""

    name: str = eqx.field(static=True)
    leak: float | None = eqx.field(static=True, default=None)
    function: Function | None = eqx.field(static=True, default=None, repr=False)

    def __call__(self, t: Float[Array, "*n"]) -> Float[Array, "*n"]:
        if self.function is not None:
            return self.function(t)
        return jax.nn.leaky_relu(t, self.leak) if self.leak else jax.nn.relu(t)

    def saved_name(self) -> str:
        if self.leak is None and self.name not in NAMED:
            raise InputError(
                "a custom activation is code, which files never hold; save the weights with NumPy"
            )
        return self.name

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


def _rectified(t: np.ndarray, leak: float) -> np.ndarray:
    # NumPy vectorises the maximum of two arrays, but not that of an array and a number.
    flat, zeros = t.reshape(-1), _ZEROS.view(t.dtype)
    for start in range(0, t.size, len(zeros)):
        piece = flat[start : start + len(zeros)]
        np.maximum(piece, leak * piece if leak else zeros[: len(piece)], out=piece)
    return t


def activate(σ: Activation, t: Float[Any, "*n"]) -> Float[Any, "*n"]:
    """σ(t) in the library and dtype of t. A NumPy array may be overwritten."""
    if not isinstance(t, np.ndarray):
        return σ(t)
    if σ.leak is not None:
        return _rectified(np.ascontiguousarray(t), σ.leak)
    if σ.function in _IN_NUMPY:
        return _IN_NUMPY[σ.function](t, out=t)
    # A user's function may be written in NumPy. JAX compiles for each shape, so there are only two.
    apply = compiled(σ) if σ.name in NAMED else σ
    size = 2**10 if t.size <= 2**13 else 2**16
    with computing_in(t.dtype):
        parts = [np.asarray(apply(block), t.dtype) for block in blocks(t.ravel(), size)]
    if any(part.shape != (size,) for part in parts):
        raise InputError(f"the activation {σ.name} must act on each entry of an array separately")
    values = joined(parts, t.size).reshape(t.shape) if parts else t
    if not np.isfinite(values).all():
        raise InputError(f"the activation {σ.name} gave NaN or infinite values; it must be continuous")
    return values

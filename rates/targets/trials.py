"""Trying a user's law before any sweep, so that a mistake in it gets a message and never a wrong rate."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import equinox as eqx
import jax
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float

from rates.activations import Activation
from rates.errors import InputError, finite_array
from rates.precision import computing_in
from rates.randomness import KEY_KIND
from rates.spaces import Lq, Space, operator_norm
from rates.targets.laws import AbstractLaw, draw_each

Draws = Float[np.ndarray, "draws outputs dim"]


@contextmanager
def _tracing(rule: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise InputError(f"{rule}, with jnp.where in place of `if` on arrays; it raised {cause}") from error


def _program(function: Callable, *arguments: Any) -> tuple[str, list[bytes]]:
    """What a fresh trace records. Whatever NumPy computed on the way is a constant in it."""
    traced = jax.make_jaxpr(lambda *values: function(*values))(*arguments)
    literals = [getattr(each, "val", None) for step in traced.eqns for each in step.invars]
    literals += [getattr(each, "val", None) for each in traced.jaxpr.outvars]
    arrays: list[Any] = [array for array in (*traced.consts, *literals) if hasattr(array, "dtype")]
    numbers = [array for array in arrays if not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)]
    return re.sub(r"0x\w+", "", str(traced)), [np.asarray(array).tobytes() for array in numbers]


@eqx.filter_jit
def _draw_some(law: AbstractLaw) -> Float[Array, "draws outputs dim"]:
    return draw_each(law, jr.split(jr.key(0, impl=KEY_KIND), 64))


def trial_draws(law: AbstractLaw) -> Draws:
    """The same few draws at every call."""
    rule = "a law must take a key and return an (outputs, dim) matrix, using jax.random and jax.numpy"
    with computing_in("float32"), _tracing(rule):
        draws, key = np.asarray(_draw_some(law)), jr.key(0, impl=KEY_KIND)
        # A choice among a few operators can repeat by chance, so a law that seems constant is tried longer.
        first, tries = _program(law.draw, key), 24 if (draws == draws[0]).all() else 2
        if any(_program(law.draw, key) != first for _ in range(tries)):
            raise InputError(
                "this law gives different operators for one key, as np.random would, and a sweep would "
                "freeze the first of them; draw from the key with jax.random"
            )
    if draws.ndim != 3:
        raise InputError(
            f"a law drew an array of shape {draws.shape[1:]}; return a matrix (outputs, dim), "
            "with one row for a scalar output"
        )
    return finite_array(draws, "a stack of the law's draws", "draws", "outputs", "dim")


def check_law(
    law: AbstractLaw, draws: Draws, shape: tuple[int, int], domain: Lq, codomain: Space, σ: Activation
) -> None:
    if draws.shape[1:] != shape:
        raise InputError(f"one law draws shape {draws.shape[1:]} and another {shape}; make them agree")
    if (largest := operator_norm(draws, domain, codomain).max()) > 1 + 1e-4:
        raise InputError(
            f"a law drew an operator of norm {largest:.4g} from {domain.name} to {codomain.name}; "
            "divide its draws by a bound on their norm, and multiply its mass by that bound"
        )
    with computing_in("float64"), _tracing("a law's mean and variance must be written with jax.numpy"):
        moments = jax.eval_shape(lambda x: law.moments(x, σ), np.ones((3, shape[1])))
    for name, moment in moments._asdict().items():
        if moment is not None and moment.shape != (3, shape[0]):
            raise InputError(
                f"a law's {name} has shape {moment.shape} for 3 inputs; it must be (3, {shape[0]})"
            )

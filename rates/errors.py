"""The one exception for bad input, and the checks that many callers share. Does not import JAX."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Float

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message is one line with the cause and a remedy; the command line exits with 2."""


def lookup(known: Mapping[str, T], name: Any, kind: str) -> T:
    """The entry called `name`, or an error that lists the known ones."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")
    return known[name]


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive(value: Any, name: str) -> float:
    if isinstance(value, np.ndarray) or hasattr(value, "__jax_array__") or hasattr(value, "devices"):
        value = value.item() if value.size == 1 else value
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def finite_array(value: Any, name: str, *axes: str) -> Float[np.ndarray, "..."]:
    """`value` in float64, after checking that it is real, finite, not empty and has the named axes."""
    try:
        array = np.asarray(value)
        if np.iscomplexobj(array):
            raise TypeError("it is complex")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from error
    if array.ndim != len(axes) or array.size == 0:
        raise InputError(f"{name} has shape {array.shape}; give it the shape ({', '.join(axes)}), not empty")
    finite = np.isfinite(array)
    if not finite.all():
        first = [int(i) for i in np.unravel_index(finite.argmin(), array.shape)]
        raise InputError(f"{name} has NaN or infinite values, first at index {first}; remove or replace them")
    return array


def sample_rows(value: Any, name: str, axis: str) -> np.ndarray:
    """A copy with one sample a row; a vector is one column."""
    try:
        vector = np.ndim(value) == 1
    except ValueError:
        vector = False
    array = finite_array(value, name, *(["samples"] if vector else ["samples", axis]))
    return array.reshape(len(array), -1).copy()


def parameter_of(name: Any, prefix: str) -> float | None:
    """The number in a name such as "leaky-relu:0.1", or None for any other name."""
    if isinstance(name, str) and name.startswith(prefix):
        with suppress(ValueError):
            return float(name.removeprefix(prefix))
    return None


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse a job of `size` bytes that cannot fit."""
    import psutil

    # Asking the system takes longer than a small job.
    if size > 2**24 and size > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{what} would need {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free; {remedy}"
        )

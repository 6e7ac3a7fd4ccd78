"""Floating-point settings for one call, so that no global flag ever changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from rates.errors import lookup


def as_dtype(value: Any) -> np.dtype:
    known: dict[str, np.dtype] = {"float32": np.dtype(np.float32), "float64": np.dtype(np.float64)}
    return lookup(known, getattr(value, "__name__", str(value)), "dtype")


@contextmanager
def computing_in(dtype: Any) -> Iterator[None]:
    """Make `dtype` JAX's float type in this thread, with full-precision matrix products.

    It belongs around outermost calls, which return NumPy; never under a caller's `jit`.
    """
    with (
        jax.enable_x64(as_dtype(dtype) == np.float64),
        # GPUs otherwise multiply in TF32, which puts a floor under every error.
        jax.default_matmul_precision("highest"),
        jax.threefry_partitionable(True),
    ):
        yield

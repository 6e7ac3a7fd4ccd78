"""One formula for both libraries: NumPy arrays need no compilation, and JAX arrays can be traced."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of these is a JAX array, and otherwise `numpy`."""
    return jnp if any(isinstance(array, jax.Array) for array in arrays) else np


def matmul(a: Any, b: Any) -> Any:
    """At full precision, even under a caller's `jit` on a GPU."""
    return a @ b if namespace(a, b) is np else jnp.matmul(a, b, precision="highest")

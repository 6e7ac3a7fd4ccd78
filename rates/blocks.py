"""Cutting arrays into blocks of one shape, which bounds both memory and the number of compilations."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PyTree

from rates.precision import computing_in

T = TypeVar("T")


@cache
def compiled(function: Callable[..., T]) -> Callable[..., T]:
    """`jit`, typed to take NumPy where the function takes JAX arrays. Whatever is no array is static."""
    return eqx.filter_jit(function)


def kernel(function: Callable[..., T]) -> Callable[..., T]:
    """`compiled`, for a hot loop that is never called under another `jit`."""
    # XLA otherwise leaves half of each AVX-512 register empty. Other processors ignore this.
    return eqx.filter_jit(function, compiler_options={"xla_cpu_prefer_vector_width": 512})  # type: ignore[call-overload]


def padded(rows: PyTree[np.ndarray], size: int) -> PyTree[np.ndarray]:
    """Every leaf with zero rows added, up to `size` rows."""

    def pad(leaf: np.ndarray) -> np.ndarray:
        missing = size - len(leaf)
        return np.concatenate([leaf, np.zeros((missing, *leaf.shape[1:]), leaf.dtype)]) if missing else leaf

    return jax.tree.map(pad, rows)


def take(rows: PyTree[np.ndarray], index: Any) -> PyTree[np.ndarray]:
    return jax.tree.map(lambda leaf: leaf[index], rows)


def blocks(rows: PyTree[np.ndarray], size: int) -> Iterator[PyTree[np.ndarray]]:
    """Blocks of exactly `size` rows of every leaf; zeros fill the last."""
    for start in range(0, len(jax.tree.leaves(rows)[0]), size):
        yield padded(take(rows, slice(start, start + size)), size)


def row_blocks(rows: int, columns: int, entries: int = 2**17) -> Iterator[slice]:
    """Slices that cut a matrix into pieces of about `entries`, by default small enough for the cache."""
    size = max(16, entries // max(1, columns))
    return (slice(start, start + size) for start in range(0, rows, size))


def even_size(count: int, limit: int) -> int:
    """The size of the fewest equal blocks, of at most `limit` rows, that hold `count` rows."""
    return -(-count // -(-count // max(1, limit)))


def joined(parts: list[PyTree], count: int) -> PyTree[np.ndarray]:
    """Undo `blocks`."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def in_float64(
    function: Callable[..., PyTree], rows: Float[np.ndarray, "rows ..."], *arguments: Any, size: int = 0
) -> PyTree[np.ndarray]:
    """`function(rows, *arguments)` for a JAX function that treats each row alone, as float64 NumPy."""
    size = size or even_size(len(rows), min(4096, 2**22 // rows[0].size))
    with computing_in("float64"):
        return joined([compiled(function)(block, *arguments) for block in blocks(rows, size)], len(rows))

"""Keys for each purpose and replicate, and a fast source of normal numbers."""

import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt32

from rates.errors import InputError, whole_number

Purpose = Literal["network", "inputs", "fitting inputs", "reference", "variance"]
# Splitting a threefry4x32 key under vmap can stall XLA's CPU backend, and users' laws split keys.
KEY_KIND = "threefry2x32"


Words = UInt32[np.ndarray, " 2"]


def words_for(seed: int, purpose: Purpose, replicate: int = 0) -> Words:
    """The data of a key. It depends on these values alone, not on tiles, devices or other replicates."""
    path = (int.from_bytes(purpose.encode()), replicate)
    return np.random.SeedSequence(whole_number(seed, "seed", 0), spawn_key=path).generate_state(2)


def as_key(words: Any) -> PRNGKeyArray:
    return jr.wrap_key_data(words, impl=KEY_KIND)


def key_for(seed: int, purpose: Purpose, replicate: int = 0) -> PRNGKeyArray:
    return as_key(words_for(seed, purpose, replicate))


def host_generator(key: PRNGKeyArray | Words, stream: int = 0) -> np.random.Generator:
    """A NumPy generator tied to a key or its words, for discrete choices that need float64 probabilities."""
    words = key if isinstance(key, np.ndarray) else np.asarray(jr.key_data(key))
    return np.random.default_rng([*words.tolist(), stream])


def normal_rows(key: PRNGKeyArray, rows: int, dim: int) -> Float[Array, "rows dim"]:
    """Standard normals by Box–Muller, at three times the speed of `jax.random.normal` on a CPU.

    Fewer rows give a prefix, float64 gives the same numbers as float32, and none is exactly zero.
    """
    if rows * dim > 2**31:
        raise InputError(f"{rows:,} × {dim:,} numbers are more than the 2^31 that one key gives; draw fewer")
    counters = 2 * jnp.arange(rows * dim, dtype=jnp.uint32).reshape(rows, dim)
    radial, angular = (_words(key, counters + shift).view(jnp.int32) | 1 for shift in (0, 1))
    # The factor keeps the largest value below 1 after rounding.
    uniform = jnp.abs(radial).astype(jnp.float32) * (2**-31 - 2**-54)
    # XLA does not vectorise the sine. For |t| ≤ π/2, six terms of its series reach round-off.
    t = angular.astype(jnp.float32) * (math.pi / 2**32)
    series = jnp.zeros_like(t)
    for k in reversed(range(6)):
        series = series * (t * t) + (-1) ** k / math.factorial(2 * k + 1)
    return (jnp.sqrt(-2 * jnp.log(uniform)) * t * series).astype(float)


def _words(key: PRNGKeyArray, counters: UInt32[Array, "*n"]) -> UInt32[Array, "*n"]:
    """A SplitMix stream: a Weyl sequence through MurmurHash3's finaliser, once for each half of the key.

    The keys themselves come from Threefry, whose 20 rounds for every entry would be a sixth of a sweep.
    """
    words = counters * np.uint32(0x9E3779B9)
    for half in jr.key_data(key)[-2:]:
        words += half
        words = (words ^ (words >> 16)) * np.uint32(0x85EBCA6B)
        words = (words ^ (words >> 13)) * np.uint32(0xC2B2AE35)
        words ^= words >> 16
    return words


def unit_rows(key: PRNGKeyArray, rows: int, dim: int) -> Float[Array, "rows dim"]:
    """Independent rows, uniform on the unit sphere."""
    normals = normal_rows(key, rows, dim)
    if dim == 1:
        return jnp.sign(normals)
    return normals * jax.lax.rsqrt(jnp.sum(normals * normals, axis=1, keepdims=True))

"""Keys for each purpose and replicate, and a fast source of normal numbers."""

import math
from typing import Literal

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt32

from rates.errors import whole_number

Purpose = Literal["network", "inputs", "fitting inputs", "reference", "variance"]
_SINE_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(6)]
_COSINE_SERIES = [(-1) ** k / math.factorial(2 * k) for k in range(7)]


def key_for(seed: int, purpose: Purpose, replicate: int = 0) -> PRNGKeyArray:
    """A key that depends on these three values alone, not on tiles, devices or other replicates."""
    path = (int.from_bytes(purpose.encode()), replicate)
    words = np.random.SeedSequence(whole_number(seed, "seed", 0), spawn_key=path).generate_state(2)
    # Splitting a threefry4x32 key under vmap takes XLA's CPU backend minutes, and users' laws split keys.
    return jr.wrap_key_data(words, impl="threefry2x32")


def host_generator(key: PRNGKeyArray, stream: int = 0) -> np.random.Generator:
    """A NumPy generator tied to `key`, for discrete choices that need float64 probabilities."""
    return np.random.default_rng([*np.asarray(jr.key_data(key)).tolist(), stream])


def normal_rows(key: PRNGKeyArray, rows: int, dim: int) -> Float[Array, "rows dim"]:
    """Standard normals at twice the speed of `jax.random.normal`, which discards half of each hash.

    Fewer rows give a prefix, and float64 gives the same numbers as float32.
    """
    pairs = -(-dim // 2)
    words = jr.key_data(jr.split(key, rows * pairs)).reshape(rows, pairs, -1)
    return jnp.concatenate(_box_muller(words[..., 0], words[..., 1]), axis=1)[:, :dim].astype(float)


def _box_muller(
    radial: UInt32[Array, "*n"], angular: UInt32[Array, "*n"]
) -> tuple[Float[Array, "*n"], Float[Array, "*n"]]:
    # Kept below 1 after rounding, so that no row is ever zero.
    uniform = ((radial >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * (2**-31 - 2**-54)
    radius = jnp.sqrt(-2 * jnp.log(uniform))
    # XLA does not vectorise sin and cos. On half the angle, |t| ≤ π/2, their series reach round-off.
    t = jax.lax.bitcast_convert_type(angular, jnp.int32).astype(jnp.float32) * (math.pi / 2**32)
    sine, cosine = t * _horner(_SINE_SERIES, t * t), _horner(_COSINE_SERIES, t * t)
    return radius * 2 * sine * cosine, radius * (1 - 2 * sine * sine)


def _horner(coefficients: list[float], t: Float[Array, "*n"]) -> Float[Array, "*n"]:
    total = jnp.full_like(t, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * t + coefficient
    return total


def unit_rows(key: PRNGKeyArray, rows: int, dim: int) -> Float[Array, "rows dim"]:
    """Independent rows, uniform on the unit sphere."""
    normals = normal_rows(key, rows, dim)
    if dim == 1:
        return jnp.where(normals < 0, -1.0, 1.0).astype(normals.dtype)
    return normals * jax.lax.rsqrt(jnp.sum(normals * normals, axis=1, keepdims=True))

"""Evenly spread points in the unit cube, for several independent groups at once; and their rotations."""

import math

import numpy as np
from jaxtyping import ArrayLike, Float

from rates.errors import InputError

_BITS = 30


def _jitter(generator: np.random.Generator, *shape: int) -> Float[np.ndarray, "..."]:
    """Uniform numbers that stay clear of 0 and 1, where a normal quantile is infinite."""
    return (generator.integers(2**_BITS, size=shape) + 0.5) / 2**_BITS


def cells(generator: np.random.Generator, n: int, groups: int, k: int) -> Float[np.ndarray, "n groups k"]:
    """One uniform point in each of n boxes of equal volume, made by halving along each axis in turn."""
    index, first, count = np.arange(n), np.zeros(n, int), np.full(n, n)
    corner, side = np.zeros((n, k)), np.ones((n, k))
    for level in range((n - 1).bit_length()):
        axis, lower = level % k, count // 2
        upper = index >= first + lower
        corner[:, axis] += upper * side[:, axis] * lower / count
        remaining = np.where(upper, count - lower, lower)
        side[:, axis] *= remaining / count
        first, count = first + upper * lower, remaining
    # Each group meets the boxes in its own order, so that the groups of one point are independent.
    boxes = generator.permuted(np.tile(index[:, None], groups), axis=0)
    return corner[boxes] + side[boxes] * _jitter(generator, n, groups, k)


def sobol(generator: np.random.Generator, n: int, groups: int, k: int) -> Float[np.ndarray, "n groups k"]:
    """The first n points of a newly scrambled Sobol sequence, with its own digital shift for each group."""
    # This import takes half a second.
    from scipy.stats import qmc

    if k > qmc.Sobol.MAXDIM:
        raise InputError(
            f"Sobol points have at most {qmc.Sobol.MAXDIM:,} coordinates, not {k:,}; use stratified"
        )
    points = qmc.Sobol(k, bits=_BITS, rng=generator).random_base2((n - 1).bit_length())[:n]
    digits = (points * 2**_BITS).astype(np.int64)[:, None] ^ generator.integers(2**_BITS, size=(groups, k))
    return (digits + 0.5) / 2**_BITS


def lattice(n: int, k: int) -> Float[np.ndarray, "n k"]:
    """Equispaced points, or for k = 2 the Fibonacci lattice as (angle, height). Neither is random."""
    steps = np.arange(n)
    golden = steps * (3 - math.sqrt(5)) / 2 % 1
    return np.column_stack([golden, (steps + 0.5) / n])[:, -k:]


def shifted(generator: np.random.Generator, n: int) -> Float[np.ndarray, " n"]:
    """Equispaced points with one uniform shift."""
    return (np.arange(n) + generator.random()) / n


def on_circle(angles: Float[ArrayLike, "*shape"]) -> Float[np.ndarray, "*shape 2"]:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def rotations(generator: np.random.Generator, count: int, dim: int) -> Float[np.ndarray, "count dim dim"]:
    """Independent orthogonal matrices with the Haar law."""
    q, r = np.linalg.qr(generator.standard_normal((count, dim, dim)))
    return q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]

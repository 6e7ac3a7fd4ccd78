"""The features σ(w·x) in float64 NumPy, whose shapes change too often here for compiled code."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from rates.activations import NAMED, Activation
from rates.blocks import blocks, joined
from rates.errors import InputError
from rates.precision import computing_in

_IN_NUMPY = {NAMED["tanh"].function: np.tanh, NAMED["cosine"].function: np.cos}


def activate(activation: Activation, t: Float[np.ndarray, "*n"]) -> Float[np.ndarray, "*n"]:
    """σ(t), overwriting t where it can. A user's function may be written in NumPy or in JAX."""
    if activation.leak is not None:
        return np.maximum(t, activation.leak * t if activation.leak else 0.0, out=t)
    if activation.function in _IN_NUMPY:
        return _IN_NUMPY[activation.function](t, out=t)
    # JAX compiles for each shape, so there are only two.
    size = 2**10 if t.size <= 2**12 else 2**14
    with computing_in("float64"):
        parts = [np.asarray(activation(block), np.float64) for block in blocks(t.ravel(), size)]
    if any(part.shape != (size,) for part in parts):
        raise InputError(f"the activation {activation.name} must act on each entry of an array separately")
    values = joined(parts, t.size).reshape(t.shape) if parts else t
    if not np.isfinite(values).all():
        raise InputError(
            f"the activation {activation.name} gave NaN or infinite values; it must be continuous"
        )
    return values


def row_blocks(rows: int, columns: int, entries: int = 2**17) -> Iterator[slice]:
    """Slices that cut a matrix into pieces of about `entries`, by default small enough for the cache."""
    size = max(16, entries // max(1, columns))
    return (slice(start, start + size) for start in range(0, rows, size))


def superpose(
    activation: Activation,
    rows: Float[np.ndarray, "rows dim"],
    columns: Float[np.ndarray, "columns dim"],
    weights: Float[np.ndarray, " columns"],
) -> Float[np.ndarray, " rows"]:
    """Σ_k weights_k σ(row·column_k) for each row: a network at inputs, or a certificate at neurons."""
    total = np.zeros(len(rows))
    for block in row_blocks(len(rows), len(columns)):
        total[block] = activate(activation, rows[block] @ columns.T) @ weights
    return total


def lq(values: Float[np.ndarray, " n"], q: float) -> float:
    """The ℓ^q norm, with no overflow at the large q that p near 1 brings."""
    largest = float(np.abs(values).max(initial=0))
    return largest * float(np.linalg.norm(values / largest, q)) if 0 < largest < np.inf else largest


def conjugate(p: float) -> float:
    return p / (p - 1) if p > 1 else np.inf

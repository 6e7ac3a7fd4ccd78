"""The features σ(w·x) in float64 NumPy, whose shapes change too often here for compiled code."""

import numpy as np
from jaxtyping import Float

from rates.activations import Activation, activate
from rates.blocks import row_blocks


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

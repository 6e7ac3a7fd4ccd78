"""Euclidean lengths of rows, for modules that should not wait for SciPy's solvers to load."""

import numpy as np
from jaxtyping import Float


def sizes(rows: Float[np.ndarray, "rows n"]) -> Float[np.ndarray, " rows"]:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def unit(rows: Float[np.ndarray, "rows n"]) -> Float[np.ndarray, "rows n"]:
    """Each row scaled to length 1; zero rows stay zero."""
    lengths = sizes(rows)[:, None]
    return rows / np.where(lengths > 0, lengths, 1)

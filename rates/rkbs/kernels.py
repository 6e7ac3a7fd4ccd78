"""The kernels k(x, x') = ∫ σ(w·x) σ(w·x') dπ(w) that have a closed form."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist
from scipy.special import hyp0f1

from rates.activations import NAMED, Activation
from rates.rkbs.measures import AbstractMeasure, Normal, Uniform

Points = Float[np.ndarray, "points dim"]
Kernel = Callable[[Points, Points], Float[np.ndarray, "points others"]]


def exact_kernel(activation: Activation, measure: AbstractMeasure, dim: int) -> Kernel | None:
    """The kernel of the measure at scale 1, or None if it needs quadrature."""
    if not isinstance(measure, Uniform | Normal):
        return None
    normal = isinstance(measure, Normal)
    if activation.leak is not None:
        return partial(_arc_cosine, leak=activation.leak, variance=1 if normal else 1 / dim)
    # SciPy's hypergeometric function loses its accuracy in high dimensions.
    if activation == NAMED["cosine"] and (normal or dim <= 64):
        return partial(_cosine, normal=normal)
    return None


def _arc_cosine(x: Points, z: Points, leak: float, variance: float) -> np.ndarray:
    products, lengths = x @ z.T, np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(z, axis=1))
    cosine = np.clip(products / np.where(lengths > 0, lengths, 1), -1, 1)
    relu = lengths * (np.sqrt((1 - cosine) * (1 + cosine)) + np.arccos(-cosine) * cosine) / (2 * math.pi)
    return variance * ((1 - leak) ** 2 * relu + leak * products)


def _cosine(x: Points, z: Points, normal: bool) -> np.ndarray:
    """cos a cos b = (cos(a − b) + cos(a + b))/2, and the mean of each is the Fourier transform of π."""
    apart, together = (
        np.exp(-squares / 2) if normal else hyp0f1(x.shape[1] / 2, -squares / 4)
        for squares in (cdist(x, z, "sqeuclidean"), cdist(x, -z, "sqeuclidean"))
    )
    return (apart + together) / 2

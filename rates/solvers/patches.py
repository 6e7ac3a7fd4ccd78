"""Inner products of ReLU neurons in few dimensions, where most of them are linear on any small patch."""

import numpy as np
from jaxtyping import Float

from rates.activations import Activation, activate
from rates.solvers.rows import unit

_PATCHES, _SMALLEST, _LARGEST = 64, 256, 2048


def patches_pay(w: Float[np.ndarray, "neurons dim"], points: int, activation: Activation) -> bool:
    return activation.leak is not None and w.shape[1] <= 3 and len(w) >= 512 and points >= 16 * _SMALLEST


def by_patches(
    w: Float[np.ndarray, "neurons dim"],
    x: Float[np.ndarray, "points dim"],
    y: Float[np.ndarray, "points outputs"],
    activation: Activation,
) -> tuple[Float[np.ndarray, "neurons neurons"], Float[np.ndarray, "neurons outputs"]]:
    """Those of the features σ(w·x) with each other and with `y`, exact up to round-off.

    On a patch of neighbouring directions, a feature is a linear function plus a rest orthogonal to all such.
    The first is `dim` numbers, and the rest is zero unless the neuron's kink crosses the patch.
    """
    from scipy.spatial import KDTree

    order = KDTree(unit(x)).indices
    size = int(np.clip(len(x) // _PATCHES, _SMALLEST, _LARGEST))
    gram, cross, linear = np.zeros((len(w), len(w))), np.zeros((len(w), y.shape[1])), []
    for patch in np.split(order, range(size, len(x), size)):
        features, basis = activate(activation, w @ x[patch].T), np.linalg.qr(x[patch])[0]
        cross += features @ y[patch]
        linear.append(features @ basis)
        on = features > 0
        kinked = np.flatnonzero(on.any(axis=1) != on.all(axis=1))
        rest = features[kinked] - linear[-1][kinked] @ basis.T
        np.add.at(gram.ravel(), (len(w) * kinked[:, None] + kinked).ravel(), (rest @ rest.T).ravel())
    coordinates = np.hstack(linear)
    gram += coordinates @ coordinates.T
    return gram, cross

"""Fewer neurons for the same fit."""

import numpy as np
from jaxtyping import Float
from scipy.optimize import nnls

from rates.solvers.oracles import Neurons, Oracle
from rates.solvers.problems import Lasso
from rates.solvers.restricted import Directions
from rates.solvers.rows import sizes, unit


def merged(
    problem: Lasso, oracle: Oracle, neurons: Neurons, weights: Directions, allowed: float
) -> tuple[Neurons, Directions]:
    """Join nearest neighbours while the objective stays within `allowed`.

    Column generation brackets each true neuron with several. ReLUs with one sign that are active on the same
    inputs add up to a single neuron of smaller norm.
    """
    neurons, weights, features = neurons.copy(), weights.copy(), oracle.features(neurons)
    f, joined = features @ weights, True
    while joined:
        likeness = np.where(unit(weights) @ unit(weights).T > 0.9, neurons @ neurons.T, -1)
        np.fill_diagonal(likeness, -1)
        partners, closeness, joined = likeness.argmax(axis=1), likeness.max(axis=1), False
        tried = set()
        for first in np.argsort(-closeness)[: np.count_nonzero(closeness > 0)]:
            pair = sorted([first, partners[first]])
            size = sizes(weights[pair])
            if tuple(pair) in tried or not size.all():
                continue
            tried.add(tuple(pair))
            total = size @ neurons[pair]
            neuron, trial = unit(total[None]), weights.copy()
            trial[pair[0]], trial[pair[1]] = weights[pair].sum(axis=0) * np.linalg.norm(total) / size.sum(), 0
            column = oracle.features(neuron)
            changed = f + column * trial[pair[0]] - features[:, pair] @ weights[pair]
            if problem.objective(changed, trial) <= allowed:
                neurons[pair[0]], features[:, pair[0]] = neuron[0], column[:, 0]
                f, weights, joined = changed, trial, True
    live = weights.any(axis=1)
    return neurons[live], weights[live]


def thinned(
    columns: Float[np.ndarray, "values atoms"], weights: Float[np.ndarray, " atoms"]
) -> Float[np.ndarray, " atoms"]:
    """Carathéodory: non-negative weights with the same sum of columns, on independent columns only.

    At an optimum the certificate is 1 on every atom, so the same sum of columns means the same norm.
    """
    return nnls(columns, columns @ weights, maxiter=50 * len(weights))[0]

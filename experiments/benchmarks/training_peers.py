"""The training problems as cvxpy programs. They share no code with `rates`, so the tests use them too."""

import cvxpy as cp
import numpy as np


def data_term(
    f: cp.Expression, y: np.ndarray, loss: str = "squared", p: float | None = None
) -> cp.Expression:
    """With `p`, the mean of d*(f − y)^p / p."""
    if p is not None:
        distances = cp.abs(f - y) @ 0.5 ** np.arange(1, y.shape[1] + 1)
        return cp.sum(cp.power(distances, p)) / (p * len(y))
    name, _, threshold = loss.partition(":")
    terms = {
        "squared": lambda: cp.sum_squares(f - y) / 2,
        "absolute": lambda: cp.abs(f - y),
        "huber": lambda: cp.huber(f - y, float(threshold or 1)) / 2,
        "logistic": lambda: cp.logistic(-cp.multiply(y, f)),
        "hinge": lambda: cp.pos(1 - cp.multiply(y, f)),
    }
    return cp.sum(terms[name]()) / len(y)


def cone_program(
    x: np.ndarray,
    y: np.ndarray,
    penalty: float,
    loss: str = "squared",
    p: float | None = None,
    leak: float = 0,
) -> cp.Problem:
    """The exact problem over all neurons, or operators into ℓ^∞, for inputs (samples, 2).

    Between two neighbouring kinks a neuron is linear in w, so each arc and sign needs one w, a non-negative
    combination of the arc's ends.
    """
    angles = np.arctan2(x[:, 1], x[:, 0])
    cuts = np.unique(np.r_[angles + np.pi / 2, angles - np.pi / 2, np.arange(4) * np.pi / 2] % (2 * np.pi))
    ends = np.column_stack([np.cos(cuts), np.sin(cuts)])
    features, after = np.maximum(x @ ends.T, leak * x @ ends.T), np.roll(np.arange(len(cuts)), -1)
    before = np.argsort(after)
    totals, norm = 0, 0
    for sign in (1, -1):
        first, second = (cp.Variable((len(cuts), y.shape[1]), nonneg=True) for _ in range(2))
        totals += sign * (first + second[before])
        masses = []
        for j in range(y.shape[1]):
            w = [cp.multiply(first[:, j], axis) + cp.multiply(second[:, j], axis[after]) for axis in ends.T]
            masses.append(cp.sum(cp.norm(cp.vstack(w), axis=0)))
        norm += cp.max(cp.hstack(masses))
    # A variable for each kink's total keeps the dense block as small as it can be.
    weights = cp.Variable(totals.shape)
    objective = data_term(features @ weights, y, loss, p) + penalty * norm
    return cp.Problem(cp.Minimize(objective), [weights == totals])


def group_lasso(features: np.ndarray, y: np.ndarray, penalty: float, loss: str = "squared") -> cp.Problem:
    weights = cp.Variable((features.shape[1], y.shape[1]))
    norm = cp.sum(cp.norm(weights, axis=1))
    return cp.Problem(cp.Minimize(data_term(features @ weights, y, loss) + penalty * norm))

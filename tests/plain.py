"""Plain float64 NumPy, written apart from the library, for tests to hold it against."""

import numpy as np


def evaluate(network, x):
    """One neuron at a time."""
    leak = network.activation.leak
    x = np.asarray(x, float)
    total = np.zeros((len(x), network.outputs)) + (0 if network.offset is None else network.offset)
    if hasattr(network, "operators"):
        x = np.column_stack([x, np.ones(len(x))]) if network.bias else x
        for operator, weight in zip(network.operators, network.weights, strict=True):
            t = x @ operator.T
            total += weight * np.where(t > 0, t, leak * t)
        return total
    biases = np.zeros(network.width) if network.b_in is None else network.b_in
    for w, b, v in zip(network.w_in, biases, network.w_out.T, strict=True):
        t = x @ w + b
        total += np.outer(np.where(t > 0, t, leak * t), v)
    return total


def pointwise(error, norm):
    """`norm` is "weak-star" or an exponent."""
    if norm == "weak-star":
        return sum(2.0 ** -(j + 1) * np.abs(error[:, j]) for j in range(error.shape[1]))
    return np.linalg.norm(error, norm, axis=1)


def bochner(norms, p):
    return norms.max() if p == np.inf else np.mean(norms**p) ** (1 / p)


def standard_errors(samples, expected):
    """How far the mean over the first axis is from `expected`."""
    return np.abs(samples.mean(axis=0) - expected) / (samples.std(axis=0, ddof=1) / np.sqrt(len(samples)))


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)

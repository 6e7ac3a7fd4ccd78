"""Moving all the neurons of a wide network at once, which brings column generation near its goal.

A neuron is v ‖w‖ σ(x·w / ‖w‖), so that the least of (‖v‖² + ‖w‖²)/2 is its share of the norm.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation
from rates.blocks import even_size
from rates.precision import computing_in
from rates.solvers.losses import Loss, Squared
from rates.solvers.moving import move
from rates.solvers.oracles import Neurons, OnSphere
from rates.solvers.problems import Lasso, RowLasso
from rates.solvers.restricted import Directions
from rates.solvers.rows import sizes, unit


class _Data(NamedTuple):
    """The problem with inputs and outputs of size about 1, so that one learning rate suits all data."""

    x: Any
    y: Any
    penalty: Any
    x_scale: Any
    y_scale: Any
    #: The zero network's objective.
    loss_scale: Any
    #: For rows of operators, the one output that each neuron feeds.
    rows: Any
    activation: Activation
    loss: Loss


def _features(w: Float[Array, "width dim"], data: _Data) -> Float[Array, "width samples"]:
    """Samples come last, since XLA's products are twice as slow when they sum over a first axis."""
    if data.activation.leak is not None:
        return data.activation(w @ data.x.T)
    length = jnp.sqrt(jnp.sum(w * w, axis=1, keepdims=True) + 1e-30) / data.x_scale
    return length * data.activation(w @ data.x.T / length)


def _lower_gram(rows: Float[Array, "width samples"]) -> Float[Array, "width width"]:
    """rows @ rows.T on and below the diagonal. XLA has no symmetric product, so this goes by panels."""
    width, size = len(rows), even_size(len(rows), 192)
    panels = [rows[start : start + size] @ rows[: start + size].T for start in range(0, width, size)]
    return jnp.vstack([jnp.pad(panel, ((0, 0), (0, width - panel.shape[1]))) for panel in panels])


def _joint(parameters: tuple[Array, Array], data: _Data, key: PRNGKeyArray) -> Float[Array, ""]:
    w, v = parameters
    if data.rows is None:
        norm = (jnp.sum(w * w) + jnp.sum(v * v)) / 2
    else:
        v = v * data.rows
        shares = (jnp.sum(w * w, axis=1, keepdims=True) + v * v) / 2
        norm = jnp.sum(shares * (v > 0), axis=0).max() + jnp.sum(shares * (v < 0), axis=0).max()
    values = _features(w, data).T @ v * data.y_scale
    return data.loss.mean(values, data.y) / data.loss_scale + data.penalty * norm


def _projected(w: Float[Array, "width dim"], data: _Data, key: PRNGKeyArray) -> Float[Array, ""]:
    """The squared loss at the best v, a ridge regression. It needs a tenth of the steps of `_joint`."""
    features, y = jax.lax.stop_gradient(_features(w, data)), data.y / data.y_scale
    ridge = data.penalty * len(y) * data.loss_scale / data.y_scale**2
    gram = _lower_gram(features)
    # The second term keeps the matrix positive when the penalty is below round-off.
    gram += (ridge + 1e-14 * jnp.trace(gram)) * jnp.eye(len(w))
    factor = jax.lax.linalg.cholesky(gram, symmetrize_input=False)
    return _joint((w, jax.scipy.linalg.cho_solve((factor, True), features @ y)), data, key)


def capacity(problem: Lasso, dim: int) -> int:
    """How many neurons to move: one a data value while that is cheap, else one parameter and a half."""
    samples, outputs = problem.y.shape
    each = min(dim, samples) + (1 if problem.keeps_directions else outputs)
    # A Newton step costs this much for each pair of neurons.
    cost = samples * problem.systems
    wanted = max(min(problem.y.size, (6e7 / cost) ** 0.5), 1.5 * problem.y.size / each)
    affordable = min((6e8 / cost) ** 0.5, 1e8 / (samples * (dim + outputs)))
    return 64 * int(np.clip(min(wanted, affordable) / 64, 1, 12))


def slide(
    problem: Lasso, oracle: OnSphere, start: tuple[Neurons, Directions], seed: int, quick: bool
) -> tuple[Neurons, Directions]:
    """Fill `start` up with random neurons and move them all. The weights that come back are rough."""
    y, random = problem.y, np.random.default_rng(seed)
    # Adam scales each coordinate alone, so it does better on the principal axes. Norms do not change.
    _, spread, axes = np.linalg.svd(oracle.x, full_matrices=False)
    x_scale = np.linalg.norm(spread) / len(y) ** 0.5
    y_scale, loss_scale = np.linalg.norm(y) / len(y) ** 0.5, problem.loss.mean(0 * y, y)
    width, steps, (neurons, weights) = capacity(problem, oracle.dim), 400, start
    if quick:
        width, steps = min(width, 384), 100

    masses = sizes(weights) * x_scale / y_scale
    kept = np.argsort(-masses)[:width]
    typical, roots = (max(2 * masses.sum(), 4) / width) ** 0.5, np.sqrt(masses[kept])[:, None]
    w = typical * unit(random.normal(size=(width, len(axes))) * spread**0.7)
    outputs = np.eye(y.shape[1])[np.arange(width) % y.shape[1]]
    v = outputs * typical * random.normal(0, 0.1, (width, 1))
    w[: len(kept)], v[: len(kept)] = roots * neurons[kept] @ axes.T, roots * unit(weights[kept])

    numbers = oracle.x @ axes.T / x_scale, y, problem.penalty * y_scale / x_scale / loss_scale
    arrays = [np.asarray(array, float) for array in (*numbers, x_scale, y_scale, loss_scale)]
    rows = (v != 0) * 1.0 if isinstance(problem, RowLasso) else None
    data = _Data._make([*arrays, rows, oracle.activation, problem.loss])
    rate = 0.5 * typical / len(axes) ** 0.5
    with computing_in("float64"):
        if isinstance(problem.loss, Squared):
            w = move(_projected, w, data, steps=steps, rate=rate)
            features = oracle.features(unit(w) @ axes) * sizes(w) / x_scale
            ridge = len(y) * problem.penalty / (x_scale * y_scale) * np.eye(width)
            v = np.linalg.lstsq(features.T @ features + ridge, features.T @ y / y_scale)[0]
        else:
            w, v = move(
                _joint, (w, v), data, steps=4 * steps, rate=(rate / 2, typical / 8 / y.shape[1] ** 0.5)
            )
    weights = v * sizes(w)[:, None] * y_scale / x_scale
    live = sizes(weights) > 1e-6 * sizes(weights).max()
    return unit(w[live] @ axes), weights[live]

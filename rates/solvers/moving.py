"""The one optax loop: it moves neurons, or any other arrays, downhill on an objective."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from rates.blocks import kernel

Objective = Callable[[Any, Any, PRNGKeyArray], Float[Array, ""]]


def move(
    objective: Objective,
    parameters: PyTree[np.ndarray],
    data: PyTree,
    *,
    steps: int,
    rate: float | PyTree[float],
    key: PRNGKeyArray | None = None,
) -> PyTree[np.ndarray]:
    """Adam on `objective(parameters, data, key)`, with a short warm-up and then a cosine decay to zero.

    Each step has its own key, for minibatches or noise. `rate` is the largest step of a coordinate: one
    number, or one for each array. Call it under `computing_in`. It compiles once for each objective and
    set of shapes, whatever the steps and rates, so pass a module-level function and put arrays in `data`.
    """
    rates = jax.tree.map(lambda leaf: rate, parameters) if np.isscalar(rate) else rate
    key = jr.key(0, impl="threefry2x32") if key is None else key
    parameters, rates = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), (parameters, rates))
    return jax.tree.map(np.array, _descend(objective, parameters, data, np.asarray(steps), rates, key))


@kernel
def _descend(
    objective: Objective,
    parameters: PyTree[Array],
    data: PyTree,
    steps: Int[Array, ""],
    rates: PyTree[Array],
    key: PRNGKeyArray,
) -> PyTree[Array]:
    # Gradients shrink with the penalty, so Adam's usual epsilon of 1e-8 would stall small ones.
    adam = optax.scale_by_adam(b2=0.99, eps=1e-15)

    def step(index: Int[Array, ""], state: tuple) -> tuple:
        parameters, moments = state
        gradient = jax.grad(objective)(parameters, data, jr.fold_in(key, index))
        updates, moments = adam.update(gradient, moments)
        done = (index + 0.5) / steps
        share = jnp.minimum(done / 0.05, (1 + jnp.cos(jnp.pi * done)) / 2)
        updates = jax.tree.map(lambda update, rate: -share * rate * update, updates, rates)
        return optax.apply_updates(parameters, updates), moments

    return jax.lax.fori_loop(0, steps, step, (parameters, adam.init(parameters)))[0]

"""Multistart ascent of the error over the unit ball of any ℓ^q."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from rates.precision import computing_in
from rates.randomness import key_for, normal_rows
from rates.spaces import AbstractNorm
from rates.targets.base import AbstractTarget


def is_homogeneous(*targets: AbstractTarget) -> bool:
    """Whether f(cx) = c f(x) for c > 0, so that the worst input of the ball is on its boundary."""
    return all(t.activation.leak is not None and not t.bias and t.offset is None for t in targets)


@eqx.filter_jit
def _ascend(
    target: AbstractTarget,
    network: AbstractTarget,
    norm: AbstractNorm,
    key: PRNGKeyArray,
    starts: int,
    steps: int,
) -> Float[Array, " dim"]:
    """Conditional gradient: each step moves towards the point of the ball that is furthest uphill.

    It needs no projection, and no learning rate that would depend on the size of the error.
    """
    optimiser = optax.sgd(optax.cosine_decay_schedule(1.0, steps))

    def on_sphere(x: Array) -> Array:
        radius = target.domain(x)[:, None]
        return x / jnp.where(radius > 0, radius, 1)

    def step(state: tuple, _: None) -> tuple[tuple, None]:
        x, progress, best, largest = state
        errors, pull_back = jax.vjp(lambda x: norm(network(x) - target(x)), x)
        best = jnp.where(errors.max() > largest, x[errors.argmax()], best)
        (uphill,) = pull_back(jnp.ones_like(errors))
        # The gradient of the dual norm at g is the unit vector that maximises g·x.
        furthest = jax.vmap(jax.grad(target.domain.dual))(uphill)
        update, progress = optimiser.update(x - furthest, progress)
        x = optax.apply_updates(x, update)
        x = on_sphere(x) if is_homogeneous(target, network) else x
        return (x, progress, best, jnp.maximum(largest, errors.max())), None

    x = on_sphere(normal_rows(key, starts, target.dim))
    return jax.lax.scan(step, (x, optimiser.init(x), x[0], jnp.zeros(())), length=steps)[0][2]


def ascend(
    target: AbstractTarget, network: AbstractTarget, norm: AbstractNorm, starts: int, steps: int, seed: int
) -> Float[np.ndarray, " dim"]:
    """The best input that any ascent passed through."""
    with computing_in("float64"):
        return np.array(_ascend(target, network, norm, key_for(seed, "inputs"), starts, steps))

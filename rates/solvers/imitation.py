"""Moving given neurons so that their network imitates a function more closely."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation
from rates.precision import computing_in
from rates.randomness import normal_rows
from rates.solvers.moving import move
from rates.solvers.refit import features
from rates.targets.tables import Dense, Factored, Neurons

BATCH = 256
Batch = tuple[Float[Array, "batch dim"], Float[Array, "batch outputs"]]


class Network(NamedTuple):
    """offset + Σ weights·atoms, on inputs that end in the constant if there is a bias."""

    atoms: Neurons
    weights: Float[np.ndarray, " atoms"]
    offset: Float[np.ndarray, " outputs"] | None = None

    def __call__(self, x: Float[Array, "batch dim"], activation: Activation) -> Float[Array, "batch outputs"]:
        values = self.atoms.total(self.weights, self.atoms.hidden(x, activation))
        return values if self.offset is None else values + self.offset[None]


class Stored(eqx.Module):
    """Batches of given inputs and values."""

    x: Float[np.ndarray, "points dim"]
    y: Float[np.ndarray, "points outputs"]

    def __call__(self, key: PRNGKeyArray) -> Batch:
        rows = jr.randint(key, (BATCH,), 0, len(self.x))
        return self.x[rows], self.y[rows]


class Taught(eqx.Module):
    """Batches of inputs with fresh Gaussian noise, and the values that a teacher gives them."""

    x: Float[np.ndarray, "points dim"]
    noise: Float[np.ndarray, " dim"]
    teacher: Network
    activation: Activation

    def __call__(self, key: PRNGKeyArray) -> Batch:
        picking, jitter = jr.split(key)
        rows = jr.randint(picking, (BATCH,), 0, len(self.x))
        x = self.x[rows] + self.noise[None] * normal_rows(jitter, BATCH, len(self.noise))
        return x, self.teacher(x, self.activation)


def _size(values: np.ndarray, axis: int | tuple[int, ...] | None = None) -> np.ndarray:
    return np.sqrt(np.mean(np.square(values), axis=axis, keepdims=axis is not None))


def _units(
    start: Network, x: Float[np.ndarray, "points dim"], activation: Activation, scale: float
) -> Network:
    """A natural step for each parameter, so that one rate suits neurons and inputs of any scale."""
    spread = _size(x, 0)
    inverse = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    offset = None if start.offset is None else np.full_like(start.offset, 0.1 * scale)
    atoms = jax.tree.map(np.asarray, start.atoms)
    if isinstance(atoms, Dense):
        operators = _size(atoms.operators * spread[None], (1, 2)) * inverse[None]
        return Network(Dense(operators), np.abs(start.weights), offset)
    # In trained models a few neurons have huge outputs, where even a small relative step would undo the fit.
    activity = _size(atoms.left, 1) * _size(features(atoms, x, activation), 0).T
    usual = 2 * np.median(activity)
    damping = np.divide(usual, activity, out=np.ones_like(activity), where=activity > usual)
    left, right = damping * _size(atoms.left, 1), damping * _size(atoms.right * spread, 1) * inverse
    return Network(Factored(left, right), np.zeros_like(start.weights), offset)


def _shifted(start: Network, units: Network, shift: Network) -> Network:
    return jax.tree.map(lambda value, unit, steps: value + unit * steps, start, units, shift)


def _loss(shift: Network, data: tuple, key: PRNGKeyArray) -> Float[Array, ""]:
    start, units, examples, activation, scale = data
    x, y = examples(key)
    return jnp.mean(jnp.sum(((_shifted(start, units, shift)(x, activation) - y) / scale) ** 2, axis=1))


def imitate(
    start: Network,
    examples: Stored | Taught,
    activation: Activation,
    scale: float,
    *,
    steps: int,
    rate: float,
    key: PRNGKeyArray,
) -> Network | None:
    """Adam on the squared error, in float32; None if that overflows. `scale` is the size of the values.

    `rate` is the largest step as a share of each neuron's size.
    """
    units = _units(start, examples.x, activation, scale)
    with computing_in("float32"):
        data = start, units, examples, activation, np.array(scale)
        shift = move(_loss, jax.tree.map(np.zeros_like, start), data, steps=steps, rate=rate, key=key)
    moved = _shifted(start, units, shift)
    return moved if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(moved)) else None

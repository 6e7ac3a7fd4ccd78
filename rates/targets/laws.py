"""Probability laws on operators. A law must draw; whatever else it offers makes sweeps exact or fast."""

import abc
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation

Draw = Callable[[PRNGKeyArray], Float[Array, "outputs dim"]]
PointFunction = Callable[[Float[Array, "points dim"]], Float[Array, "points outputs"]]


class Moments(NamedTuple):
    """The mean and variance of each coordinate of σ(Kx) over K. None stands for "not known"."""

    mean: Float[Any, "points outputs"] | None
    variance: Float[Any, "points outputs"] | None


class OnSphere(NamedTuple):
    """Says that each row of an operator is a unit vector in the coordinates from `start` up to `stop`.

    The rows are `independent` and uniform, or else one row repeated, which has the law's `density`.
    """

    start: int
    stop: int
    independent: bool


class AbstractLaw(eqx.Module):
    """A law on operators of norm at most 1. With a bias, `dim` counts the constant last coordinate."""

    @abc.abstractmethod
    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        """One operator. It is called through `vmap`, with a fresh key for each neuron."""

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        return Moments(None, None)

    def leading(self, outputs: int) -> "AbstractLaw":
        """The law of the first rows: the same draws, cut short. Override it to skip the other rows."""
        return _Leading(self, outputs)

    def on_sphere(self) -> OnSphere | None:
        return None

    def used_columns(self) -> slice:
        """Outside these columns every operator is zero, so sweeps leave the rest out of their products."""
        sphere = self.on_sphere()
        return slice(None) if sphere is None else slice(sphere.start, sphere.stop)

    def density(self, w: Float[Array, "n k"]) -> Float[Array, " n"]:
        """For a law `on_sphere`, the density of its row against the uniform law."""
        return jnp.ones(len(w))

    def uniform_shape(self) -> tuple[int, int] | None:
        """What `from_uniform` takes: one group of numbers, or one for each of the independent rows."""
        return None

    def from_uniform(self, u: Float[Array, "groups numbers"]) -> Float[Array, "outputs dim"]:
        """An operator with this law when `u` is uniform on (0, 1). The smoother the map, the better."""
        raise NotImplementedError


class Law(AbstractLaw):
    """A law from JAX functions: `draw(key)` and, if known, the mean and variance of σ(Kx) for rows x."""

    draw_operator: Draw
    mean: PointFunction | None = None
    variance: PointFunction | None = None

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        return jnp.asarray(self.draw_operator(key), dtype=float)

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        return Moments(*(None if moment is None else moment(x) for moment in (self.mean, self.variance)))


class _Leading(AbstractLaw):
    law: AbstractLaw
    outputs: int = eqx.field(static=True)

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        return self.law.draw(key)[: self.outputs]

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        whole = self.law.moments(x, activation)
        return Moments(*(None if moment is None else moment[:, : self.outputs] for moment in whole))

    def on_sphere(self) -> OnSphere | None:
        return self.law.on_sphere()

    def used_columns(self) -> slice:
        return self.law.used_columns()

    def density(self, w: Float[Array, "n k"]) -> Float[Array, " n"]:
        return self.law.density(w)


_BLOCKING = re.compile(r"= (cholesky|eigh?|fft|geqrf|householder_product|lu|qr|svd|triangular_solve)\b")


def draw_each(law: AbstractLaw, keys: PRNGKeyArray) -> Float[Array, "keys outputs dim"]:
    """One operator for each key."""

    def draw(key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        return law.draw(key)

    # On a CPU, a batched factorisation waits for XLA's thread pool from inside it, and two at once can
    # deadlock. Single ones do not use the pool.
    if jax.default_backend() == "cpu" and _BLOCKING.search(str(jax.make_jaxpr(draw)(keys[0]))):
        return jax.lax.map(draw, keys)
    return jax.vmap(draw)(keys)


class Component(NamedTuple):
    """A signed mass times a law."""

    mass: float
    law: AbstractLaw

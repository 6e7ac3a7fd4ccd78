"""The target on which no single network is good at every input."""

import math

import equinox as eqx
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.activations import Activation, ActivationLike
from rates.targets.base import Target
from rates.targets.laws import AbstractLaw, Moments
from rates.targets.spherical import operator_shape


class OneCoordinate(AbstractLaw):
    """Every row reads the same coordinate, chosen uniformly."""

    outputs: int = eqx.field(static=True)
    dim: int = eqx.field(static=True)

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        return self._reading(jr.randint(key, (), 0, self.dim, jnp.int32))

    def uniform_shape(self) -> tuple[int, int]:
        return 1, 1

    def from_uniform(self, u: Float[Array, "1 1"]) -> Float[Array, "outputs dim"]:
        return self._reading(jnp.minimum(u[0, 0] * self.dim, self.dim - 1).astype(jnp.int32))

    def _reading(self, index: Int[Array, ""]) -> Float[Array, "outputs dim"]:
        return jnp.broadcast_to((jnp.arange(self.dim) == index).astype(float), (self.outputs, self.dim))

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        values = activation(x * 1.0)
        moments = values.mean(axis=1, keepdims=True), values.var(axis=1, keepdims=True)
        return Moments(*(jnp.broadcast_to(moment, (len(x), self.outputs)) for moment in moments))

    def leading(self, outputs: int) -> "OneCoordinate":
        return OneCoordinate(outputs, self.dim)


class Coordinates(Target):
    """f(x) = mean_i σ(x_i) in every output; ℓ^∞ → ℓ^∞. Its mass, 1, is its F₁ norm, as f(1, ..., 1) = 1."""

    def __init__(
        self, dim: int = 64, outputs: int = 1, *, activation: ActivationLike = "relu", bias: bool = False
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        law = OneCoordinate(*shape)
        super().__init__(law, domain=math.inf, activation=activation, bias=bias, minimal=True, shape=shape)

    @property
    def default_inputs(self) -> str:
        return "cube"

"""Targets whose operators have rows uniform on a sphere, so that f and its variance are elementary."""

import math
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation, ActivationLike
from rates.errors import InputError, whole_number
from rates.namespaces import namespace
from rates.randomness import normal_rows, unit_rows
from rates.targets.base import Target
from rates.targets.laws import AbstractLaw, Moments, OnSphere


def mean_abs_coordinate(dim: int) -> float:
    """E|u₁| for u uniform on the unit sphere of R^dim."""
    return math.exp(math.lgamma(dim / 2) - math.lgamma((dim + 1) / 2)) / math.sqrt(math.pi)


def uniform_row_moments(radius: Float[Array, "points outputs"], dim: int, activation: Activation) -> Moments:
    """The moments of σ(w·y) for w uniform on the unit sphere of R^dim and ‖y‖₂ = `radius`."""
    leak = activation.require_leak()
    mean = (1 - leak) * mean_abs_coordinate(dim) / 2
    return Moments(mean * radius, ((1 + leak**2) / (2 * dim) - mean**2) * radius**2)


def sphere_numbers(dim: int) -> int:
    """How many uniform numbers `sphere_from_uniform` takes for the unit sphere of R^dim."""
    return dim - 1 if dim in (2, 3) else dim


def sphere_from_uniform(u: Float[Any, "rows numbers"], dim: int) -> Float[Any, "rows dim"]:
    """Uniform unit vectors: from an angle, from an angle and a height, or from normal quantiles."""
    xp = namespace(u)
    if dim == 1:
        return xp.where(u < 0.5, -1.0, 1.0)
    if dim > 3:
        normals = ndtri(u)
        return normals / jnp.linalg.norm(normals, axis=1, keepdims=True)
    angle, height = 2 * math.pi * u[:, :1], 1 - 2 * u[:, 1:]
    circle = xp.hstack([xp.cos(angle), xp.sin(angle)])
    return circle if dim == 2 else xp.hstack([xp.sqrt(1 - height**2) * circle, height])


def _radius(x: Float[Array, "points dim"], outputs: int) -> Float[Array, "points outputs"]:
    squares = jnp.sum(x * x, axis=1, keepdims=True)
    # The inner `where` keeps the gradient finite at x = 0.
    radius = jnp.where(squares > 0, jnp.sqrt(jnp.where(squares > 0, squares, 1)), 0)
    return jnp.broadcast_to(radius, (len(x), outputs))


class UniformRows(AbstractLaw):
    """Independent rows, uniform on the unit sphere of the coordinates from `start` up to `stop`."""

    outputs: int = eqx.field(static=True)
    dim: int = eqx.field(static=True)
    start: int = eqx.field(static=True)
    stop: int = eqx.field(static=True)

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        return self._placed(unit_rows(key, self.outputs, self.stop - self.start))

    def _placed(self, rows: Float[Array, "outputs k"]) -> Float[Array, "outputs dim"]:
        return jnp.pad(rows, ((0, 0), (self.start, self.dim - self.stop)))

    def on_sphere(self) -> OnSphere:
        return OnSphere(self.start, self.stop, independent=True)

    def uniform_shape(self) -> tuple[int, int]:
        return self.outputs, sphere_numbers(self.stop - self.start)

    def from_uniform(self, u: Float[Array, "outputs numbers"]) -> Float[Array, "outputs dim"]:
        return self._placed(sphere_from_uniform(u, self.stop - self.start))

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        radius = _radius(x[:, self.start : self.stop], self.outputs)
        return uniform_row_moments(radius, self.stop - self.start, activation)

    def leading(self, outputs: int) -> "UniformRows":
        return UniformRows(outputs, self.dim, self.start, self.stop)


class OrthonormalRows(AbstractLaw):
    """The first rows of a Haar-distributed orthogonal matrix."""

    outputs: int = eqx.field(static=True)
    dim: int = eqx.field(static=True)

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        q, r = jnp.linalg.qr(normal_rows(key, self.outputs, self.dim).T)
        # Without these signs, the law would inherit the sign convention of the factorisation.
        return q.T * jnp.where(jnp.diagonal(r) < 0, -1.0, 1.0)[:, None]

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        return uniform_row_moments(_radius(x, self.outputs), self.dim, activation)

    def leading(self, outputs: int) -> "OrthonormalRows":
        return OrthonormalRows(outputs, self.dim)


def operator_shape(dim: int, outputs: int, bias: bool) -> tuple[int, int]:
    return whole_number(outputs, "outputs"), whole_number(dim, "dim") + bool(bias)


def signed_masses(positive: float) -> tuple[float, float]:
    """The masses of the two signs, when the total is 1."""
    if not 0 <= positive <= 1:
        raise InputError(f"the positive share of the mass must be in [0, 1], not {positive}")
    return positive, positive - 1


class Sphere(Target):
    """Independent rows, uniform on the unit sphere; ℓ² → ℓ^∞. Its mass, 1, is its F₁ norm."""

    def __init__(
        self, dim: int = 64, outputs: int = 16, *, activation: ActivationLike = "relu", bias: bool = False
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        law = UniformRows(*shape, 0, shape[1])
        super().__init__(law, activation=activation, bias=bias, minimal=True, shape=shape)


class TwoSubspaces(Target):
    """A signed target, ℓ² → ℓ^∞. Its mass, 1, is its F₁ norm.

    The share `positive` has rows uniform on the sphere of the first half of the coordinates, with a plus
    sign. The rest has rows on the sphere of the other half, with a minus sign.
    """

    def __init__(
        self,
        dim: int = 64,
        outputs: int = 16,
        *,
        positive: float = 0.75,
        activation: ActivationLike = "relu",
        bias: bool = False,
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        if shape[1] < 2:
            raise InputError("two subspaces need two coordinates; set dim to at least 2")
        laws = UniformRows(*shape, 0, shape[1] // 2), UniformRows(*shape, shape[1] // 2, shape[1])
        parts = list(zip(signed_masses(positive), laws, strict=True))
        super().__init__(parts, activation=activation, bias=bias, minimal=True, shape=shape)


class Haar(Target):
    """Orthonormal rows with the Haar law; ℓ² → ℓ². It has the f of `Sphere`, and its mass is its F₁ norm."""

    def __init__(
        self, dim: int = 64, outputs: int = 16, *, activation: ActivationLike = "relu", bias: bool = False
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        if shape[0] > shape[1]:
            raise InputError(f"{outputs} orthonormal rows do not fit in dimension {shape[1]}; lower outputs")
        law = OrthonormalRows(*shape)
        super().__init__(law, codomain=2, activation=activation, bias=bias, minimal=True, shape=shape)

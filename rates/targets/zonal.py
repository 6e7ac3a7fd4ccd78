"""Signed targets with an even density h(w₁) on the sphere. docs/theory.md derives their moments."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation, ActivationLike
from rates.errors import InputError, lookup
from rates.randomness import unit_rows
from rates.spaces import lq_norm
from rates.targets.base import Target
from rates.targets.laws import AbstractLaw, Component, Moments, OnSphere
from rates.targets.spherical import mean_abs_coordinate, operator_shape, sphere_from_uniform, sphere_numbers

_CELLS = 1024


class Profile(NamedTuple):
    """h as a function of |w₁| and the dimension, and the one value of |w₁| at which it turns positive."""

    height: Callable[[Any, int], Any]
    root: Callable[[int], float]


PROFILES = {
    "degree-2": Profile(lambda t, dim: (dim * t * t - 1) / (dim - 1), lambda dim: dim**-0.5),
    "absolute": Profile(lambda t, dim: t - mean_abs_coordinate(dim), mean_abs_coordinate),
    "step": Profile(lambda t, dim: 2.0 * (t > dim**-0.5) - 1, lambda dim: dim**-0.5),
}


class ZonalRow(AbstractLaw):
    """One row w, repeated in every output, whose density on the sphere is the part of h that has one sign.

    `mass` is the signed integral of that part, and `axial_square` is E w₁². The tables give the distribution
    function of the latitude arcsin|w₁|, and E|w·x| for a unit x as a piecewise cubic in its angle from
    the first axis.
    """

    outputs: int = eqx.field(static=True)
    dim: int = eqx.field(static=True)
    profile: str = eqx.field(static=True)
    mass: Float[np.ndarray, ""]
    axial_square: Float[np.ndarray, ""]
    latitudes: Float[np.ndarray, " edges"]
    cumulative: Float[np.ndarray, " edges"]
    angles: Float[np.ndarray, " knots"]
    cubics: Float[np.ndarray, "4 knots-1"]

    def density(self, w: Float[Array, "n dim"]) -> Float[Array, " n"]:
        """The probability density at unit vectors, against the uniform law on the sphere."""
        return (PROFILES[self.profile].height(abs(w[:, 0]), self.dim) / self.mass).clip(min=0)

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        axial, across = jr.split(key)
        # Drawn in float32 whatever the dtype, so that both precisions give the same neurons.
        uniform = (jr.uniform(axial, (), jnp.float32, -1, 1) + 2**-23).astype(float)
        return self._operator(uniform, unit_rows(across, 1, self.dim - 1))

    def on_sphere(self) -> OnSphere:
        return OnSphere(0, self.dim, independent=False)

    def uniform_shape(self) -> tuple[int, int]:
        return 1, 1 + sphere_numbers(self.dim - 1)

    def from_uniform(self, u: Float[Array, "1 numbers"]) -> Float[Array, "outputs dim"]:
        return self._operator(2 * u[0, 0] - 1, sphere_from_uniform(u[:, 1:], self.dim - 1))

    def _operator(
        self, uniform: Float[Array, ""], across: Float[Array, "1 k"]
    ) -> Float[Array, "outputs dim"]:
        """From a number uniform on (−1, 1), and a unit vector in the other coordinates."""
        tables = (jnp.asarray(table, uniform.dtype) for table in (self.cumulative, self.latitudes))
        latitude = jnp.copysign(jnp.interp(jnp.abs(uniform), *tables), uniform)
        row = jnp.append(jnp.sin(latitude), jnp.cos(latitude) * across)
        return jnp.broadcast_to(row, (self.outputs, self.dim))

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        leak, x = activation.require_leak(), x * 1.0
        along, across, radius = jnp.abs(x[:, 0]), lq_norm(x[:, 1:], 2), lq_norm(x, 2)
        angle = jnp.arctan2(across, jnp.where(radius > 0, along, 1))
        angles, cubics = jnp.asarray(self.angles, x.dtype), jnp.asarray(self.cubics, x.dtype)
        cell = jnp.searchsorted(angles[1:-1], angle)
        mean = (1 - leak) / 2 * radius * jnp.polyval(cubics[:, cell], angle - angles[cell])
        axial = jnp.asarray(self.axial_square, x.dtype)
        square = axial * along**2 + (1 - axial) / (self.dim - 1) * across**2
        variance = (1 + leak**2) / 2 * square - mean**2
        return Moments(*(jnp.broadcast_to(m[:, None], (len(x), self.outputs)) for m in (mean, variance)))


def _gauss(low: Any, high: Any, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss–Legendre nodes and weights for each interval, along a new last axis."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.asarray(high - low)[..., None] / 2
    return np.asarray(low)[..., None] + half * (nodes + 1), half * weights


def _widest_latitude(dim: int) -> float:
    """The sphere has a share of about e^-50 of its area beyond this, so quadrature can stop there."""
    return min(math.pi / 2, 10 / math.sqrt(max(dim - 2, 1)))


def _planar_density(profile: Profile, dim: int, sign: int, latitudes: np.ndarray) -> np.ndarray:
    """E[r · h±(r sin α)] at each α in `latitudes`, where r is the length of w's projection on a plane."""
    if dim == 2:
        return np.maximum(sign * profile.height(np.sin(latitudes), dim), 0)
    # With r = sin β the integrand is smooth on each side of the root of h.
    widest, sines = _widest_latitude(dim), np.sin(latitudes)
    turn = np.arcsin(np.minimum(profile.root(dim) / sines, math.sin(widest)))
    beta, weights = _gauss(turn, widest, 40) if sign > 0 else _gauss(0, turn, 40)
    r = np.sin(beta)
    heights = sign * profile.height(r * sines[..., None], dim)
    return (dim - 2) * np.sum(weights * r * r * np.cos(beta) ** (dim - 3) * heights, axis=-1)


def _mean_abs_table(profile: Profile, dim: int, sign: int) -> tuple[np.ndarray, np.ndarray]:
    """∫|w·x| h±(w₁) dw as knots and cubics. Integrating over r first leaves a problem on the circle."""
    from scipy.interpolate import CubicHermiteSpline

    # The planar density has a fractional power just past the root, so the knots crowd there.
    root, steps = math.asin(profile.root(dim)), np.linspace(0, 1, _CELLS + 1)
    knots = np.concatenate([root * steps[:-1:2], root + (math.pi / 2 - root) * steps**2])
    nodes, weights = _gauss(knots[:-1], knots[1:], 4)
    masses = 2 / math.pi * weights * _planar_density(profile, dim, sign, nodes)
    below, sines = (np.append(0, (masses * wave(nodes)).sum(axis=1).cumsum()) for wave in (np.cos, np.sin))
    above = sines[-1] - sines
    values = np.sin(knots) * below + np.cos(knots) * above
    return knots, CubicHermiteSpline(knots, values, np.cos(knots) * below - np.sin(knots) * above).c


def _component(shape: tuple[int, int], name: str, sign: int) -> Component:
    profile, dim = lookup(PROFILES, name, "zonal density"), shape[1]
    root = math.asin(profile.root(dim))
    low, high = (root, _widest_latitude(dim)) if sign > 0 else (0.0, root)
    edges = np.linspace(low, high, 4 * _CELLS + 1)
    nodes, weights = _gauss(edges[:-1], edges[1:], 4)
    area = (dim - 1) * mean_abs_coordinate(dim) * weights * np.cos(nodes) ** (dim - 2)
    masses = area * profile.height(np.sin(nodes), dim)
    mass = np.array(masses.sum())
    axial_square = np.array((masses * np.sin(nodes) ** 2).sum() / mass)
    cumulative = np.append(0, masses.sum(axis=1).cumsum()) / mass
    angles, cubics = _mean_abs_table(profile, dim, sign)
    law = ZonalRow(*shape, name, mass, axial_square, edges, cumulative, angles, cubics / abs(mass))
    return Component(float(mass), law)


class Zonal(Target):
    """f(x) = ∫ σ(w·x) h(w₁) dw over the uniform law on the sphere; ℓ² → ℓ^∞, the same in every output.

    `density` names h(t): "degree-2" is (dim·t² − 1)/(dim − 1), "absolute" is |t| − E|t|, and "step" is the
    sign of |t| − 1/√dim. Each is even, so the mass ∫|h| is the F₁ norm.
    """

    def __init__(
        self,
        dim: int = 64,
        outputs: int = 1,
        *,
        density: str = "degree-2",
        activation: ActivationLike = "relu",
        bias: bool = False,
    ) -> None:
        shape = operator_shape(dim, outputs, bias)
        if shape[1] < 2:
            raise InputError("a zonal density needs at least a circle; set dim to at least 2")
        parts = [_component(shape, density, sign) for sign in (1, -1)]
        super().__init__(parts, activation=activation, bias=bias, minimal=True, shape=shape)

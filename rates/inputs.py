"""Probability measures on inputs. Each takes its dimension from the target that it is used with."""

import abc
import math
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from rates.errors import InputError, lookup, parameter_of
from rates.precision import computing_in
from rates.randomness import Purpose, key_for, normal_rows, unit_rows


class AbstractInputs(eqx.Module):
    @abc.abstractmethod
    def sample(self, key: PRNGKeyArray, points: int, dim: int) -> Float[Array, "points dim"]: ...

    def check_moment(self, p: float) -> None:
        """Refuse a p with m_p = ∞. No finite sample reveals that, so it is read off the parameters."""


class Sphere(AbstractInputs):
    """Uniform on the Euclidean unit sphere."""

    def sample(self, key: PRNGKeyArray, points: int, dim: int) -> Float[Array, "points dim"]:
        return unit_rows(key, points, dim)


class Gaussian(AbstractInputs):
    """Independent centred normals; the k-th has standard deviation k^-decay."""

    decay: float = 0.0

    def sample(self, key: PRNGKeyArray, points: int, dim: int) -> Float[Array, "points dim"]:
        return normal_rows(key, points, dim) * jnp.arange(1.0, dim + 1)[None] ** -self.decay


class Cube(AbstractInputs):
    """Uniform on [-1, 1]^dim."""

    def sample(self, key: PRNGKeyArray, points: int, dim: int) -> Float[Array, "points dim"]:
        return jr.uniform(key, (points, dim), minval=-1, maxval=1)


class StudentT(AbstractInputs):
    """The rotation-invariant Student-t law, which has the moments of order p < `degrees`."""

    degrees: float = 10.0

    def __check_init__(self) -> None:
        if not 1 < self.degrees < math.inf:
            raise InputError(f"Student-t inputs need finite degrees of freedom above 1, not {self.degrees}")

    def sample(self, key: PRNGKeyArray, points: int, dim: int) -> Float[Array, "points dim"]:
        direction, scale = jr.split(key)
        chi_square = jr.chisquare(scale, self.degrees, (points, 1))
        return normal_rows(direction, points, dim) * jnp.sqrt(self.degrees / chi_square)

    def check_moment(self, p: float) -> None:
        if p >= self.degrees:
            raise InputError(
                f"Student-t inputs with {self.degrees:g} degrees of freedom have no moment of order {p:g}; "
                f"keep p below {self.degrees:g}, or give more degrees as in student-t:{2 * self.degrees:g}"
            )


InputsLike = Float[ArrayLike, "points dim"] | AbstractInputs | str

NAMED: dict[str, AbstractInputs] = {
    "sphere": Sphere(),
    "gaussian": Gaussian(),
    "decaying": Gaussian(decay=1.0),
    "cube": Cube(),
    "student-t": StudentT(),
}


def named(name: str) -> AbstractInputs:
    """A measure from its name; "student-t:5" and "decaying:2" set the parameter."""
    for prefix, measure in {"student-t:": StudentT, "decaying:": Gaussian}.items():
        if (parameter := parameter_of(name, prefix)) is not None:
            return measure(parameter)
    return lookup(NAMED, name, "input measure")


def as_inputs(source: InputsLike) -> AbstractInputs | Float[ArrayLike, "points dim"]:
    return named(source) if isinstance(source, str) else source


def points_from(source: InputsLike, count: int, dim: int, seed: int, purpose: Purpose) -> Any:
    """`count` draws from a measure, in float64. An array stays as it is."""
    if not isinstance(measure := as_inputs(source), AbstractInputs):
        return measure
    with computing_in("float64"):
        return np.asarray(eqx.filter_jit(measure.sample)(key_for(seed, purpose), count, dim))

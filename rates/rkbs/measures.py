"""Probability measures π on the weights of a neuron, and the quadrature rules that stand in for them."""

import abc
import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float
from scipy.special import ndtri

from rates.errors import InputError, finite_array, whole_number
from rates.samplers.points import on_circle, rotations

_GAUSS_ORDER = 4


class Rule(NamedTuple):
    nodes: Float[np.ndarray, "nodes dim"]
    weights: Float[np.ndarray, " nodes"]


def equally(nodes: Float[np.ndarray, "nodes dim"]) -> Rule:
    return Rule(nodes, np.full(len(nodes), 1 / max(1, len(nodes))))


class AbstractMeasure(eqx.Module):
    """A law of weights, multiplied by `scale` and placed on the input's `coordinates` (all by default).

    In a space with a bias, the weights have one more entry, the last.
    """

    scale: float = 1.0
    coordinates: Sequence[int] | None = None

    def __init__(self, scale: float = 1.0, coordinates: Sequence[int] | None = None) -> None:
        if not (isinstance(scale, Real) and 0 < scale < math.inf):
            raise InputError(f"the scale of a measure must be a positive number, not {scale!r}")
        self.scale = float(scale)
        chosen = (
            None if coordinates is None else tuple(whole_number(c, "a coordinate", 0) for c in coordinates)
        )
        if chosen is not None and len(set(chosen)) < max(1, len(chosen)):
            raise InputError("list at least one coordinate, and each only once")
        self.coordinates = chosen

    @abc.abstractmethod
    def rule(self, dim: int, count: int, rng: np.random.Generator) -> Rule:
        """An unbiased random rule of about `count` nodes, before scaling."""

    def is_finite(self, dim: int) -> bool:
        """Whether `rule` is the measure itself."""
        return False


class Uniform(AbstractMeasure):
    """Uniform on the sphere of radius `scale`; with `coordinates`, on a subsphere."""

    def is_finite(self, dim: int) -> bool:
        return dim == 1

    def rule(self, dim: int, count: int, rng: np.random.Generator) -> Rule:
        if dim == 1:
            return equally(np.array([[1.0], [-1.0]]))
        if dim == 2:
            return equally(on_circle((np.arange(count) + rng.random()) * (2 * math.pi / count)))
        half = _fibonacci(count // 2, rng) if dim == 3 else _sobol_normals(dim, count // 2, rng)
        half /= np.linalg.norm(half, axis=1, keepdims=True)
        # With w and −w, the linear half of a ReLU is integrated without error.
        return equally(np.vstack([half, -half]))


class Normal(AbstractMeasure):
    """Independent centred normals with standard deviation `scale`."""

    def rule(self, dim: int, count: int, rng: np.random.Generator) -> Rule:
        return equally(_sobol_normals(dim, count, rng))


class Discrete(AbstractMeasure):
    """Finitely many atoms, equally likely unless `probabilities` are given. One row is a Dirac measure."""

    nodes: Float[np.ndarray, "atoms dim"] = eqx.field(kw_only=True)
    probabilities: Float[np.ndarray, " atoms"] = eqx.field(kw_only=True)

    def __init__(
        self,
        nodes: Float[ArrayLike, "atoms dim"],
        probabilities: Float[ArrayLike, " atoms"] | None = None,
        *,
        scale: float = 1.0,
        coordinates: Sequence[int] | None = None,
    ) -> None:
        super().__init__(scale, coordinates)
        nodes = finite_array(nodes, "the array of atoms", "atoms", "dim")
        chances = equally(nodes).weights if probabilities is None else probabilities
        chances = finite_array(chances, "the list of probabilities", "atoms")
        if len(chances) != len(nodes) or chances.min() < 0 or abs(chances.sum() - 1) > 1e-6:
            raise InputError(
                f"give {len(nodes)} probabilities, one for each atom, none negative and of sum 1"
            )
        self.nodes, self.probabilities = nodes[chances > 0], chances[chances > 0] / chances.sum()

    def is_finite(self, dim: int) -> bool:
        return True

    def rule(self, dim: int, count: int, rng: np.random.Generator) -> Rule:
        return Rule(_checked_nodes(self.nodes, dim), self.probabilities)


class Sampled(AbstractMeasure):
    """Any law: `draw(rng, count, dim)` returns `count` rows of weights, given a NumPy generator."""

    draw: Callable[[np.random.Generator, int, int], Float[ArrayLike, "count dim"]] = eqx.field(kw_only=True)

    def __init__(
        self, draw: Callable, *, scale: float = 1.0, coordinates: Sequence[int] | None = None
    ) -> None:
        super().__init__(scale, coordinates)
        self.draw = draw

    def rule(self, dim: int, count: int, rng: np.random.Generator) -> Rule:
        return equally(_checked_nodes(self.draw(rng, count, dim), dim))


def _checked_nodes(nodes: ArrayLike, dim: int) -> Float[np.ndarray, "nodes dim"]:
    nodes = finite_array(nodes, "the measure's array of weights", "nodes", "dim")
    if nodes.shape[1] != dim:
        raise InputError(
            f"the measure's weights have {nodes.shape[1]} entries; give them {dim}, "
            "one for each input coordinate and one for the bias if there is one"
        )
    return nodes


def kinks(x: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, " kinks"]:
    """The angles, in [0, 2π), of the w with w·x_i = 0."""
    angles = np.arctan2(x[:, 1], x[:, 0])
    return np.concatenate([angles + math.pi / 2, angles - math.pi / 2]) % (2 * math.pi)


def between_kinks(x: Float[np.ndarray, "points 2"], count: int, rng: np.random.Generator) -> Rule:
    """Gauss–Legendre on arcs of the circle that hold no kink, so every feature is smooth on each."""
    extra = max(8, count // _GAUSS_ORDER - 2 * len(x))
    cuts = np.unique([*kinks(x), *(np.arange(extra) + rng.random()) * (2 * math.pi / extra)])
    lengths = np.diff(cuts, append=cuts[0] + 2 * math.pi)[:, None]
    offsets, weights = np.polynomial.legendre.leggauss(_GAUSS_ORDER)
    angles, weights = cuts[:, None] + lengths * (offsets + 1) / 2, lengths * weights / (4 * math.pi)
    return Rule(on_circle(angles[weights > 0]), weights[weights > 0])


def _fibonacci(count: int, rng: np.random.Generator) -> Float[np.ndarray, "count 3"]:
    """A lattice on a random half of the sphere."""
    heights, angles = (np.arange(count) + 0.5) / count, np.arange(count) * math.pi * (3 - math.sqrt(5))
    points = np.column_stack([on_circle(angles) * np.sqrt(1 - heights**2)[:, None], heights])
    return points @ rotations(rng, 1, 3)[0].T


def _sobol_normals(dim: int, count: int, rng: np.random.Generator) -> Float[np.ndarray, "count dim"]:
    from scipy.stats import qmc

    # In many dimensions, scrambling costs more than the even spacing gains.
    if dim > 64:
        return rng.normal(size=(count, dim))
    cube = qmc.Sobol(dim, rng=rng).random_base2(math.ceil(math.log2(count)))[:count]
    return ndtri(cube + 2.0**-31)

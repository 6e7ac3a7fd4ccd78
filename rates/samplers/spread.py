"""Unbiased samplers that spread their neurons evenly, and never look at inputs."""

import abc
from collections.abc import Iterator, Sequence

import jax
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.blocks import in_float64
from rates.errors import require_memory
from rates.randomness import host_generator
from rates.samplers import points
from rates.samplers.base import FittingInputs
from rates.samplers.plan import too_narrow
from rates.samplers.pool import DRAWS_PER_NEURON, Pool, is_finite, pool_of
from rates.samplers.series import AbstractSeries
from rates.targets.base import AbstractTarget
from rates.targets.laws import AbstractLaw, Component, OnSphere
from rates.targets.networks import AbstractNetwork, network_like
from rates.targets.spherical import sphere_from_uniform, sphere_numbers
from rates.targets.tables import Dense, concatenated

Generator = np.random.Generator
# Blocks of one size let every width share its compiled code.
_BLOCK = 256


class AbstractSpread(AbstractSeries):
    """Puts well-spread points through the best that a target offers.

    That is a density on a circle or on S², else a map from uniform numbers, else a line on which similar
    atoms lie side by side. A law that only draws is first replaced by a wider sample.
    """

    @abc.abstractmethod
    def in_cube(self, generator: Generator, n: int, groups: int, k: int) -> Float[np.ndarray, "n groups k"]:
        """Points of which a random one is uniform."""

    @abc.abstractmethod
    def for_sphere(self, generator: Generator, n: int, k: int) -> Float[np.ndarray, "n k"]:
        """Points of the cube to map to a sphere. They need not be random, since they are then rotated."""

    @abc.abstractmethod
    def on_line(self, generator: Generator, n: int) -> Float[np.ndarray, " n"]:
        """Points of which a random one is uniform."""

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        line = _in_line(pool_of(key, target, 0)) if is_finite(target) else None
        parts = None if line else _parts(target.components())
        for n in widths:
            own = jr.fold_in(key, n)
            generator = host_generator(own)
            if parts:
                yield network_like(target, *self._through_offers(generator, target, parts, n))
                continue
            pool, order = line or _in_line(pool_of(own, target, DRAWS_PER_NEURON * n))
            yield network_like(target, *pool.thinned(np.abs(pool.weights), self.on_line(generator, n), order))

    def _through_offers(
        self, generator: Generator, target: AbstractTarget, parts: list[list[Component]], n: int
    ) -> Pool:
        shape = target.outputs, target.dim + target.bias
        require_memory(48 * n * shape[0] * shape[1], f"a network of {n:,} neurons", "use narrower networks")
        counts = _shared_out(np.array([sum(abs(mass) for mass, _ in part) for part in parts]), n)
        pools = [
            self._on_sphere(generator, part, sphere, count, shape)
            if (sphere := small_sphere(part[0].law))
            else self._from_cube(generator, part[0], count)
            for part, count in zip(parts, counts.tolist(), strict=True)
        ]
        return Pool(concatenated([pool.atoms for pool in pools]), np.hstack([pool.weights for pool in pools]))

    def _on_sphere(
        self, generator: Generator, part: list[Component], sphere: OnSphere, n: int, shape: tuple[int, int]
    ) -> Pool:
        """One set of points for both signs: a set for each would have an edge, which costs the fast rate."""
        dim = sphere.stop - sphere.start
        u = self.for_sphere(generator, n, sphere_numbers(dim))
        turns = points.rotations(generator, shape[0] if sphere.independent else 1, dim)
        rows = (sphere_from_uniform(u, dim) @ turns.mT).swapaxes(0, 1)
        operators = np.zeros((n, *shape))
        operators[:, :, sphere.start : sphere.stop] = rows
        weights = np.zeros(n)
        for mass, law in part:
            weights += (
                mass / n * (1 if sphere.independent else in_float64(_density, rows[:, 0], law, size=_BLOCK))
            )
        return Pool(Dense(operators), weights)

    def _from_cube(self, generator: Generator, component: Component, n: int) -> Pool:
        u = self.in_cube(generator, n, *component.law.uniform_shape())  # type: ignore[misc]
        size = max(1, min(_BLOCK, 2**18 // u[0].size))
        return Pool(Dense(in_float64(_mapped, u, component.law, size=size)), np.full(n, component.mass / n))


def _density(w: Float[Array, "n k"], law: AbstractLaw) -> Float[Array, " n"]:
    return law.density(w)


def _mapped(u: Float[Array, "n groups k"], law: AbstractLaw) -> Float[Array, "n outputs dim"]:
    return jax.vmap(law.from_uniform)(u)


def small_sphere(law: AbstractLaw) -> OnSphere | None:
    sphere = law.on_sphere()
    return sphere if sphere and sphere.stop - sphere.start <= 3 else None


def _parts(components: Sequence[Component]) -> list[list[Component]] | None:
    """The components, with those on one small sphere together. None if a law offers nothing to go on."""
    parts: dict[OnSphere | int, list[Component]] = {}
    for c, component in enumerate(components):
        sphere = small_sphere(component.law)
        if not sphere and not component.law.uniform_shape():
            return None
        parts.setdefault(sphere or c, []).append(component)
    return list(parts.values())


def _shared_out(masses: Float[np.ndarray, " parts"], n: int) -> Int[np.ndarray, " parts"]:
    """Counts in proportion to the masses, by largest remainders, and at least one each."""
    if n < len(masses):
        raise too_narrow(len(masses))
    shares = n * masses / masses.sum()
    counts = np.maximum(np.floor(shares).astype(int), 1)
    while counts.sum() > n:
        counts[counts.argmax()] -= 1
    counts[np.argsort(counts - shares, kind="stable")[: n - counts.sum()]] += 1
    return counts


def _in_line(pool: Pool) -> tuple[Pool, Int[np.ndarray, " atoms"]]:
    """The pool, and its atoms in the order of a k-d tree's leaves, one sign after the other."""
    from scipy.spatial import KDTree

    entries = np.hstack([leaf.reshape(len(pool.weights), -1) for leaf in jax.tree.leaves(pool.atoms)])
    order = KDTree(entries, leafsize=1).indices
    return pool, order[np.argsort(pool.weights[order] < 0, kind="stable")]


class Stratified(AbstractSpread):
    """One random neuron in each of n cells of equal measure. Its rate is n^(-1/2-1/d) on the sphere S^d."""

    @property
    def name(self) -> str:
        return "stratified"

    def in_cube(self, generator: Generator, n: int, groups: int, k: int) -> np.ndarray:
        return points.cells(generator, n, groups, k)

    def for_sphere(self, generator: Generator, n: int, k: int) -> np.ndarray:
        return points.cells(generator, n, 1, k)[:, 0]

    def on_line(self, generator: Generator, n: int) -> np.ndarray:
        return (np.arange(n) + generator.random(n)) / n


class QMC(AbstractSpread):
    """A randomly rotated lattice on the circle and on S², and scrambled Sobol points elsewhere.

    The lattices reach the optimal rate n^(-1/2-3/(2d)) for a smooth density. On the circle, odd widths are
    four times better than even ones, so keep to one parity in a fit.
    """

    @property
    def name(self) -> str:
        return "qmc"

    def in_cube(self, generator: Generator, n: int, groups: int, k: int) -> np.ndarray:
        return points.sobol(generator, n, groups, k)

    def for_sphere(self, generator: Generator, n: int, k: int) -> np.ndarray:
        return points.lattice(n, k)

    def on_line(self, generator: Generator, n: int) -> np.ndarray:
        return points.shifted(generator, n)

"""Oracles for the spaces with p = 1, in the form that column generation takes."""

from collections.abc import Sequence

import numpy as np

from rates.activations import Activation, activate
from rates.blocks import row_blocks
from rates.rkbs.constraints import Matrix, Vector
from rates.rkbs.features import superpose
from rates.rkbs.grids import Grid
from rates.rkbs.measures import Uniform
from rates.solvers.oracles import Candidates, Circle, OnSphere, Oracle
from rates.solvers.rows import unit

_CLIMB = np.geomspace(0.2, 2e-5, 40)
_MOST_FOR_GREAT_CIRCLES = 1000
_UNLIMITED = 2**20


class OnSupport(Oracle):
    """The best nodes of a fresh rule, improved by ascent if the support is a sphere.

    It works in float64, since the certificate of an interpolant is a small sum of large terms.
    """

    def __init__(self, grid: Grid, rng: np.random.Generator, most: int) -> None:
        self.most = most
        self.grid, self.rng, self.dim, self.exact = grid, rng, grid.seen.shape[1], grid.is_finite
        self.spherical = isinstance(grid.space.measure, Uniform) and not self.exact

    def features(self, neurons: Matrix) -> Matrix:
        return activate(self.grid.space.activation, neurons @ self.grid.seen.T).T

    def search(self, dual: Matrix, current: Matrix, signed: bool = False) -> Candidates:
        v, count = dual[:, 0] / len(dual), min(64 + len(current) // 2, self.most)
        net = self.grid.with_nodes(max(1024, 4 * count), self.rng)
        neurons = net.nodes[np.argsort(-np.abs(net.certificate(v)))[:count]]
        if not self.spherical:
            return Candidates(neurons, self.grid.with_atoms(neurons).certificate(v)[:, None])
        starts = np.vstack([neurons, self.rng.permutation(current)[: 2 * count]])
        neurons = np.vstack([self._climb(starts[block], v) for block in row_blocks(len(starts), len(v))])
        return _distinct(neurons, self.grid.with_atoms(neurons).certificate(v), 2 * count)

    def _climb(self, w: Matrix, v: Vector) -> Matrix:
        """Steps of falling length along an averaged gradient, which can follow a ridge of kinks."""
        activation, x = self.grid.space.activation, self.grid.seen
        best, heights, heading = w.copy(), np.zeros(len(w)), np.zeros_like(w)
        for length in _CLIMB:
            inner = w @ x.T
            values = activate(activation, inner.copy())
            ζ = values @ v
            higher = np.abs(ζ) > heights
            best[higher], heights[higher] = w[higher], np.abs(ζ[higher])
            slopes = (activate(activation, inner + 1e-7) - values) @ (v[:, None] * x) * np.sign(ζ)[:, None]
            heading = 0.5 * heading + unit(slopes - w * np.sum(w * slopes, axis=1, keepdims=True))
            w = unit(w + length * unit(heading))
        return best


class GreatCircles(OnSphere):
    """The exact search on the sphere of R³, for a ReLU or leaky ReLU and one output.

    The kinks are great circles, and between them ζ(w) = g·w. So |ζ| peaks at a crossing, or where an arc or a
    cell holds the direction of ±g. A peak inside a cell lies over its nearest arc, so arcs lead to all three.
    """

    exact = True

    def __init__(self, x: Matrix, activation: Activation, most: int = _UNLIMITED) -> None:
        super().__init__(x, activation)
        self.most = most

    def search(self, dual: Matrix, current: Matrix, signed: bool = False) -> Candidates:
        v, leak, live = dual[:, 0] / len(dual), self.activation.require_leak(), self.x.any(axis=1)
        # The axes are kinks of nothing. They cut every circle into arcs shorter than half a turn.
        normals = np.vstack([unit(self.x[live]), np.eye(3)])
        gains = np.vstack([(1 - leak) * (v[:, None] * self.x)[live], np.zeros((3, 3))])
        pieces = row_blocks(len(normals), 2 * len(normals), 2**16)
        neurons = np.vstack([_peaks(normals[piece], normals, gains, leak * v @ self.x) for piece in pieces])
        scores = superpose(self.activation, neurons, self.x, v)
        return _distinct(neurons, scores, min(64 + 2 * len(current), 2 * self.most))


def _peaks(poles: Matrix, normals: Matrix, gains: Matrix, linear: Vector) -> Matrix:
    """Along the circles around `poles`. Crossing to the positive side of a normal adds its gain to g."""
    east = unit(np.cross(poles, np.eye(3)[np.abs(poles).argmin(axis=1)]))
    north = np.cross(poles, east)
    a, b, above = east @ normals.T, north @ normals.T, poles @ normals.T > 0
    crosses = np.hypot(a, b) > 1e-14
    on, off = np.arctan2(-a, b), np.arctan2(a, -b)
    order = np.argsort(angles := np.hstack([on, off]), axis=1)
    starts = np.take_along_axis(angles, order, axis=1)
    changes = np.vstack([gains, -gains])[order] * np.take_along_axis(np.tile(crosses, 2), order, 1)[..., None]
    g = np.cumsum(changes, axis=1) + ((crosses & (off < on)) @ gains + linear)[:, None]
    ge, gn = np.einsum("cad,cd->ca", g, east), np.einsum("cad,cd->ca", g, north)

    def at(circles: np.ndarray, angle: Vector) -> Matrix:
        return np.cos(angle)[:, None] * east[circles] + np.sin(angle)[:, None] * north[circles]

    heights = np.abs(ge * np.cos(starts) + gn * np.sin(starts))
    tops = (heights >= np.roll(heights, 1, axis=1)) & (heights >= np.roll(heights, -1, axis=1))
    tops &= heights >= 0.8 * heights.max()
    found = [at(np.nonzero(tops)[0], starts[tops])]
    lengths = np.diff(starts, append=starts[:, :1] + 2 * np.pi)
    for sign in (1, -1):
        aims = np.arctan2(sign * gn, sign * ge)
        circles, arcs = np.nonzero((aims - starts) % (2 * np.pi) <= lengths)
        found.append(at(circles, aims[circles, arcs]))
        for side in (above, ~above):
            found.append(unit(sign * (g[circles, arcs] + ((side & ~crosses) @ gains)[circles])))
    neurons = np.vstack(found)
    return neurons[neurons.any(axis=1)]


def _distinct(neurons: Matrix, scores: Vector, most: int) -> Candidates:
    """The best unit neurons, without those that all but repeat a better one."""
    order = np.argsort(-np.abs(scores))[: 4 * most]
    neurons, scores = neurons[order], scores[order]
    fresh = ~np.tril(neurons @ neurons.T > 1 - 1e-7, -1).any(axis=1)
    return Candidates(neurons[fresh][:most], scores[fresh][:most, None])


def oracle_for(grid: Grid, rng: np.random.Generator, most: int = _UNLIMITED) -> Oracle:
    """A search proposes up to about `most` neurons."""
    activation, (points, dim) = grid.space.activation, grid.seen.shape
    if isinstance(grid.space.measure, Uniform) and activation.leak is not None:
        if dim == 2:
            return Circle(grid.seen, activation)
        if dim == 3 and points <= _MOST_FOR_GREAT_CIRCLES:
            return GreatCircles(grid.seen, activation, most)
    return OnSupport(grid, rng, most)


class Union(Oracle):
    """The neurons of several oracles. A neuron is its oracle's index, then its own entries, then zeros."""

    def __init__(self, oracles: Sequence[Oracle], points: int) -> None:
        self.oracles, self.points = oracles, points
        self.dim = 1 + max(oracle.dim for oracle in oracles)
        self.exact = all(oracle.exact for oracle in oracles)

    def own(self, neurons: Matrix, index: int) -> Matrix:
        return neurons[neurons[:, 0] == index, 1 : 1 + self.oracles[index].dim]

    def features(self, neurons: Matrix) -> Matrix:
        columns = np.empty((self.points, len(neurons)))
        for index, oracle in enumerate(self.oracles):
            columns[:, neurons[:, 0] == index] = oracle.features(self.own(neurons, index))
        return columns

    def search(self, dual: Matrix, current: Matrix, signed: bool = False) -> Candidates:
        found = [oracle.search(dual, self.own(current, k)) for k, oracle in enumerate(self.oracles)]
        neurons = [
            np.column_stack(
                [np.full(len(rows), k), rows, np.zeros((len(rows), self.dim - 1 - rows.shape[1]))]
            )
            for k, (rows, _) in enumerate(found)
        ]
        return Candidates(np.vstack(neurons), np.vstack([scores for _, scores in found]))

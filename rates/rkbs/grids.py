"""One space on given points, made finite: by its exact kernel, a quadrature rule, or a set of atoms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rates.activations import NAMED, activate
from rates.blocks import row_blocks
from rates.rkbs.constraints import AbstractNorm, Features, Gram, Matrix, Vector
from rates.rkbs.features import conjugate, lq, superpose
from rates.rkbs.functions import Kernels, Neurons, Part
from rates.rkbs.measures import Discrete, Rule, Uniform, between_kinks, equally, kinks
from rates.rkbs.spaces import Lp
from rates.samplers.points import on_circle


@dataclass(frozen=True, eq=False)
class Grid:
    """`rule` is None for an exact kernel. At p = 1 its nodes are atoms, and its weights mean nothing."""

    space: Lp
    x: Matrix
    rule: Rule | None = None
    #: The size that was asked of the rule.
    count: int = 0

    @cached_property
    def seen(self) -> Matrix:
        return self.space.seen(self.x)

    @property
    def is_finite(self) -> bool:
        return self.space.measure.is_finite(self.seen.shape[1])

    @property
    def is_quadrature(self) -> bool:
        return self.rule is not None and self.space.p > 1 and not self.is_finite

    @property
    def needs_search(self) -> bool:
        """Whether better atoms may lie outside the rule."""
        return self.space.p == 1 and not self.is_finite

    @property
    def has_kernel(self) -> bool:
        return not self.is_finite and self.space.closed_form(self.x) is not None

    @property
    def on_circle(self) -> bool:
        return isinstance(self.space.measure, Uniform) and self.seen.shape[1] == 2

    def with_nodes(self, count: int, rng: np.random.Generator) -> "Grid":
        activation, points = self.space.activation, len(self.x)
        # A user's function is taken to bend at 0, as most do.
        kinked = activation.leak is not None or activation.name not in NAMED
        if not (self.on_circle and kinked and count >= 8 * points):
            return replace(self, rule=self.space.measure.rule(self.seen.shape[1], count, rng), count=count)
        if self.space.p > 1:
            return replace(self, rule=between_kinks(self.seen, count, rng), count=count)
        return self.with_atoms(on_circle(np.union1d(kinks(self.seen), np.arange(64) * math.pi / 32)))

    def with_atoms(self, atoms: Matrix) -> "Grid":
        return replace(self, rule=equally(atoms))

    @property
    def nodes(self) -> Matrix:
        assert self.rule is not None
        return self.rule.nodes

    @cached_property
    def folds(self) -> Vector:
        """π^(1/q) at each node. Features times these turn L^p(π) into plain ℓ^p."""
        return np.ones(1) if self.rule is None else self.rule.weights ** (1 / conjugate(self.space.p))

    def sizes(self) -> Vector:
        """How large a feature can be at each point, whatever cancels: the scale for round-off."""
        measure = self.space.measure
        longest = np.linalg.norm(measure.nodes, axis=1).max() if isinstance(measure, Discrete) else 1.0
        reach = measure.scale * longest * np.hypot(np.hypot.reduce(self.x, axis=1), self.space.bias)
        return np.abs(activate(self.space.activation, np.outer(reach, np.linspace(-1, 1, 9)))).max(axis=1)

    def norm(self) -> AbstractNorm:
        if self.rule is None:
            return Gram(self.space.kernel(self.x))
        rows = np.empty((len(self.nodes), len(self.x)))
        for block in row_blocks(len(rows), len(self.x), 2**15):
            features = activate(self.space.activation, self.nodes[block] @ self.seen.T)
            np.multiply(features, self.folds[block, None], out=rows[block])
        return Features(rows, self.space.p)

    def certificate(self, v: Vector) -> Vector:
        """ζ(w) = Σ v_i σ(w·x_i) at the nodes."""
        return superpose(self.space.activation, self.nodes, self.seen, v)

    def dual(self, v: Vector) -> float:
        """The dual norm by this rule, without storing the features."""
        return lq(self.certificate(v) * self.folds, conjugate(self.space.p))

    def part(self, coefficients: Vector) -> Part:
        used = coefficients != 0
        if self.rule is None:
            return Kernels(self.space, self.x[used], coefficients[used])
        measure, dim = self.space.measure, self.x.shape[1]
        columns = [*(range(dim) if measure.coordinates is None else measure.coordinates), dim]
        neurons, weights = np.zeros((used.sum(), dim + 1)), (coefficients * self.folds)[used]
        neurons[:, columns[: self.seen.shape[1]]] = measure.scale * self.nodes[used]
        density = weights / self.rule.weights[used] if self.space.p > 1 else None
        return Neurons(self.space.activation, neurons[:, :-1], neurons[:, -1], weights, density)

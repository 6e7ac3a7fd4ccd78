"""The constraints of the dual program, each a bound ‖z[columns]‖ ≤ z[bound] or a box.

z holds the dual variables v, one for each point, and then the bounds. The multipliers of a constraint are
the function in its space: `Tangent.primal` reads it off a Newton step.
"""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rates.blocks import row_blocks
from rates.rkbs.features import conjugate, lq

Vector = Float[np.ndarray, " n"]
Matrix = Float[np.ndarray, "rows columns"]


def add_gram(total: Matrix, rows: Matrix, weights: Vector) -> None:
    """total += rowsᵀ diag(weights) rows, with no copy of all the rows."""
    for block in row_blocks(len(rows), rows.shape[1], max(2**18, min(2**23, total.size))):
        scaled = rows[block] * np.sqrt(weights[block, None])
        total += scaled.T @ scaled


class Tangent(NamedTuple):
    """Inequalities c(z) < 0, to second order at one z."""

    slack: Vector
    along: Callable[[Vector], Vector]
    """The change of c along a step."""
    pull: Callable[[Vector], Vector]
    """Σ_i multipliers_i ∇c_i."""
    stiffen: Callable[[Matrix, Vector], None]
    """Add Σ_i multipliers_i (∇²c_i + ∇c_i ∇c_iᵀ / slack_i) to a matrix."""
    primal: Callable[[Vector, Vector, Vector], Vector]
    """Coefficients, from the multipliers before and after a step, and the step."""


class AbstractNorm(abc.ABC):
    """A discretised space: its dual norm on v, and the function that some coefficients stand for."""

    rows: Matrix

    @property
    def count(self) -> int:
        return len(self.rows)

    def values(self, coefficients: Vector) -> Vector:
        return coefficients @ self.rows

    @abc.abstractmethod
    def dual(self, v: Vector) -> float: ...

    @abc.abstractmethod
    def size(self, coefficients: Vector) -> float: ...

    @abc.abstractmethod
    def tangent(self, z: Vector, columns: slice, bound: int, blur: float) -> Tangent:
        """`blur` rounds off the corners of a norm that has no second derivative."""


def _placed(z: Vector, columns: slice, values: Vector, bound: int, last: float) -> Vector:
    whole = np.zeros_like(z)
    whole[columns], whole[bound] = values, last
    return whole


def _cone(
    z: Vector,
    columns: slice,
    bound: int,
    norm: float,
    gradient: Vector,
    add_hessian: Callable[[Matrix, float], None],
    primal: Callable[[float, Vector], Vector],
    flattening: float = 0.0,
) -> Tangent:
    """c = (norm² − bound²)/2. The Hessian of norm²/2 is what `add_hessian` adds, less `flattening` · ggᵀ."""
    slack = (z[bound] - norm) * (abs(z[bound]) + norm) / 2
    normal = _placed(z, columns, gradient, bound, -z[bound])

    def stiffen(matrix: Matrix, multipliers: Vector) -> None:
        (θ,) = multipliers
        add_hessian(matrix[columns, columns], θ)
        matrix[bound, bound] -= θ
        inner = _placed(z, columns, gradient, bound, 0)
        left, right = np.column_stack([normal / slack, -flattening * inner]), θ * np.vstack([normal, inner])
        for block in row_blocks(len(z), len(z)):
            matrix[block] += left[block] @ right

    def coefficients(before: Vector, after: Vector, step: Vector) -> Vector:
        moved = before[0] * step[columns]
        return primal(after[0] - flattening * (gradient @ moved), moved)

    return Tangent(
        np.array([slack]), lambda step: normal[None] @ step, lambda θ: θ[0] * normal, stiffen, coefficients
    )


@dataclass(eq=False)
class Gram(AbstractNorm):
    """A Hilbert space by its kernel matrix. The coefficients are those of the kernel's rows."""

    rows: Matrix

    def dual(self, v: Vector) -> float:
        return float(np.sqrt(max(v @ self.rows @ v, 0)))

    def size(self, coefficients: Vector) -> float:
        return self.dual(coefficients)

    def tangent(self, z: Vector, columns: slice, bound: int, blur: float) -> Tangent:
        v = z[columns]
        gradient = self.rows @ v

        def add_hessian(total: Matrix, θ: float) -> None:
            for block in row_blocks(len(v), len(v)):
                total[block] += θ * self.rows[block]

        norm = np.sqrt(max(v @ gradient, 0))
        return _cone(z, columns, bound, norm, gradient, add_hessian, lambda θ, moved: θ * v + moved)


@dataclass(eq=False)
class Features(AbstractNorm):
    """The image of ℓ^p under a matrix with one feature in each row."""

    rows: Matrix
    p: float

    def dual(self, v: Vector) -> float:
        return lq(self.rows @ v, conjugate(self.p))

    def size(self, coefficients: Vector) -> float:
        return lq(coefficients, self.p)

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.rows.T @ self.rows)

    def tangent(self, z: Vector, columns: slice, bound: int, blur: float) -> Tangent:
        if self.p == 1:
            return self._flat_tangent(z, columns, bound)
        if self.p == 2:
            tangent = self.gram.tangent(z, columns, bound, blur)
            return tangent._replace(primal=lambda *step: self.rows @ tangent.primal(*step))
        q, ζ = conjugate(self.p), self.rows @ z[columns]
        # For q < 2, |ζ|^q is infinitely curved at 0.
        rounded = np.hypot(ζ, (blur if q < 2 else 1e-12 * blur) / len(ζ) ** (1 / q))
        norm = lq(rounded, q)
        powers = (rounded / norm) ** (q - 2)
        density, curvatures = powers * ζ, powers * (1 + (q - 2) * (ζ / rounded) ** 2)
        if q > 2:
            # For large q only a few features bend the norm, too few to hold a step in every direction.
            curvatures += 0.1 * blur / z[bound] * len(ζ) ** (2 / q - 1)
        return _cone(
            z,
            columns,
            bound,
            norm,
            density @ self.rows,
            lambda total, θ: add_gram(total, self.rows, θ * curvatures),
            lambda θ, moved: θ * density + curvatures * (self.rows @ moved),
            flattening=(q - 2) / norm**2,
        )

    def _flat_tangent(self, z: Vector, columns: slice, bound: int) -> Tangent:
        """|row·v| ≤ bound, as two linear inequalities for each row."""

        def along(step: Vector) -> Vector:
            ζ = self.rows @ step[columns]
            return np.concatenate([ζ, -ζ]) - step[bound]

        def signed(multipliers: Vector) -> Vector:
            return np.subtract(*multipliers.reshape(2, -1))

        def pull(multipliers: Vector) -> Vector:
            return _placed(z, columns, signed(multipliers) @ self.rows, bound, -multipliers.sum())

        def stiffen(matrix: Matrix, multipliers: Vector) -> None:
            weights = multipliers / slack
            add_gram(matrix[columns, columns], self.rows, weights.reshape(2, -1).sum(axis=0))
            mixed = signed(weights) @ self.rows
            matrix[columns, bound] -= mixed
            matrix[bound, columns] -= mixed
            matrix[bound, bound] += weights.sum()

        slack = -along(z)
        return Tangent(slack, along, pull, stiffen, lambda before, after, step: signed(after))


def box_tangent(z: Vector, low: Vector, high: Vector) -> Tangent:
    """low < v < high, where v is the start of z."""
    index = np.arange(len(low))
    slack = np.concatenate([high - z[index], z[index] - low])

    def pull(multipliers: Vector) -> Vector:
        return np.pad(np.subtract(*multipliers.reshape(2, -1)), (0, len(z) - len(low)))

    def stiffen(matrix: Matrix, multipliers: Vector) -> None:
        matrix[index, index] += (multipliers / slack).reshape(2, -1).sum(axis=0)

    return Tangent(
        slack, lambda step: np.concatenate([step[index], -step[index]]), pull, stiffen, lambda *_: np.zeros(0)
    )

"""Which data a discretised space can interpolate, and coordinates in which that is well conditioned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from jaxtyping import Int

from rates.blocks import row_blocks
from rates.rkbs.constraints import AbstractNorm, Features, Gram, Matrix, Vector, add_gram

# A point adds a dimension if its features are this far from the span of the others, relative to their size.
# A kernel matrix holds squares, so it resolves only the square root of what features do.
_KERNEL_RESOLUTION = 3e-7
_FEATURE_RESOLUTION = 1e-11
_MOST_FOR_QR = 2000


def pivoted_cholesky(matrix: Matrix, floor: float) -> tuple[Matrix, Int[np.ndarray, " points"]]:
    """L and an order with matrix[order][:, order] = L Lᵀ, up to pivots below `floor`. Overwrites `matrix`."""
    if matrix.diagonal().max() <= floor:
        return matrix[:, :0], np.arange(len(matrix))
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(matrix.T, tol=floor, lower=True, overwrite_a=True)
    for column in range(1, rank):
        factor[:column, column] = 0
    return factor[:, :rank], order - 1


def solve_lower(factor: Matrix, values: np.ndarray, transposed: bool = False) -> np.ndarray:
    """With the square top of a lower trapezoid."""
    if not (rank := factor.shape[1]):
        return values
    return scipy.linalg.solve_triangular(
        factor[:rank], values, lower=True, trans=int(transposed), check_finite=False
    )


@dataclass(eq=False)
class Span:
    """The values at the points, divided by `sizes` and put in `order`, fill the range of `factor`."""

    factor: Matrix
    order: Int[np.ndarray, " points"]
    sizes: Vector
    from_kernels: bool

    @property
    def rank(self) -> int:
        return self.factor.shape[1]

    @cached_property
    def pivots(self) -> Int[np.ndarray, " rank"]:
        """The points whose values decide the rest."""
        return self.order[: self.rank]

    @property
    def is_well_conditioned(self) -> bool:
        lengths = np.abs(self.factor.diagonal()) * self.sizes[self.pivots]
        return self.rank == len(self.order) and lengths.min() > 1e-3 * lengths.max()

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """From the values at the pivots, along the last axis."""
        return solve_lower(self.factor, (values / self.sizes[self.pivots]).T).T

    def unwhiten(self, v: Vector) -> Vector:
        """Dual variables for every point, from those of whitened values."""
        whole = np.zeros(len(self.order))
        whole[self.pivots] = solve_lower(self.factor, v, transposed=True)
        return whole / self.sizes

    def misfit(self, y: Vector) -> tuple[float, int]:
        """The largest relative error, and its row, that is left when the pivots are interpolated."""
        scaled = (y / self.sizes)[self.order]
        errors = np.abs(scaled - self.factor @ self.whiten(y[self.pivots]))[self.rank :]
        if not errors.any():
            return 0.0, 0
        return errors.max() / np.abs(scaled).max(), int(self.order[self.rank + errors.argmax()])

    def round_off(self, y: Vector, v: Vector) -> float:
        """An estimate of the relative error in the norm of y, from its certificate v of dual norm 1."""
        eps, white, length = (
            np.finfo(float).eps,
            self.whiten(y[self.pivots]),
            2 * np.linalg.norm(v * self.sizes),
        )
        noise = eps * length if self.from_kernels else eps
        left = self.misfit(y)[0] * np.abs(y / self.sizes).max()
        if left <= 0.5 * noise * np.linalg.norm(white):
            return float(noise * length)
        # If the last directions that were kept still matter, so do those that could not be resolved.
        resolution = _KERNEL_RESOLUTION if self.from_kernels else _FEATURE_RESOLUTION
        shares = white * ((v * self.sizes)[self.order] @ self.factor)
        last = np.abs(self.factor.diagonal()) < 300 * resolution
        return float(noise * length + abs(shares[last].sum() / shares.sum()))


def span_of(norms: Sequence[AbstractNorm], masses: Sequence[float], sizes: Vector) -> Span:
    """`masses` turn each leaf's sum over features into a mean; `sizes` bound the features at each point."""
    m = len(sizes)
    total = np.zeros((m, m))
    for norm, mass in zip(norms, masses, strict=True):
        if isinstance(norm, Gram):
            total += norm.rows
        elif isinstance(norm, Features) and norm.p == 2:
            total += norm.gram.rows / mass
        else:
            add_gram(total, norm.rows, np.full(len(norm.rows), 1 / mass))
    total /= sizes
    total /= sizes[:, None]
    factor, order = pivoted_cholesky(total, _KERNEL_RESOLUTION**2)
    features = [norm.rows for norm in norms if isinstance(norm, Features)]
    if len(features) < len(norms) or (factor.shape[1] < m and m > _MOST_FOR_QR):
        return Span(factor, order, sizes, True)
    if factor.shape[1] == m:
        return Span(factor, order, sizes, False)
    triangle = np.zeros((0, m))
    for rows, mass in zip(features, masses, strict=True):
        for block in row_blocks(len(rows), m, max(2**20, 4 * m * m)):
            stack = np.vstack([triangle, rows[block] / (sizes * np.sqrt(mass))])
            triangle = scipy.linalg.qr(stack, mode="r", overwrite_a=True)[0][:m]
    triangle, order = scipy.linalg.qr(triangle, mode="r", pivoting=True)
    return Span(triangle[: np.sum(np.abs(triangle.diagonal()) > _FEATURE_RESOLUTION)].T, order, sizes, False)

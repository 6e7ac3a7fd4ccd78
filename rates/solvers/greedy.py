"""Orthogonal greedy selection of features for a vector-valued least-squares fit.

It needs only the inner products of the features with each other and with the target, so its cost does not
depend on the number of inputs. It is NumPy in float64: the shapes change at every step, and nothing compiles.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import solve_triangular

# A feature with less than this share of its square outside the span of the chosen ones is round-off.
_DEPENDENT = 1e-13
_LONGEST_SHORTLIST = 64


class Selection(NamedTuple):
    """The features in the order chosen. Each prefix is the selection of that width.

    `factor` is the Cholesky factor of their Gram matrix, and `coordinates` are the target's in the
    orthonormal basis that it defines: row k lowers the squared error by its squared norm.
    """

    order: Int[np.ndarray, " chosen"]
    factor: Float[np.ndarray, "chosen chosen"]
    coordinates: Float[np.ndarray, "chosen outputs"]

    def weights(self, width: int) -> Float[np.ndarray, "width outputs"]:
        """The least-squares weights of the first `width` features."""
        return solve_triangular(self.factor[:width, :width], self.coordinates[:width], trans="T", lower=True)


def select(
    gram: Float[np.ndarray, "features features"],
    cross: Float[np.ndarray, "features outputs"],
    width: int,
    ridge: float = 0.0,
) -> Selection:
    """Add, `width` times, the feature that most lowers the error once all weights are refitted.

    `ridge` times its own diagonal is added to `gram`. Zero and dependent features are never chosen, so fewer
    than `width` may come back.
    """
    search = _Search(gram, cross, min(width, len(gram)), ridge)
    size = 8
    while len(search.order) < len(search.basis) and (taken := search.advance(size)):
        size = min(_LONGEST_SHORTLIST, 2 * taken)
    order = np.array(search.order, int)
    return Selection(order, np.tril(search.basis[: len(order), order].T), search.coordinates[: len(order)])


class _Search:
    """A pivoted Cholesky factorisation whose pivot is the feature with the largest gain.

    A feature's gain is ‖residual‖²/remainder: `residual` is its inner product with the present error, and
    `remainder` is its square outside the span of the chosen features.
    """

    def __init__(self, gram: np.ndarray, cross: np.ndarray, width: int, ridge: float) -> None:
        self.gram, self.residual = gram, np.array(cross, np.float64, order="C")
        self.remainder = np.diagonal(gram).astype(np.float64) * (1 + ridge)
        self.negligible = _DEPENDENT * self.remainder
        self.order: list[int] = []
        self.basis = np.empty((width, len(gram)))
        self.coordinates = np.empty((width, cross.shape[1]))

    def _gains(self, squares: Float[np.ndarray, " features"]) -> Float[np.ndarray, " features"]:
        usable = self.remainder > self.negligible
        return np.divide(squares, self.remainder, out=np.zeros_like(squares), where=usable)

    def advance(self, size: int) -> int:
        """Take steps for as long as the best feature is among the `size` that lead now; return how many.

        A plain step reads every large array once, and waits on memory. Here matrix products prepare the whole
        shortlist at once, and the steps touch only small arrays. The choices are exactly the plain ones.
        """
        start = len(self.order)
        squares = np.einsum("fo,fo->f", self.residual, self.residual)
        gains = self._gains(squares)
        shortlist = np.argsort(-gains, kind="stable")[:size]
        places = {feature: place for place, feature in enumerate(shortlist.tolist())}
        columns = self.gram[shortlist] - self.basis[:start, shortlist].T @ self.basis[:start]
        overlaps = self.residual[shortlist] @ self.residual.T
        # Row i is the residual, as it was at the start, times the i-th new row of coordinates.
        images = np.empty_like(overlaps)

        for step in range(start, len(self.basis)):
            best = int(gains.argmax())
            if best not in places or not gains[best] > 0:
                break
            basis, coordinates = self.basis[start:step], self.coordinates[start:step]
            along, length = basis[:, best], np.sqrt(self.remainder[best])
            direction = (columns[places[best]] - along @ basis) / length
            direction[best] = length
            coordinate = (self.residual[best] - along @ coordinates) / length
            images[step - start] = (overlaps[places[best]] - along @ images[: step - start]) / length
            image = images[step - start] - (coordinates @ coordinate) @ basis

            squares += direction * (direction * (coordinate @ coordinate) - 2 * image)
            self.remainder -= direction * direction
            self.remainder[best] = 0
            self.basis[step], self.coordinates[step] = direction, coordinate
            self.order.append(best)
            gains = self._gains(squares)

        stop = len(self.order)
        self.residual -= self.basis[start:stop].T @ self.coordinates[start:stop]
        return stop - start

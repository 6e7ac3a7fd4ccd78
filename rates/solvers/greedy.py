"""Orthogonal greedy selection of features for a vector-valued least-squares fit.

It needs only the inner products of the features with each other and with the target, so its cost does not
depend on the number of inputs. It is NumPy in float64: the shapes change at every step, and nothing compiles.
SciPy's triangular solvers would wake a second pool of threads, which then fights NumPy's.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

# A feature with less than this share of its square outside the span of the chosen ones is round-off.
_DEPENDENT = 1e-11
_SHORTLIST, _LONGEST_GUESS = 96, 36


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
        return np.linalg.solve(self.factor[:width, :width].T, self.coordinates[:width])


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
    search, steps = _Search(gram, cross, min(width, len(gram)), ridge), _LONGEST_GUESS // 2
    while (left := len(search.basis) - len(search.order)) and (taken := search.advance(min(steps, left))):
        steps = min(_LONGEST_GUESS, (steps + 3 * taken) // 3 + 2)
    order = np.array(search.order, int)
    return Selection(order, np.tril(search.basis[: len(order), order].T), search.coordinates[: len(order)])


def _gains(squares: np.ndarray, remainder: np.ndarray, negligible: np.ndarray) -> np.ndarray:
    """By how much each feature would lower the squared error.

    `squares` is the squared norm of its inner product with the present error, and `remainder` is its own
    square outside the span of the chosen features.
    """
    return squares / np.where(remainder > negligible, remainder, np.inf)


def _guess(
    gram: Float[np.ndarray, "few few"],
    residual: Float[np.ndarray, "few outputs"],
    negligible: Float[np.ndarray, " few"],
    steps: int,
) -> tuple[list[int], Float[np.ndarray, "picks picks"]]:
    """Greedy steps among a few features, as a pivoted Cholesky factorisation: the picks and their factor."""
    overlaps = residual @ residual.T
    remainder, squares = np.diagonal(gram).copy(), np.diagonal(overlaps).copy()
    # Each step takes direction ⊗ change + change ⊗ direction from `overlaps`; only the row needed is formed.
    directions, changes = np.zeros((2, steps, len(gram)))
    picks: list[int] = []
    for step in range(steps):
        best = int(_gains(squares, remainder, negligible).argmax())
        # After that much cancellation, the squares must be computed afresh.
        if remainder[best] <= negligible[best] or squares[best] <= 1e-10 * overlaps[best, best]:
            break
        along, length = directions[:, best], math.sqrt(remainder[best])
        direction = (gram[best] - along @ directions) / length
        image = (overlaps[best] - along @ changes - changes[:, best] @ directions) / length
        changes[step] = change = image - squares[best] / remainder[best] / 2 * direction
        directions[step] = direction
        squares -= 2 * direction * change
        remainder -= direction * direction
        remainder[best] = 0
        picks.append(best)
    return picks, np.tril(directions[: len(picks), picks].T)


class _Search:
    """`basis` has the inner products of every feature with the orthonormal basis of the chosen ones."""

    def __init__(self, gram: np.ndarray, cross: np.ndarray, width: int, ridge: float) -> None:
        self.gram, self.cross = gram, np.ascontiguousarray(cross, np.float64)
        self.squares = np.einsum("fo,fo->f", self.cross, self.cross)
        self.remainder = np.diagonal(gram).astype(np.float64) * (1 + ridge)
        self.negligible = _DEPENDENT * self.remainder
        self.order: list[int] = []
        self.basis, self.coordinates = np.empty((width, len(gram))), np.empty((width, cross.shape[1]))

    def _residual(self, features: np.ndarray | slice) -> Float[np.ndarray, "some outputs"]:
        done = len(self.order)
        return self.cross[features] - self.basis[:done, features].T @ self.coordinates[:done]

    def _shortlist(self) -> tuple[Int[np.ndarray, " few"], Float[np.ndarray, "few outputs"]]:
        """The leading features, best first, and their inner products with the error."""
        for fresh in (False, True):
            if fresh:
                self.squares = np.sum(self._residual(slice(None)) ** 2, axis=1)
            leaders = np.argsort(-_gains(self.squares, self.remainder, self.negligible))[:_SHORTLIST]
            residual = self._residual(leaders)
            # The running squares lose digits as the error falls, which shows in those of the leaders.
            if np.allclose(
                np.einsum("fo,fo->f", residual[:8], residual[:8]), self.squares[leaders[:8]], 1e-6, 0
            ):
                break
        return leaders, residual

    def advance(self, steps: int) -> int:
        """Take up to this many steps, and return how many.

        A plain step reads every large array once, and waits on memory. Here the steps are first guessed among
        the leading features. Matrix products then score all features after each guess, and the guesses stand
        up to the first that another feature beats. So the choices are the plain ones.
        """
        done = len(self.order)
        basis, coordinates = self.basis[:done], self.coordinates[:done]
        leaders, residual = self._shortlist()
        along = basis[:, leaders]
        gram = self.gram[np.ix_(leaders, leaders)] - along.T @ along
        np.fill_diagonal(gram, self.remainder[leaders])
        picks, factor = _guess(gram, residual, self.negligible[leaders], steps)
        if not picks:
            return 0

        guesses, index = leaders[picks], np.arange(len(picks))
        rows = np.hstack([self.gram[guesses] - along[:, picks].T @ basis, residual[picks]])
        rows[index, guesses] = self.remainder[guesses]
        for k in range(len(picks)):
            rows[k] = (rows[k] - factor[k, :k] @ rows[:k]) / factor[k, k]
        directions, new = np.hsplit(rows, [len(self.gram)])
        products = new @ new.T
        changes = new @ self.cross.T - (new @ coordinates.T) @ basis
        changes -= (np.tril(products) - np.diag(np.diagonal(products) / 2)) @ directions

        for k, guess in enumerate(guesses.tolist()):
            if k and _gains(self.squares, self.remainder, self.negligible).argmax() != guess:
                break
            self.squares -= 2 * directions[k] * changes[k]
            self.remainder -= directions[k] * directions[k]
            self.remainder[guess] = 0
            self.basis[done + k], self.coordinates[done + k] = directions[k], new[k]
            self.order.append(guess)
        return len(self.order) - done

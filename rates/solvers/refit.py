"""Least-squares weights for given neurons, from inner products summed a block of inputs at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from rates.activations import Activation, activate
from rates.solvers.patches import by_patches, patches_pay
from rates.targets.tables import Dense, Neurons

RIDGES = (1.0, 0.1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9, 1e-11, 1e-13)


def features(
    atoms: Neurons, x: Float[np.ndarray, "points dim"], activation: Activation
) -> Float[np.ndarray, "equations atoms"]:
    """The matrix that multiplies the unknowns.

    A dense atom has one unknown weight, and an equation for each input and output. A neuron u σ(w·x) has all
    of u unknown, and an equation for each input.
    """
    if not isinstance(atoms, Dense):
        return activate(activation, x @ np.asarray(atoms.right, x.dtype).T)
    rows = np.asarray(atoms.operators, x.dtype).transpose(2, 1, 0).reshape(x.shape[1], -1)
    return activate(activation, x @ rows).reshape(-1, len(atoms.operators))


class Regression(NamedTuple):
    """Fit `y` on `x` with these atoms. With a bias, `x` ends in the constant."""

    atoms: Neurons
    x: Float[np.ndarray, "points dim"]
    y: Float[np.ndarray, "points outputs"]
    activation: Activation

    def on(self, points: Bool[np.ndarray, " points"]) -> "Regression":
        return self._replace(x=self.x[points], y=self.y[points])

    def equations(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of the features and their right-hand sides."""
        dense = isinstance(self.atoms, Dense)
        size = max(1, 2048 // self.atoms.outputs) if dense else 2048
        for start in range(0, len(self.x), size):
            x, y = self.x[start : start + size], self.y[start : start + size]
            yield features(self.atoms, x, self.activation), y.reshape(-1, 1) if dense else y

    def inner_products(self) -> tuple[Float[np.ndarray, "atoms atoms"], Float[np.ndarray, "atoms columns"]]:
        """Those of the features with each other, and with the right-hand sides."""
        rows = self.atoms.rows
        if rows.shape[1] == 1 and patches_pay(rows[:, 0], len(self.x), self.activation):
            return by_patches(rows[:, 0], self.x, self.y, self.activation)
        parts = ((design.T @ design, design.T @ y) for design, y in self.equations())
        gram, cross = next(parts)
        for more_gram, more_cross in parts:
            gram += more_gram
            cross += more_cross
        return gram, cross

    def errors(self, solutions: Sequence[Float[np.ndarray, "atoms columns"]]) -> Float[np.ndarray, " n"]:
        """The ℓ² error of each solution, from its residuals: inner products would lose half of the digits."""
        squares = [[np.sum((design @ each - y) ** 2) for each in solutions] for design, y in self.equations()]
        return np.sqrt(np.sum(squares, axis=0))


def pulled(
    gram: Float[np.ndarray, "atoms atoms"],
    cross: Float[np.ndarray, "atoms columns"],
    prior: Float[np.ndarray, "atoms columns"],
    ridge: float,
) -> Float[np.ndarray, "atoms columns"]:
    """The right-hand side under the penalty ridge · Σ_k gram_kk ‖weight_k − prior_k‖².

    That is the error if each feature had independent noise in proportion to its size, so it ignores how the
    neurons are scaled, and it trusts the prior where the inputs say little.
    """
    return cross + ridge * np.diagonal(gram)[:, None] * prior


def solve(
    gram: Float[np.ndarray, "atoms atoms"],
    cross: Float[np.ndarray, "atoms columns"],
    prior: Float[np.ndarray, "atoms columns"],
    ridge: float,
) -> Float[np.ndarray, "atoms columns"]:
    """The weights under that penalty. An atom that was never active keeps its prior."""
    diagonal, system = np.diagonal(gram), gram.copy()
    np.fill_diagonal(system, np.where(diagonal > 0, diagonal * (1 + ridge), 1))
    # SciPy's Cholesky solver needs fewer operations, but its pool of threads would fight NumPy's.
    solution = np.linalg.solve(system, pulled(gram, cross, prior, ridge))
    return np.where(diagonal[:, None] > 0, solution, prior)


def eighths(points: int, start: int = 0, stop: int | None = None) -> np.ndarray:
    """For the rows from `start` to `stop`, a label from 0 to 7 by which to set rows aside.

    The rows are cut into 64 runs, labelled in turn. Neighbouring rows, such as the tokens of one sentence,
    then stay on one side of a split, and yet sorted rows are spread over both.
    """
    return np.arange(start, points if stop is None else stop) * min(64, points) // points % 8


def first_near_best(errors: Sequence[float] | np.ndarray, slack: float) -> int:
    """Of choices listed from the most cautious, the first within this share of the least error."""
    return int(np.argmax(np.asarray(errors) <= (1 + slack) * np.nanmin(errors)))


def refit(problem: Regression, prior: Float[np.ndarray, "atoms columns"]) -> np.ndarray:
    """Least-squares weights, with the ridge chosen on an eighth of the inputs; or the prior, if as good."""
    aside = eighths(len(problem.x)) == 3
    gram, cross = problem.on(~aside).inner_products()
    solutions = {np.inf: prior}
    for ridge in RIDGES:
        with suppress(np.linalg.LinAlgError):
            solutions[ridge] = solve(gram, cross, prior, ridge)
    # The last per cent of error can cost orders of magnitude in the size of the weights.
    ridge = list(solutions)[first_near_best(problem.on(aside).errors(list(solutions.values())), 0.01)]
    if ridge < np.inf:
        more_gram, more_cross = problem.on(aside).inner_products()
        with suppress(np.linalg.LinAlgError):
            return solve(gram + more_gram, cross + more_cross, prior, ridge)
    return solutions[ridge]

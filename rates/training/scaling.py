"""Centring and scaling, and the way back from the solver's neurons to a network on the raw data."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from rates.activations import Activation
from rates.solvers.interior import Outputs
from rates.solvers.oracles import Inputs, Neurons, features_of
from rates.solvers.restricted import Directions
from rates.solvers.sparsity import thinned
from rates.targets.networks import Atoms, Layer


@dataclass(frozen=True, eq=False)
class Scaling:
    """The solver sees (x − x_centre) · x_factor, then a 1 for the bias, and (y − y_centre) / y_scale."""

    x_centre: Float[np.ndarray, " dim"]
    #: Zero for a column that the solver leaves out, since it says nothing.
    x_factor: Float[np.ndarray, " dim"]
    y_centre: Float[np.ndarray, " outputs"]
    y_scale: float
    bias: bool

    @classmethod
    def identity(cls, x: Inputs, y: Outputs, bias: bool) -> "Scaling":
        return cls(np.zeros(x.shape[1]), np.ones(x.shape[1]), np.zeros(y.shape[1]), 1.0, bias)

    @classmethod
    def standard(cls, x: Inputs, y: Outputs, bias: bool, labels: bool) -> "Scaling":
        """Columns of x get equal spread, and rows of x and y a mean square length of 1, like the bias.

        The outputs share one scale, so their errors keep their proportions. Only a bias allows centring.
        """
        x_centre, y_centre = _centre(x) * bias, _centre(y) * (bias and not labels)
        spread = _spread(x - x_centre)
        varies = spread > 1e-14 * np.abs(x_centre)
        factor = np.divide(1, spread * varies.sum() ** 0.5, out=np.zeros_like(spread), where=varies)
        y_scale = 1.0 if labels else float(np.hypot.reduce(_spread(y - y_centre))) or 1.0
        return cls(x_centre, factor, y_centre, y_scale, bias)

    @property
    def _used(self) -> Bool[np.ndarray, " lifted"]:
        return np.r_[self.x_factor != 0, np.ones(int(self.bias), bool)]

    def lifted(self, x: Inputs) -> Inputs:
        scaled = (x - self.x_centre) * self.x_factor
        return np.column_stack([scaled, np.ones(len(x))]) if self.bias else scaled

    def inputs(self, x: Inputs) -> Inputs:
        """The lifted columns that are used. Zeros bring a single one up to the circle's two."""
        used = self.lifted(x)[:, self._used]
        return np.pad(used, [(0, 0), (0, max(0, 2 - used.shape[1]))])

    def outputs(self, y: Outputs) -> Outputs:
        return (y - self.y_centre) / self.y_scale

    def _raw(self, neurons: Float[np.ndarray, "*rows used"]) -> Float[np.ndarray, "*rows lifted"]:
        raw = np.zeros((*neurons.shape[:-1], len(self._used)))
        raw[..., self._used] = neurons[..., : self._used.sum()]
        raw[..., : len(self.x_factor)] *= self.x_factor
        if self.bias:
            raw[..., -1] -= raw[..., :-1] @ self.x_centre
        return raw

    @property
    def _offset(self) -> Float[np.ndarray, " outputs"] | None:
        return self.y_centre if self.y_centre.any() else None

    def layer(self, neurons: Neurons, weights: Directions, activation: Activation) -> Layer:
        if not len(neurons):
            neurons, weights = np.zeros((1, neurons.shape[1])), np.zeros((1, weights.shape[1]))
        raw = self._raw(neurons)
        w_in, b_in = raw[:, : len(self.x_factor)], raw[:, -1] if self.bias else None
        return Layer(w_in, weights.T * self.y_scale, b_in, self._offset, activation=activation)

    def atoms(self, operators: np.ndarray, weights: np.ndarray, activation: Activation) -> Atoms:
        if not len(operators):
            operators, weights = np.zeros((1, *operators.shape[1:])), np.zeros(1)
        raw, weights = self._raw(operators), weights * self.y_scale
        return Atoms(raw, weights, activation=activation, bias=self.bias, offset=self._offset)


def _centre(columns: Float[np.ndarray, "samples n"]) -> Float[np.ndarray, " n"]:
    """The mean, exact for a constant column."""
    return columns[0] + np.mean(columns - columns[0], axis=0)


def _spread(columns: Float[np.ndarray, "samples n"]) -> Float[np.ndarray, " n"]:
    """The root mean square, without overflow."""
    return np.hypot.reduce(np.abs(columns), axis=0) / len(columns) ** 0.5


def as_operators(
    neurons: Neurons, weights: Directions, x: Inputs, activation: Activation
) -> tuple[Float[np.ndarray, "atoms outputs dim"], Float[np.ndarray, " atoms"]]:
    """A measure of least norm on operators whose rows have these laws, with at most one atom a data value.

    For each sign, the rows' masses are laid side by side on one interval and cut wherever any of them
    changes neuron. Rows with less mass than the largest are shortened to match.
    """
    outputs = weights.shape[1]
    operators, masses = [np.zeros((0, outputs, neurons.shape[1]))], [np.zeros(0)]
    for sign in (1, -1):
        running = np.cumsum((sign * weights).clip(0), axis=0)
        if not running.any():
            continue
        totals = running[-1]
        shares = running / np.where(totals > 0, totals, 1)
        cuts = np.unique(np.r_[0, shares.ravel()])
        cuts = cuts[np.r_[True, np.diff(cuts) > 1e-12]]
        middles = (cuts[1:] + cuts[:-1]) / 2
        chosen = np.column_stack([np.searchsorted(row, middles) for row in shares.T]) % len(neurons)
        operators.append(neurons[chosen] * (totals / totals.max())[:, None])
        masses.append(sign * totals.max() * np.diff(cuts))
    stack, signed = np.concatenate(operators), np.concatenate(masses)
    if len(stack) > len(x) * outputs:
        rows = features_of(x, stack.reshape(-1, x.shape[1]), activation).T.reshape(len(stack), -1)
        fewer = thinned(rows.T * np.sign(signed), np.abs(signed))
        if fewer.sum() <= np.abs(signed).sum() * (1 + 1e-7):
            return stack[fewer > 0], (np.sign(signed) * fewer)[fewer > 0]
    return stack, signed

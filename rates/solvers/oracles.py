"""Searches for the neuron that best matches a dual variable. Only an exact search certifies a gap.

A neuron's score is the vector mean_i σ(w·x_i) v_i, which is T*v at w. A search makes its norm large or,
when `signed`, the score itself, for a `dual` of one column.
"""

import abc
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from rates.activations import Activation, activate, relu
from rates.precision import computing_in
from rates.solvers.interior import Outputs
from rates.solvers.moving import move
from rates.solvers.restricted import Features
from rates.solvers.rows import sizes, unit

Neurons = Float[np.ndarray, "neurons dim"]
Inputs = Float[np.ndarray, "samples dim"]


class Candidates(NamedTuple):
    neurons: Neurons
    scores: Float[np.ndarray, "neurons outputs"]


def _merit(scores: Float[np.ndarray, "neurons outputs"], signed: bool) -> Float[np.ndarray, " neurons"]:
    return scores[:, 0] if signed else sizes(scores)


class Oracle(abc.ABC):
    """A set of neurons, each a row of `dim` numbers, with their values on the training inputs."""

    dim: int
    #: Whether the best neuron of the whole set is always among the candidates.
    exact: bool
    #: Whether the set is the whole unit sphere, so that neighbours can be merged.
    spherical = False

    @abc.abstractmethod
    def features(self, neurons: Neurons) -> Features: ...

    @abc.abstractmethod
    def search(self, dual: Outputs, current: Neurons, signed: bool = False) -> Candidates:
        """Several good and different neurons; at least one."""


class Dictionary(Oracle):
    """The columns of a matrix. A neuron is the one-entry row that holds its column's index."""

    dim, exact = 1, True

    def __init__(self, columns: Features) -> None:
        self.columns = columns

    def features(self, neurons: Neurons) -> Features:
        return self.columns[:, neurons[:, 0].astype(int)]

    def search(self, dual: Outputs, current: Neurons, signed: bool = False) -> Candidates:
        scores = self.columns.T @ dual / len(dual)
        merit = _merit(scores, signed)
        # The best columns are often near copies of one another, so each must differ from those before it.
        best = np.argsort(-merit)[: max(256, 4 * len(current))]
        columns = unit(self.columns[:, best].T)
        unlike, chosen = np.abs(columns @ columns.T) < 0.999, list[np.intp]()
        free = np.ones(len(best), bool)
        while free.any() and len(chosen) < max(16, len(current) // 2):
            chosen.append(first := free.argmax())
            free &= unlike[first]
            free[first] = False
        # A copy that is passed over has its turn when the one before it no longer scores higher.
        spread = np.array_split(np.arange(len(merit)), min(len(merit), max(16, len(current))))
        found = np.union1d(best[chosen], [part[merit[part].argmax()] for part in spread])
        return Candidates(found[:, None].astype(float), scores[found])


def features_of(x: Inputs, neurons: Neurons, activation: Activation) -> Features:
    """σ(w·x) in float64, stored one neuron after another."""
    return activate(activation, neurons @ x.T).T


class OnSphere(Oracle):
    """The neurons σ(w·x) with ‖w‖₂ = 1."""

    spherical = True

    def __init__(self, x: Inputs, activation: Activation = relu) -> None:
        self.x, self.activation, self.dim = x, activation, x.shape[1]

    def features(self, neurons: Neurons) -> Features:
        return features_of(self.x, neurons, self.activation)


class Circle(OnSphere):
    """The exact search for two input dimensions and a ReLU or leaky ReLU, linear in the samples once sorted.

    Between neighbouring kinks the score is linear in w, so its norm peaks at an end or at a singular vector.
    """

    exact = True

    def __init__(self, x: Inputs, activation: Activation = relu) -> None:
        super().__init__(x, activation)
        self._leak = activation.require_leak()
        live = np.flatnonzero(x.any(axis=1))
        # The axes are kinks of nothing. They keep every arc within a quarter turn.
        starts = np.vstack([unit(x[live, ::-1] * [1, -1]), np.eye(2)])
        kinks = np.vstack([starts, -starts])
        angles = np.arctan2(kinks[:, 1], kinks[:, 0])
        order = np.argsort(angles)
        self._angles, self._starts = angles[order], kinks[order].T.copy()
        self._ends = np.roll(self._starts, -1, axis=1)
        gains = np.vstack([x[live], np.zeros((2, 2))]) * (1 - self._leak) / len(x)
        self._gains = np.vstack([gains, -gains])[order].T.copy()
        self._samples = np.tile(np.r_[live, 0, 0], 2)[order]
        on_at_first = np.full(len(x), self._leak)
        on_at_first[live[(angles[len(starts) :] < angles[: len(starts)])[:-2]]] = 1
        self._first = x.T * on_at_first / len(x)

    def search(self, dual: Outputs, current: Neurons, signed: bool = False) -> Candidates:
        # On each arc, the score of w = (c, s) is c·gx + s·gy.
        changes = self._gains[:, :, None] * dual[self._samples]
        gx, gy = np.cumsum(changes, axis=1, out=changes) + (self._first @ dual)[:, None]
        if dual.shape[1] == 1:
            c, s = gx[:, 0], gy[:, 0]
        else:
            angle = np.arctan2(2 * np.sum(gx * gy, axis=1), np.sum(gx**2 - gy**2, axis=1)) / 2
            c, s = np.cos(angle), np.sin(angle)
        (c0, s0), (c1, s1) = self._starts, self._ends
        inside = np.flatnonzero((c0 * s - s0 * c) * (c * s1 - s * c1) > 0)
        peaks = unit(np.column_stack([c[inside], s[inside]]))
        peaks *= np.sign(np.sum(peaks * (self._starts[:, inside] + self._ends[:, inside]).T, 1))[:, None]
        merit = _merit(c0[:, None] * gx + s0[:, None] * gy, signed)
        higher = _merit(peaks[:, :1] * gx[inside] + peaks[:, 1:] * gy[inside], signed)
        better = higher > merit[inside]
        merit[inside[better]] = higher[better]
        best = self._starts.copy()
        best[:, inside[better]] = peaks[better].T

        # Noisy data give many small peaks; keep the highest between each pair of neurons.
        tops = np.flatnonzero((merit >= np.roll(merit, 1)) & (merit >= np.roll(merit, -1)))
        fences = np.sort(np.r_[np.arctan2(current[:, 1], current[:, 0]), np.linspace(-np.pi, np.pi, 16)])
        tops = tops[np.argsort(-merit[tops])]
        tops = tops[np.unique(np.searchsorted(fences, self._angles[tops]), return_index=True)[1]]
        neurons = best[:, tops].T
        return Candidates(neurons, neurons[:, :1] * gx[tops] + neurons[:, 1:] * gy[tops])


def _mismatch(w: Float[Array, "starts dim"], data: tuple, key: PRNGKeyArray) -> Float[Array, ""]:
    x, dual, activation, signed = data
    scores = activation(w / jnp.linalg.norm(w, axis=1, keepdims=True) @ x.T) @ dual
    return -jnp.sum(scores if signed else scores**2)


class Multistart(OnSphere):
    """Gradient ascent from the current neurons and from random ones. It may miss the best neuron."""

    exact = False

    def __init__(self, x: Inputs, activation: Activation = relu, *, starts: int = 128, seed: int = 0) -> None:
        super().__init__(x, activation)
        self.starts, self._random = starts, np.random.default_rng(seed)
        # Scaling the inputs keeps float32 in range, but changes the problem unless σ is homogeneous.
        scale = 1.0 if activation.leak is None else np.abs(x).max() or 1.0
        self._x32 = (x / scale).astype(np.float32)

    def search(self, dual: Outputs, current: Neurons, signed: bool = False) -> Candidates:
        # Half of the random starts lie along inputs whose dual is large, where narrow peaks are.
        count, weights = self.starts, sizes(dual) + 1e-300
        trials = unit(self._random.normal(size=(2 * count, self.dim)))
        along = unit(self.x[self._random.choice(len(dual), count, p=weights / weights.sum())])
        trials[:count] = unit(trials[:count] + along * self._random.uniform(0, 4, (count, 1)))
        trials = trials[np.argsort(-_merit(self.features(trials).T @ dual, signed))]
        starts = np.vstack([self._random.permutation(current)[: count // 2], trials])[:count]
        data = self._x32, (dual / weights.sum()).astype(np.float32), self.activation, signed
        with computing_in("float32"):
            for rate in (0.3, 0.01):
                starts = move(_mismatch, starts, data, steps=60, rate=rate / self.dim**0.5)
        neurons = np.vstack([unit(starts.astype(float)), trials[:1]])
        scores = self.features(neurons).T @ dual / len(dual)
        order = np.argsort(-_merit(scores, signed))
        neurons, scores = neurons[order], scores[order]
        fresh = ~np.tril(neurons @ neurons.T > 1 - 1e-4, -1).any(axis=1)
        return Candidates(neurons[fresh], scores[fresh])


def best_oracle(x: Inputs, activation: Activation = relu, *, seed: int = 0) -> Oracle:
    """The exact search over the unit sphere where there is one, and otherwise the multistart."""
    exact = x.shape[1] == 2 and activation.leak is not None
    return Circle(x, activation) if exact else Multistart(x, activation, seed=seed)

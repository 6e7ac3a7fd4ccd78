"""Finite networks. Each is also a target, so it can be evaluated, saved, swept and sampled again."""

import abc
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from rates.activations import ActivationLike
from rates.blocks import row_blocks
from rates.errors import InputError, finite_array
from rates.namespaces import namespace
from rates.spaces import Lq, Space, SpaceLike, operator_norm
from rates.targets.base import AbstractTarget
from rates.targets.evaluation import power_sums
from rates.targets.laws import Component
from rates.targets.tables import Dense, Factored, Neurons, split_by_sign


class AbstractNetwork(AbstractTarget):
    @abc.abstractmethod
    def neurons(self) -> tuple[Neurons, Float[Any, " width"]]:
        """The neurons as stored, and the weight of each."""

    @property
    def width(self) -> int:
        return len(self.neurons()[1])

    @property
    @abc.abstractmethod
    def weight_norm(self) -> float:
        """Σ|α_i| for the neurons as stored, each scaled to norm 1. Unlike `mass`, it merges nothing."""

    def _traced(self, x: Float[Array, "points dim"]) -> Float[Array, "points outputs"]:
        x = x * 1.0
        atoms, weights = jax.tree.map(lambda leaf: jnp.asarray(leaf, x.dtype), self.neurons())
        return atoms.total(weights, atoms.hidden(x, self.activation))

    def _exact(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        return power_sums(*self.neurons(), x, self.activation)[0]


class Atoms(AbstractNetwork):
    """f(x) = Σ_m weights_m σ(operators_m x). Each operator is scaled to norm 1, and its weight adjusted.

    With `bias`, the last column of each operator is its bias.
    """

    operators: Float[np.ndarray, "width outputs dim"]
    weights: Float[np.ndarray, " width"]

    def __init__(
        self,
        operators: Float[ArrayLike, "width outputs dim"],
        weights: Float[ArrayLike, " width"],
        *,
        domain: SpaceLike = 2,
        codomain: SpaceLike = math.inf,
        activation: ActivationLike = "relu",
        bias: bool = False,
        offset: Float[ArrayLike, " outputs"] | None = None,
        minimal: bool = False,
    ) -> None:
        operators = finite_array(operators, "operators", "atoms", "outputs", "dim")
        weights = finite_array(weights, "weights", "atoms")
        if len(weights) != len(operators):
            raise InputError(
                f"there are {len(operators)} operators but {len(weights)} weights; give one each"
            )
        AbstractTarget.__init__(
            self, operators.shape[1:], domain, codomain, activation, bias, minimal, offset
        )
        self.activation.require_leak()
        norms = _norms(operators, self.domain, self.codomain)
        # Norms that are already 1 stay untouched, so a saved network reloads bit for bit.
        norms[np.abs(norms - 1) < 1e-13] = 1
        self.operators = operators / np.where(norms > 0, norms, 1)[:, None, None]
        self.weights = weights * norms

    def neurons(self) -> tuple[Dense, Float[Any, " width"]]:
        return Dense(self.operators), self.weights

    @property
    def weight_norm(self) -> float:
        return float(np.abs(self.weights).sum())

    def components(self) -> tuple[Component, ...]:
        return split_by_sign(*jax.tree.map(np.asarray, self.neurons()))


class Layer(AbstractNetwork):
    """f(x) = w_out σ(w_in x + b_in) + b_out, with the weights laid out as torch stores them.

    As a measure, the neuron v σ(w·x) is the atom v₊wᵀ with a plus sign and v₋wᵀ with a minus sign.
    """

    w_in: Float[np.ndarray, "width dim"]
    w_out: Float[np.ndarray, "outputs width"]
    b_in: Float[np.ndarray, " width"] | None

    def __init__(
        self,
        w_in: Float[ArrayLike, "width dim"],
        w_out: Float[ArrayLike, "outputs width"],
        b_in: Float[ArrayLike, " width"] | None = None,
        b_out: Float[ArrayLike, " outputs"] | None = None,
        *,
        domain: SpaceLike = 2,
        codomain: SpaceLike = 2,
        activation: ActivationLike = "relu",
    ) -> None:
        self.w_in = np.array(finite_array(w_in, "w_in", "width", "dim"))
        self.w_out = np.array(finite_array(w_out, "w_out", "outputs", "width"))
        self.b_in = None if b_in is None else np.array(finite_array(b_in, "b_in", "width"))
        width, dim = self.w_in.shape
        if self.w_out.shape[1] != width:
            raise InputError(
                f"w_in has shape {self.w_in.shape} and w_out {self.w_out.shape}; "
                "they must be (width, dim) and (outputs, width), so one may need transposing"
            )
        if self.b_in is not None and len(self.b_in) != width:
            raise InputError(f"b_in has {len(self.b_in)} entries; give it {width}, one for each neuron")
        bias = b_in is not None
        AbstractTarget.__init__(
            self, (len(self.w_out), dim + bias), domain, codomain, activation, bias, offset=b_out
        )

    @property
    def b_out(self) -> Float[np.ndarray, " outputs"] | None:
        return self.offset

    def neurons(self) -> tuple[Factored, Float[Any, " width"]]:
        right = self.w_in
        if self.b_in is not None:
            right = namespace(self.w_in, self.b_in).column_stack([self.w_in, self.b_in])
        return Factored(self.w_out.T, right), np.ones(len(right))

    def _sizes(self, atoms: Factored) -> tuple[Float[np.ndarray, " atoms"], Float[np.ndarray, " atoms"]]:
        left, right = np.asarray(atoms.left, np.float64), np.asarray(atoms.right, np.float64)
        return _norms(left[:, :, None], Lq(1), self.codomain), _norms(right[:, None], self.domain, Lq(1))

    @property
    def weight_norm(self) -> float:
        return float(np.dot(*self._sizes(self.neurons()[0])))

    def components(self) -> tuple[Component, ...]:
        self.activation.require_leak()
        whole = self.neurons()[0]
        v, w = np.asarray(whole.left, np.float64), np.asarray(whole.right, np.float64)
        halves = Factored(np.maximum(np.vstack([v, -v]), 0), np.vstack([w, w]))
        left, right = self._sizes(halves)
        units = jax.tree.map(
            lambda rows, size: rows / np.where(size > 0, size, 1)[:, None],
            halves,
            Factored(left, right),
        )
        return split_by_sign(units, np.repeat([1, -1], len(v)) * left * right)


def _norms(operators: Float[np.ndarray, "atoms outputs dim"], domain: Lq, codomain: Space) -> np.ndarray:
    pieces = row_blocks(len(operators), operators[0].size)
    return np.concatenate([operator_norm(operators[piece], domain, codomain) for piece in pieces])


def network_like(
    target: AbstractTarget, atoms: Neurons, weights: Float[ArrayLike, " width"]
) -> AbstractNetwork:
    """The network Σ weights·atoms with the spaces, activation, bias and offset of `target`."""
    shared: dict[str, Any] = {"domain": target.domain, "codomain": target.codomain}
    shared["activation"] = target.activation
    if isinstance(atoms, Dense):
        return Atoms(atoms.operators, weights, bias=target.bias, offset=target.offset, **shared)
    right, w_out = np.asarray(atoms.right), np.asarray(atoms.left).T * np.asarray(weights)
    return Layer(
        right[:, : target.dim], w_out, right[:, -1] if target.bias else None, target.offset, **shared
    )

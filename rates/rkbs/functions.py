"""Functions in the spaces: a finite sum of neurons or of kernels in each, and the sum of those."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jaxtyping import ArrayLike, Float

from rates.activations import Activation
from rates.blocks import row_blocks
from rates.errors import InputError, finite_array
from rates.rkbs.features import superpose
from rates.rkbs.spaces import Lp
from rates.targets.networks import Layer

Inputs = Float[ArrayLike, "points dim"]
Values = Float[np.ndarray, " points"]


def _checked(x: Inputs, dim: int) -> Float[np.ndarray, "points dim"]:
    x = finite_array(x, "the array of inputs", "points", "dim")
    if x.shape[1] != dim:
        raise InputError(f"the inputs have {x.shape[1]} columns but the function takes {dim}; give it {dim}")
    return x


@dataclass(frozen=True, eq=False, repr=False)
class Neurons:
    """Σ_k weights_k σ(w_in_k·x + b_in_k). For p > 1 these are quadrature nodes, where h is `density`."""

    activation: Activation
    w_in: Float[np.ndarray, "width dim"]
    b_in: Float[np.ndarray, " width"]
    weights: Float[np.ndarray, " width"]
    density: Float[np.ndarray, " width"] | None = None

    @property
    def dim(self) -> int:
        return self.w_in.shape[1]

    def __call__(self, x: Inputs) -> Values:
        x = _checked(x, self.dim)
        lifted, neurons = np.column_stack([x, np.ones(len(x))]), np.column_stack([self.w_in, self.b_in])
        return superpose(self.activation, lifted, neurons, self.weights)

    @property
    def network(self) -> Layer:
        """The same function as a `Layer`, to save, sweep or compress."""
        if not len(self.weights):
            return Layer(np.zeros((1, self.dim)), np.zeros((1, 1)), activation=self.activation)
        bias = self.b_in if self.b_in.any() else None
        return Layer(self.w_in, self.weights[None], bias, activation=self.activation)

    def __repr__(self) -> str:
        return f"Neurons({len(self.weights)} of {self.activation.name})"


@dataclass(frozen=True, eq=False, repr=False)
class Kernels:
    """Σ_i weights_i k(x, centres_i), with the exact kernel of `space`."""

    space: Lp
    centres: Float[np.ndarray, "centres dim"]
    weights: Float[np.ndarray, " centres"]

    @property
    def dim(self) -> int:
        return self.centres.shape[1]

    def __call__(self, x: Inputs) -> Values:
        x = _checked(x, self.dim)
        if not len(self.weights):
            return np.zeros(len(x))
        pieces = row_blocks(len(x), len(self.centres), 2**21)
        return np.concatenate([self.space.kernel(x[piece], self.centres) @ self.weights for piece in pieces])

    def __repr__(self) -> str:
        return f"Kernels({len(self.weights)} of {self.space.name})"


Part = Neurons | Kernels


@dataclass(frozen=True, eq=False)
class Model:
    """f(x) = offset + Σ_i parts_i((x − centre) · factor). `names` are those of the parts' spaces."""

    parts: tuple[Part, ...]
    names: tuple[str, ...]
    centre: Float[np.ndarray, " dim"] | float = 0.0
    factor: Float[np.ndarray, " dim"] | float = 1.0
    offset: float = 0.0
    outputs: ClassVar[int] = 1

    @property
    def dim(self) -> int:
        return self.parts[0].dim

    def split(self, x: Inputs) -> Float[np.ndarray, "parts points"]:
        """The value of each part, without the offset."""
        x = (_checked(x, self.dim) - self.centre) * self.factor
        return np.array([part(x) for part in self.parts])

    def __call__(self, x: Inputs) -> Values:
        return self.offset + self.split(x).sum(axis=0)

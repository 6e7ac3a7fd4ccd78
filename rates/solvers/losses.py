"""The losses ℓ(f, y), each with the conjugate that the dual problem needs.

The dual variable is v = −∂ℓ/∂f, a generalised residual. `conjugate` is h(v) = sup_f −vf − ℓ(f, y), finite
on `box`, so ℓ(f, y) ≥ −vf − h(v), with equality where f = −h′(v). All act on each entry of arrays of one
shape. `value` and `derivative` take NumPy or JAX arrays, and the rest NumPy.
"""

import abc
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float
from scipy.special import xlogy

from rates.errors import InputError, lookup, parameter_of
from rates.spaces import weak_star

Values = Float[np.ndarray, "*shape"]


class Loss(abc.ABC):
    name: ClassVar[str]
    #: Whether y holds labels −1 and 1.
    classifies: ClassVar[bool] = False

    @abc.abstractmethod
    def value(self, f: Any, y: Any) -> Any: ...

    @abc.abstractmethod
    def derivative(self, f: Any, y: Any) -> Any:
        """∂ℓ/∂f, or a subgradient at a kink."""

    @abc.abstractmethod
    def box(self, y: Values) -> tuple[Values, Values]:
        """The least and greatest v, which enclose 0."""

    def conjugate(self, v: Values, y: Values) -> Values:
        return -y * v

    def conjugate_derivatives(self, v: Values, y: Values) -> tuple[Values, Values]:
        """h′ and h″ inside the box."""
        return -y, np.zeros_like(v)

    def mean(self, f: Any, y: Any) -> Any:
        """The data term: summed over outputs, averaged over samples."""
        return self.value(f, y).sum() / len(y)

    def dual_mean(self, v: Values, y: Values) -> float:
        """A lower bound on the optimum, if v is in the box and no neuron's score exceeds the penalty."""
        return -float(self.conjugate(v, y).sum()) / len(y)

    def targets(self, y: Values) -> Values:
        """`y` as this loss takes it: labels 0 and 1 become −1 and 1."""
        if not self.classifies:
            return y
        labels = np.unique(y)
        if not (set(labels) <= {-1, 1} or set(labels) <= {0, 1}):
            shown = ", ".join(f"{label:g}" for label in labels[:5]) + (", ..." if len(labels) > 5 else "")
            raise InputError(
                f"the {self.name} loss needs the labels -1 and 1, or 0 and 1, but y holds {shown}; "
                "recode them, with one column a class if there are several, or choose another loss"
            )
        return np.where(y > 0, 1.0, -1.0)


@dataclass(frozen=True)
class Squared(Loss):
    """(f − y)²/2."""

    name = "squared"

    def value(self, f: Any, y: Any) -> Any:
        return (f - y) ** 2 / 2

    def derivative(self, f: Any, y: Any) -> Any:
        return f - y

    def box(self, y: Values) -> tuple[Values, Values]:
        return np.full_like(y, -np.inf), np.full_like(y, np.inf)

    def conjugate(self, v: Values, y: Values) -> Values:
        return v * (v / 2 - y)

    def conjugate_derivatives(self, v: Values, y: Values) -> tuple[Values, Values]:
        return v - y, np.ones_like(v)


@dataclass(frozen=True)
class Huber(Loss):
    """(f − y)²/2 up to a distance of `delta`, and linear beyond."""

    name = "huber"
    delta: float = 1.0
    conjugate = Squared.conjugate
    conjugate_derivatives = Squared.conjugate_derivatives

    def __post_init__(self) -> None:
        if not 0 < self.delta < math.inf:
            raise InputError(f"the Huber threshold must be positive and finite, not {self.delta}")

    def value(self, f: Any, y: Any) -> Any:
        slope = self.derivative(f, y)
        return slope * (f - y - slope / 2)

    def derivative(self, f: Any, y: Any) -> Any:
        return (f - y).clip(-self.delta, self.delta)

    def box(self, y: Values) -> tuple[Values, Values]:
        return np.full_like(y, -self.delta), np.full_like(y, self.delta)


@dataclass(frozen=True)
class Absolute(Loss):
    """|f − y|."""

    name = "absolute"

    def value(self, f: Any, y: Any) -> Any:
        return abs(f - y)

    def derivative(self, f: Any, y: Any) -> Any:
        return f.__array_namespace__().sign(f - y)

    def box(self, y: Values) -> tuple[Values, Values]:
        return -np.ones_like(y), np.ones_like(y)


@dataclass(frozen=True)
class Hinge(Loss):
    """max(0, 1 − yf)."""

    name = "hinge"
    classifies = True

    def value(self, f: Any, y: Any) -> Any:
        return (1 - y * f).clip(0)

    def derivative(self, f: Any, y: Any) -> Any:
        return -y * (y * f < 1)

    def box(self, y: Values) -> tuple[Values, Values]:
        return np.minimum(y, 0), np.maximum(y, 0)


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(−yf))."""

    name = "logistic"
    classifies = True
    box = Hinge.box

    def value(self, f: Any, y: Any) -> Any:
        return f.__array_namespace__().logaddexp(0.0, -y * f)

    def derivative(self, f: Any, y: Any) -> Any:
        return -y * f.__array_namespace__().exp(-self.value(-f, y))

    def conjugate(self, v: Values, y: Values) -> Values:
        return xlogy(y * v, y * v) + xlogy(1 - y * v, 1 - y * v)

    def conjugate_derivatives(self, v: Values, y: Values) -> tuple[Values, Values]:
        share = np.clip(y * v, 1e-300, 1 - 1e-16)
        return y * (np.log(share) - np.log1p(-share)), 1 / (share * (1 - share))


@dataclass(frozen=True)
class WeakStarPower(Loss):
    """d*(f − y)^p / p, for arrays (samples, outputs). It couples the outputs, so values are (samples, 1).

    Its dual variable lies in t·box, where t is the dual norm of v, and costs t^q / q beyond −yv.
    """

    name = "weak-star"
    p: float = 2.0

    def __post_init__(self) -> None:
        if not 1 <= self.p < math.inf:
            raise InputError(f"p must be finite and at least 1, not {self.p}")

    def distance(self, f: Any, y: Any) -> Any:
        return (abs(f - y) @ weak_star.square_weights(y.shape[1]).astype(y.dtype))[:, None]

    def value(self, f: Any, y: Any) -> Any:
        return self.distance(f, y) ** self.p / self.p

    def derivative(self, f: Any, y: Any) -> Any:
        signs = Absolute().derivative(f, y) * weak_star.square_weights(y.shape[1])[None]
        return self.distance(f, y) ** (self.p - 1) * signs

    def box(self, y: Values) -> tuple[Values, Values]:
        weights = np.broadcast_to(weak_star.square_weights(y.shape[1]), y.shape)
        return -weights, weights

    def conjugate(self, v: Values, y: Values) -> Values:
        linear = -np.sum(y * v, axis=1, keepdims=True)
        if self.p == 1:
            return linear
        q = self.p / (self.p - 1)
        with np.errstate(over="ignore"):
            return linear + np.max(np.abs(v) / self.box(y)[1], axis=1, keepdims=True) ** q / q


NAMED: dict[str, Loss] = {loss.name: loss for loss in (Squared(), Absolute(), Huber(), Logistic(), Hinge())}


def as_loss(value: Loss | str) -> Loss:
    """From a name; "huber:0.1" sets the threshold."""
    if isinstance(value, Loss):
        return value
    delta = parameter_of(value, "huber:")
    return lookup(NAMED, value, "loss") if delta is None else Huber(delta)

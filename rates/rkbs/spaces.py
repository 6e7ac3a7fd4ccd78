"""The spaces as values: the integral RKBS, the p-norm RKBS, and sums of them."""

import abc
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float

from rates.activations import Activation, ActivationLike, as_activation
from rates.blocks import row_blocks
from rates.errors import InputError, finite_array, lookup
from rates.rkbs.features import conjugate, lq
from rates.rkbs.kernels import Kernel, Points, exact_kernel
from rates.rkbs.measures import AbstractMeasure, Normal, Uniform

MEASURES: dict[str, type[Uniform] | type[Normal]] = {"uniform": Uniform, "normal": Normal}


class AbstractSpace(eqx.Module):
    """A Banach space of real functions whose norm is the least norm of a representation."""

    p: float

    @property
    @abc.abstractmethod
    def name(self) -> str: ...

    @abc.abstractmethod
    def leaves(self) -> tuple["Lp", ...]:
        """The spaces that are no sums, in order."""

    def __add__(self, other: "AbstractSpace") -> "Sum":
        """The ℓ¹ sum."""
        terms = [s.spaces if isinstance(s, Sum) and s.p == 1 else (s,) for s in (self, other)]
        return Sum([*terms[0], *terms[1]])

    def __repr__(self) -> str:
        return self.name


def _checked_p(p: Any) -> float:
    if isinstance(p, bool) or not isinstance(p, Real) or not 1 <= float(p) < math.inf:
        raise InputError(f"p must be a finite number of at least 1, not {p!r}; below 1 there is no norm")
    return float(p)


class Lp(AbstractSpace):
    """Definition 3.6: the functions f = ∫ σ(w·x) h(w) dπ(w), with the least L^p(π) norm of h.

    π is `measure`, by default uniform on the unit sphere. With `bias`, neurons act on (x, 1).
    """

    activation: Activation
    measure: AbstractMeasure
    bias: bool

    def __init__(
        self,
        p: float = 2,
        activation: ActivationLike = "relu",
        measure: AbstractMeasure | None = None,
        *,
        bias: bool = False,
    ) -> None:
        self.p, self.activation, self.bias = _checked_p(p), as_activation(activation), bool(bias)
        self.measure = Uniform() if measure is None else measure
        if not isinstance(self.measure, AbstractMeasure):
            raise InputError(f"{measure!r} is no measure; use rkbs.Uniform, Normal, Discrete or Sampled")
        if self.p == 1 and isinstance(self.measure, Normal):
            raise InputError("with p = 1 the weights must be bounded; use the uniform measure with a scale")

    @property
    def name(self) -> str:
        """For the named measures and activations, the text that `as_space` reads."""
        measure, columns = self.measure, self.measure.coordinates
        settings = {
            f"p={self.p:g}": self.p != 2,
            f"measure={type(measure).__name__.lower()}": not isinstance(measure, Uniform),
            f"scale={measure.scale:g}": measure.scale != 1,
            f"inputs={'+'.join(map(str, columns or ()))}": columns is not None,
        }
        return ",".join([self.activation.name, *(text for text, shown in settings.items() if shown)])

    def leaves(self) -> tuple["Lp", ...]:
        return (self,)

    def seen(self, x: Points) -> Points:
        """What unscaled weights act on: the measure's coordinates of x and the bias's 1, times its scale."""
        if (columns := self.measure.coordinates) is not None:
            if max(columns) >= x.shape[1]:
                raise InputError(
                    f"the space {self.name} uses input {max(columns)}, but the inputs are numbered 0 to "
                    f"{x.shape[1] - 1}; choose among those"
                )
            x = x[:, columns]
        return self.measure.scale * (np.column_stack([x, np.ones(len(x))]) if self.bias else x)

    def closed_form(self, x: Points) -> Kernel | None:
        return exact_kernel(self.activation, self.measure, self.seen(x[:1]).shape[1])

    def kernel(
        self, x: Float[ArrayLike, "points dim"], z: Float[ArrayLike, "others dim"] | None = None
    ) -> Float[np.ndarray, "points others"]:
        """The exact ∫ σ(w·x) σ(w·z) dπ(w), the reproducing kernel at p = 2. `z` is `x` by default."""
        x = finite_array(x, "x", "points", "dim")
        z = x if z is None else finite_array(z, "z", "points", "dim")
        if (kernel := self.closed_form(x)) is None:
            raise InputError(f"the kernel of {self.name} has no closed form; `interpolate` uses quadrature")
        if x.shape[1] != z.shape[1]:
            raise InputError(f"x has {x.shape[1]} columns and z has {z.shape[1]}; make them agree")
        symmetric, x, z = z is x, self.seen(x), self.seen(z)
        matrix = np.empty((len(x), len(z)))
        for block in row_blocks(len(x), len(z), 2**15):
            if symmetric:
                part = kernel(x[block], x[: block.stop])
                matrix[block, : block.stop], matrix[: block.stop, block] = part, part.T
            else:
                matrix[block] = kernel(x[block], z)
        return matrix


class Integral(Lp):
    """Definition 3.4: f = ∫ σ(w·x) dμ(w), with the least total variation of μ on the support of `measure`.

    On finitely many points this is the norm of `Lp(1)`, whose densities approach the atoms of the best μ.
    """

    def __init__(
        self,
        activation: ActivationLike = "relu",
        measure: AbstractMeasure | None = None,
        *,
        bias: bool = False,
    ) -> None:
        super().__init__(1, activation, measure, bias=bias)


class Sum(AbstractSpace):
    """Proposition 3.7: f = Σ f_i, with the least ℓ^p norm of the norms of the f_i. Terms may be sums."""

    spaces: tuple[AbstractSpace, ...]

    def __init__(self, spaces: Sequence["SpaceLike"], p: float = 1) -> None:
        if not isinstance(spaces, list | tuple) or not spaces:
            raise InputError("a sum needs a list of at least one space")
        self.p, self.spaces = _checked_p(p), tuple(as_space(space) for space in spaces)

    @property
    def name(self) -> str:
        return f"sum{'' if self.p == 1 else f'^{self.p:g}'}({'; '.join(s.name for s in self.spaces)})"

    def leaves(self) -> tuple[Lp, ...]:
        return tuple(leaf for space in self.spaces for leaf in space.leaves())


def combine(space: AbstractSpace, norms: Iterable[float], dual: bool = False) -> float:
    """The norm in `space`, or the dual norm, from those in its leaves."""
    norms = iter(norms)
    if not isinstance(space, Sum):
        return float(next(norms))
    terms = np.array([combine(term, norms, dual) for term in space.spaces])
    return lq(terms, conjugate(space.p) if dual else space.p)


SpaceLike = AbstractSpace | str | Sequence[AbstractSpace | str]


def as_space(value: SpaceLike, bias: bool = False) -> AbstractSpace:
    """From a list, which is an ℓ¹ sum, or from text such as "cosine,p=1.5,measure=normal,scale=2,inputs=0+3".

    `bias` applies to the spaces given as text.
    """
    if isinstance(value, AbstractSpace):
        return value
    if isinstance(value, list | tuple):
        return Sum([as_space(term, bias) for term in value])
    if not isinstance(value, str):
        raise InputError(f"a {type(value).__name__} is no space; use rkbs.Integral, rkbs.Lp or rkbs.Sum")
    activation, *pairs = (part.strip() for part in value.split(","))
    settings = {"p": "2", "measure": "uniform", "scale": "1", "inputs": ""}
    for key, _, text in (pair.partition("=") for pair in pairs):
        lookup(settings, key, "setting of a space")
        settings[key] = text
    try:
        p, scale = float(settings["p"]), float(settings["scale"])
        columns = [int(column) for column in settings["inputs"].split("+")] if settings["inputs"] else None
    except ValueError as error:
        raise InputError(
            f"cannot read the space {value!r}; write it like tanh,p=2,scale=4,inputs=0+3"
        ) from error
    return Lp(p, activation, lookup(MEASURES, settings["measure"], "measure")(scale, columns), bias=bias)

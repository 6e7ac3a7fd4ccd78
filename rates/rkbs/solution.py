"""What interpolation and fitting return."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from tabulate import tabulate

from rates.errors import InputError
from rates.rkbs.functions import Inputs, Model, Part, Values
from rates.rkbs.spaces import AbstractSpace


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The best function, which can be called, with the evidence. Parts follow `space.leaves()`.

    `lower` and `upper` enclose the least `objective`: the norm when interpolating, and otherwise the mean
    loss plus `penalty` times the norm. They are proved, up to round-off, if `certified`; else estimated.
    """

    space: AbstractSpace
    function: Model | None
    norm: float
    part_norms: Float[np.ndarray, " parts"]
    objective: float
    lower: float
    upper: float
    #: The dual variable: ζ(w) = Σ_i certificate_i σ(w·x_i) has dual norm at most 1.
    certificate: Float[np.ndarray, " points"]
    certified: bool
    converged: bool
    quadrature_error: float = 0.0
    nodes: int = 0
    penalty: float | None = None
    #: Why the norm is infinite, if it is.
    reason: str = ""

    @property
    def model(self) -> Model:
        if self.function is None:
            raise InputError(self.reason)
        return self.function

    @property
    def parts(self) -> tuple[Part, ...]:
        """The best split f = Σ f_i."""
        return self.model.parts

    def __call__(self, x: Inputs) -> Values:
        return self.model(x)

    @property
    def headline(self) -> str:
        if math.isinf(self.norm):
            return f"norm inf: {self.reason}"
        status = ("proved" if self.certified else "estimated") + ("" if self.converged else ", not converged")
        text = f"{self.objective:.7g}, between {self.lower:.7g} and {self.upper:.7g} ({status})"
        return f"norm {text}" if self.penalty is None else f"objective {text}; norm {self.norm:.7g}"

    def __repr__(self) -> str:
        if self.function is None or len(self.parts) == 1:
            return self.headline
        rows = zip(self.model.names, self.part_norms, strict=True)
        return f"{self.headline}\n{tabulate(rows, ['space', 'norm'], floatfmt='.6g')}"

"""What `rates.train` was asked, checked and put in the solver's terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rates.activations import Activation, ActivationLike, as_activation
from rates.errors import InputError, finite_array, lookup, positive, require_memory, sample_rows, whole_number
from rates.solvers.interior import Outputs
from rates.solvers.losses import Loss, WeakStarPower, as_loss
from rates.solvers.oracles import Dictionary, Inputs, Neurons, Oracle, best_oracle, features_of
from rates.solvers.problems import Lasso, RowLasso
from rates.solvers.rows import unit
from rates.training.scaling import Scaling

#: d* gives later outputs less than 2^-32 of the weight, which no attainable gap would notice.
MOST_WEAK_STAR_OUTPUTS = 32


@dataclass(frozen=True, eq=False)
class Request:
    """`x` and `y` are as the user gave them, but that labels are −1 and 1."""

    x: Inputs
    y: Outputs
    loss: Loss
    activation: Activation
    scaling: Scaling
    dictionary: Neurons | None
    debias: bool
    tolerance: float | None
    rounds: int | None
    seed: int
    progress: bool

    def problem(self, penalty: float, rows: Any = slice(None)) -> Lasso:
        several = isinstance(self.loss, WeakStarPower) and self.y.shape[1] > 1
        return (RowLasso if several else Lasso)(self.scaling.outputs(self.y[rows]), self.loss, penalty)

    def oracle(self, rows: Any = slice(None)) -> Oracle:
        x = self.scaling.inputs(self.x[rows])
        if self.dictionary is not None:
            return Dictionary(features_of(x, self.dictionary, self.activation))
        return best_oracle(x, self.activation, seed=self.seed)

    def vectors(self, neurons: Neurons) -> Neurons:
        """The oracle's neurons as weight vectors."""
        return neurons if self.dictionary is None else self.dictionary[neurons[:, 0].astype(int)]


def checked_request(
    x: Any,
    y: Any,
    *,
    loss: Loss | str,
    norm: str,
    p: float | None,
    bias: bool,
    activation: ActivationLike,
    standardise: bool,
    dictionary: Any,
    debias: bool,
    tolerance: float | None,
    rounds: int | None,
    seed: int,
    progress: bool,
) -> Request:
    x, y = sample_rows(x, "x", "dim"), sample_rows(y, "y", "outputs")
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows but y has {len(y)}; give one sample in each row of both")
    loss, activation = _data_term(as_loss(loss), norm, p), as_activation(activation)
    y = loss.targets(y)
    if isinstance(loss, WeakStarPower):
        activation.require_leak()
        if y.shape[1] > MOST_WEAK_STAR_OUTPUTS:
            raise InputError(
                f"d* weighs output j by 2^-j, so it cannot fit {y.shape[1]} outputs; "
                f"use the strong norm, or keep at most {MOST_WEAK_STAR_OUTPUTS}"
            )
    scaling = Scaling.standard(x, y, bias, loss.classifies) if standardise else Scaling.identity(x, y, bias)
    for name, array in {"x": scaling.lifted(x), "y": scaling.outputs(y)}.items():
        if array.any() and not 1e-30 < np.abs(array).max() < 1e30:
            raise InputError(f"{name} has the size {np.abs(array).max():.0e}; rescale it, or standardise")
    if dictionary is not None:
        dictionary = _dictionary(dictionary, x.shape[1] + bool(bias), standardise)
    columns = 1000 + 4 * x.shape[1] + 30 * y.shape[1] + (0 if dictionary is None else 2 * len(dictionary))
    require_memory(8 * len(x) * columns, f"training on {len(x):,} samples", "use fewer samples or neurons")
    if tolerance is not None and positive(tolerance, "the tolerance") >= 1:
        raise InputError(f"the tolerance is a relative gap, so it must be below 1, not {tolerance}")
    rounds = None if rounds is None else whole_number(rounds, "rounds")
    seed = whole_number(seed, "seed", 0)
    return Request(x, y, loss, activation, scaling, dictionary, debias, tolerance, rounds, seed, progress)


def _data_term(loss: Loss, norm: str, p: float | None) -> Loss:
    if not lookup({"strong": False, "weak-star": True}, norm, "norm"):
        if p is not None:
            raise InputError("p is the power of d*; choose the weak-star norm, or leave p out")
        return loss
    if loss.name not in ("squared", "absolute"):
        raise InputError(
            f"the weak-star data term is a power of d*; use the strong norm for the {loss.name} loss"
        )
    if loss.name == "absolute" and p not in (None, 1):
        raise InputError(f"the absolute loss is p = 1, not p = {p}; give only one of them")
    return WeakStarPower(positive(p, "p") if p is not None else 1.0 if loss.name == "absolute" else 2.0)


def _dictionary(value: Any, dim: int, standardise: bool) -> Neurons:
    neurons = finite_array(value, "the dictionary", "neurons", "dim")
    if standardise:
        raise InputError("a dictionary acts on the inputs as they are; scale them yourself, or leave it out")
    if neurons.shape[1] != dim:
        raise InputError(f"the dictionary has {neurons.shape[1]} columns; give it {dim}, counting any bias")
    return np.pad(unit(neurons), [(0, 0), (0, max(0, 2 - dim))])

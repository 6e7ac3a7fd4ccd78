"""`worst_input`."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from rates.errors import InputError, require_memory, whole_number
from rates.spaces import AbstractNorm, as_norm, row_norms
from rates.targets.base import AbstractTarget
from rates.targets.networks import AbstractNetwork, Layer
from rates.worst.ascent import ascend, is_homogeneous
from rates.worst.circle import bracket


@dataclass(frozen=True, eq=False, repr=False)
class WorstInput:
    """An input `x` in the unit ball and the `error` there, which is a lower bound on the largest error.

    `upper` is an upper bound on the largest error, or ∞. `constant` is √n · error / (‖a‖ ‖x‖), with (x, 1) in
    place of x if the target has a bias; it is None if the target has no mass.
    """

    x: Float[np.ndarray, " dim"]
    error: float
    upper: float
    constant: float | None

    @property
    def exact(self) -> bool:
        return self.upper < math.inf

    def __repr__(self) -> str:
        found = f"error {self.error:.6g}" + (
            "" if self.constant is None else f", constant {self.constant:.4g}"
        )
        return f"WorstInput({found}; {'exact' if self.exact else 'a lower bound'})"


def worst_input(
    target: AbstractTarget,
    network: AbstractNetwork,
    *,
    norm: AbstractNorm | str = "weak-star",
    starts: int = 64,
    steps: int = 200,
    seed: int = 0,
) -> WorstInput:
    """The largest `norm` of network(x) − target(x) that can be found in the unit ball of the target's inputs.

    In the plane, with ReLU or leaky ReLU and no biases, the answer is exact. Otherwise it is the best of
    `starts` ascents of `steps` steps each, and so only a lower bound.
    """
    if not (isinstance(target, AbstractTarget) and isinstance(network, AbstractNetwork)):
        raise InputError("give a target and then a finite network, such as rates.sample(target, 256)")
    if (network.dim, network.outputs) != (target.dim, target.outputs):
        raise InputError(
            f"the target maps {target.dim} → {target.outputs} but the network {network.dim} → "
            f"{network.outputs}; give a network of the same shape"
        )
    norm, seed = as_norm(norm, target.codomain), whole_number(seed, "seed", 0)
    starts, steps = whole_number(starts, "starts"), whole_number(steps, "steps")
    # This also refuses a target that has no exact f.
    target(np.zeros((1, target.dim)))
    if target.dim == 2 and is_homogeneous(target, network):
        x, upper = bracket(target, network, norm)
    else:
        values = target.dim + target.outputs + _hidden_units(target) + _hidden_units(network)
        require_memory(48 * starts * values, f"{starts:,} ascents at once", "use fewer starts")
        x, upper = ascend(target, network, norm, starts, steps, seed), math.inf
    error = row_norms(network(x[None]) - target(x[None]), norm).item()
    mass = 0 if target.activation.leak is None else target.mass
    scale = mass * row_norms(target.lift(x[None]), target.domain).item()
    return WorstInput(
        x, error, max(upper, error), math.sqrt(network.width) * error / scale if scale else None
    )


def _hidden_units(target: AbstractTarget) -> int:
    if not isinstance(target, AbstractNetwork):
        return 0
    return target.width * (1 if isinstance(target, Layer) else target.outputs)

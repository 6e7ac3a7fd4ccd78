"""The targets on which Monte-Carlo sampling is as bad as it can be."""

import numpy as np
from jaxtyping import Float

from rates.activations import ActivationLike
from rates.errors import whole_number
from rates.targets.networks import Atoms
from rates.targets.spherical import signed_masses


class Extremal(Atoms):
    """Attains the sharp bound of a sampler at x = e₁, at every width; ℓ¹ → ℓ^∞. Its mass, 1, is its F₁ norm.

    The plus part is uniform on ±(1, 1) and the minus part on ±(1, −1), so each neuron is a fair coin at e₁:
    the worst case for samplers that draw each sign apart. With `iid` there is one atom of each sign, (1, 1)
    and (1, −1), so a signed draw is ±1. Every output repeats the scalar, since the weights of d* sum to 1
    only over many coordinates.
    """

    def __init__(
        self,
        positive: float = 0.5,
        outputs: int = 53,
        *,
        iid: bool = False,
        activation: ActivationLike = "relu",
    ) -> None:
        rows, weights = np.array([[1.0, 1.0], [1.0, -1.0]]), np.array(signed_masses(positive))
        if not iid:
            rows, weights = np.vstack([rows, -rows]), np.tile(weights / 2, 2)
        operators = np.repeat(rows[:, None], whole_number(outputs, "outputs"), axis=1)
        super().__init__(operators, weights, domain=1, activation=activation, minimal=True)

    @property
    def default_inputs(self) -> Float[np.ndarray, "1 2"]:
        return np.array([[1.0, 0.0]])

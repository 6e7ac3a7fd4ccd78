"""A target on the circle whose source element is known, so that Bregman distances are exact."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from rates.samplers.points import on_circle
from rates.spaces import weak_star
from rates.targets.networks import Atoms


@dataclass(frozen=True)
class CircleSource:
    """Four atoms that meet the source condition for inputs uniform on the circle, one output a phase.

    Row j of atom l points along phases_j + lπ/2. T* multiplies cos 2t by 1/(3π), so ω_j = 3π β_j cos 2(t −
    phases_j) gives ζ(K) = Σ_j β_j ‖k_j‖ cos 2(θ_j − phases_j), where β is the weights of d* scaled to sum 1.
    ζ lies in [−1, 1] and equals the sign of each atom, which proves that the norm 2.5 is the least.
    """

    phases: tuple[float, ...] = (0.0,)

    @property
    def target(self) -> Atoms:
        angles = np.arange(4)[:, None] * np.pi / 2 + self.phases
        return Atoms(on_circle(angles), np.array([1, -0.7, 0.5, -0.3]), minimal=True)

    @property
    def _weights(self) -> Float[np.ndarray, " outputs"]:
        return weak_star.square_weights(len(self.phases))

    def _waves(self, vectors: Float[np.ndarray, "*shape 2"]) -> Float[np.ndarray, "*rest outputs"]:
        angles = np.arctan2(vectors[..., 1], vectors[..., 0])
        return self._weights / self._weights.sum() * np.cos(2 * (angles - self.phases))

    def omega(self, x: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, "points outputs"]:
        """The source element at unit inputs."""
        return 3 * np.pi * self._waves(x[:, None])

    def omega_sizes(self, x: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, " points"]:
        """‖ω(x)‖ in the dual norm of d*."""
        return np.max(np.abs(self.omega(x)) / self._weights, axis=1)

    def zeta(self, operators: Float[np.ndarray, "atoms outputs 2"]) -> Float[np.ndarray, " atoms"]:
        """The certificate T*ω."""
        return np.sum(np.linalg.norm(operators, axis=-1) * self._waves(operators), axis=-1)

    def bregman(self, network: Atoms) -> float:
        """D(a, a†) = ‖a‖ − ⟨ζ, a⟩. It is 0 for the zero network too, so check the predictions as well."""
        return float(network.weight_norm - network.weights @ self.zeta(network.operators))

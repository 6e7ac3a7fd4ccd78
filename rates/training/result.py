"""A trained network, with the evidence of how near it is to the optimum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float
from tabulate import tabulate

from rates.errors import InputError, finite_array
from rates.files.atomic import PathLike
from rates.solvers.losses import WeakStarPower
from rates.solvers.oracles import features_of
from rates.targets.networks import Atoms, Layer
from rates.training.request import Request
from rates.training.selection import Trial


class StoppedShort(UserWarning):
    """Training ended with a gap above its tolerance."""


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """With `standardise`, all but the networks are in the units of the scaled data."""

    network: Atoms | Layer
    #: The network before any debiasing. The objective, gap and norm are its own.
    penalised: Atoms | Layer
    penalty: float
    objective: float
    #: If `certified`, no network's objective is below `objective − gap`. Otherwise an estimate.
    gap: float
    certified: bool
    tolerance: float
    #: The variation norm ‖a‖.
    norm: float
    #: The generalised residuals v that give the lower bound.
    dual: Float[np.ndarray, "samples outputs"]
    #: The objective and the lower bound after each round.
    history: Float[np.ndarray, "rounds 2"]
    #: The penalties that validation compared; none if the penalty was given.
    trials: tuple[Trial, ...]
    request: Request

    @property
    def relative_gap(self) -> float:
        return self.gap / self.objective if self.objective else 0.0

    @property
    def converged(self) -> bool:
        return self.relative_gap <= self.tolerance

    @property
    def width(self) -> int:
        """The number of neurons; 0 for the zero network, which is stored as one zero neuron."""
        return self.network.width if self.norm else 0

    @property
    def status(self) -> str:
        gap = f"{'a certified' if self.certified else 'an estimated'} relative gap of {self.relative_gap:.2g}"
        if self.converged:
            return f"converged to {gap}"
        return f"stopped short of {self.tolerance:g}, at {gap}, after {len(self.history) - 1} rounds"

    @cached_property
    def fitted(self) -> Float[np.ndarray, "samples outputs"]:
        return self.network(self.request.x)

    def __call__(self, x: Float[ArrayLike, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        return self.network(x)

    def certificate(self, neurons: Float[ArrayLike, "neurons dim"]) -> Float[np.ndarray, "neurons outputs"]:
        """ζ(w) = mean_i σ(w·x_i) v_i / λ for each row w, whose last entry is any bias.

        In the strong norm, ‖ζ(w)‖₂ ≤ 1 for ‖w‖₂ = 1, with equality at the network's neurons. For an operator
        K, add up output j of row j.
        """
        x = self.request.scaling.lifted(self.request.x)
        neurons = finite_array(neurons, "neurons", "neurons", "dim")
        if neurons.shape[1] != x.shape[1]:
            raise InputError(f"the neurons have {neurons.shape[1]} columns; give them {x.shape[1]}")
        parts = np.array_split(neurons, 1 + len(neurons) * len(x) // 2**22)
        scores = [features_of(x, part, self.request.activation).T @ self.dual for part in parts]
        return np.vstack(scores) / (len(x) * self.penalty)

    def summary(self) -> dict[str, Any]:
        """What `rates train --json` prints."""
        loss, y = self.request.loss, self.request.y
        if loss.classifies:
            error = {"misclassified": float(np.mean(y * self.fitted <= 0))}
        else:
            size = np.abs(y).max() or 1.0
            miss = np.linalg.norm((self.fitted - y) / size) / (np.linalg.norm(y / size) or 1.0)
            error = {"relative_error": float(miss)}
        names = "penalty width norm objective gap relative_gap certified converged status"
        return {
            "samples": len(y),
            "inputs": self.network.dim,
            "outputs": self.network.outputs,
            "loss": f"weak-star, p = {loss.p:g}" if isinstance(loss, WeakStarPower) else loss.name,
            **{name: getattr(self, name) for name in names.split()},
            "debiased": self.request.debias,
            **error,
            "trials": [trial._asdict() for trial in self.trials],
        }

    def plot(self, path: PathLike) -> None:
        """Save the fit, the gap by round and any validation curve, as .svg, .pdf or .png."""
        from rates.plots.style import figure
        from rates.plots.training import draw_training

        with figure(path) as canvas:
            draw_training(canvas, self)

    def __repr__(self) -> str:
        facts = self.summary()
        chosen = f", the best of {len(self.trials)} on held-out samples" if self.trials else ""
        error = "misclassified" if self.request.loss.classifies else "relative_error"
        rows = [
            ("samples × inputs → outputs", "{samples} × {inputs} → {outputs}".format(**facts)),
            ("loss", facts["loss"]),
            ("penalty", f"{self.penalty:.3g}{chosen}"),
            ("neurons", f"{self.width}{', debiased' if self.request.debias else ''}"),
            ("norm", f"{self.norm:.6g}"),
            ("objective", f"{self.objective:.8g}"),
            ("gap" if self.certified else "gap (estimate)", f"{self.gap:.2g}"),
            (f"{error.replace('_', ' ')} in training", f"{facts[error]:.3g}"),
            ("status", self.status),
        ]
        return tabulate(rows, tablefmt="plain", disable_numparse=True)

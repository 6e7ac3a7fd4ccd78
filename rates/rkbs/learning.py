"""Multiple-kernel learning: a sum of norms chooses among activations and measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float
from tabulate import tabulate
from tqdm import tqdm

from rates.errors import positive, whole_number
from rates.rkbs.constraints import Matrix, Vector
from rates.rkbs.functions import Inputs, Model, Values
from rates.rkbs.goals import Regularised
from rates.rkbs.grids import Grid
from rates.rkbs.problems import Outputs, checked_data, fit, scalar_loss, solution_from
from rates.rkbs.refinement import COARSE, Refinement, check_size
from rates.rkbs.solution import Solution
from rates.rkbs.spaces import AbstractSpace, as_space, combine
from rates.solvers.losses import Loss
from rates.training.scaling import Scaling
from rates.training.selection import Trial, best_trial, held_out, search_penalties

# A sum of norms favours the shortest waves on offer and overfits with them, so validation sets the shortest.
_WAVE_SCALES = (1, 2, 4, 8, 16, 32)


def _default_spaces(scale: float) -> list[str]:
    """For standardised inputs: kinks, smooth steps, and waves of two lengths."""
    waves = [f"cosine,measure=normal,scale={each}" for each in (scale / 2, scale)]
    return ["relu,measure=normal", "tanh,measure=normal", *waves]


@dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """`model` acts on the data as they were given. `solution` is in the units of the standardised data."""

    model: Model
    solution: Solution
    penalty: float
    loss: Loss
    #: The relative ℓ² error on the training data, or the share misclassified.
    error: float
    samples: int
    #: The penalties that validation compared; none if the penalty was given.
    trials: tuple[Trial, ...]

    def __call__(self, x: Inputs) -> Values:
        return self.model(x)

    @property
    def shares(self) -> Float[np.ndarray, " parts"]:
        """Each space's share of the norms. With p = 2 in every space, these are the kernels' weights."""
        norms = self.solution.part_norms
        return norms / (norms.sum() or 1)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(name for name, share in zip(self.model.names, self.shares, strict=True) if share > 0)

    def summary(self) -> dict[str, Any]:
        """What `rates train --kernels --json` prints."""
        found = self.solution
        parts = zip(self.model.names, found.part_norms, self.shares, strict=True)
        return {
            "samples": self.samples,
            "inputs": self.model.dim,
            "outputs": 1,
            "loss": self.loss.name,
            "penalty": self.penalty,
            "gap": found.upper - found.lower,
            **{name: getattr(found, name) for name in ("norm", "objective", "certified", "converged")},
            "misclassified" if self.loss.classifies else "relative_error": self.error,
            "spaces": [{"space": name, "norm": norm, "share": share} for name, norm, share in parts],
            "trials": [trial._asdict() for trial in self.trials],
        }

    def __repr__(self) -> str:
        chosen = f", the best of {len(self.trials)} on held-out samples" if self.trials else ""
        error = "misclassified" if self.loss.classifies else "relative error"
        return (
            f"{tabulate(self.summary()['spaces'], 'keys', floatfmt='.4g')}\n\n"
            f"{self.loss.name} loss, penalty {self.penalty:.3g}{chosen}\n"
            f"{self.solution.headline}\n{error} in training {self.error:.3g}"
        )


def learn(
    x: Inputs,
    y: Outputs,
    spaces: AbstractSpace | Sequence[AbstractSpace | str] | str | None = None,
    *,
    penalty: float | None = None,
    loss: Loss | str = "squared",
    bias: bool = True,
    standardise: bool | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Learned:
    """Minimise the mean loss of f = Σ f_i plus `penalty` · Σ ‖f_i‖, which drops the spaces of little use.

    Args:
        spaces: The candidates, as spaces or as text. By default ReLU, tanh and two cosine spaces, whose
            scale is chosen with the penalty.
        penalty: By default it is chosen on a fifth of the samples, and all are then fitted.
        bias: Whether the spaces given as text act on (x, 1), and standardising may centre the data.
        standardise: Scale the data as `rates.train` does. By default only for the default spaces.
        progress: Show a bar on standard error, if that is a terminal and the run is long.
    """
    (x, y), loss, seed = checked_data(x, y), scalar_loss(loss), whole_number(seed, "seed", 0)
    y, penalty = loss.targets(y), None if penalty is None else positive(penalty, "the penalty")
    offers = [
        as_space(each, bias) for each in (map(_default_spaces, _WAVE_SCALES) if spaces is None else [spaces])
    ]
    scaling = Scaling.identity(x, y[:, None], False)
    if spaces is None if standardise is None else standardise:
        scaling = Scaling.standard(x, y[:, None], bias, loss.classifies)
    inputs, outputs = scaling.lifted(x)[:, : x.shape[1]], scaling.outputs(y[:, None])[:, 0]
    check_size(offers[0], inputs, interpolates=False)
    with tqdm(unit=" fits", delay=1, leave=False, disable=None if progress else True) as bar:
        space, penalty, trials = _Validation(inputs, outputs, loss, seed, bar).choose(offers, penalty)
    found = fit(inputs, outputs, space, penalty=penalty, loss=loss, tolerance=tolerance, seed=seed)
    parts = tuple(replace(part, weights=scaling.y_scale * part.weights) for part in found.parts)
    model = Model(parts, found.model.names, scaling.x_centre, scaling.x_factor, float(scaling.y_centre[0]))
    f = model(x)
    error = np.mean(y * f <= 0) if loss.classifies else np.hypot.reduce(f - y) / (np.hypot.reduce(y) or 1)
    return Learned(model, found, float(penalty), loss, abs(float(error)), len(y), trials)


class _Validation:
    def __init__(self, x: Matrix, y: Vector, loss: Loss, seed: int, bar: tqdm) -> None:
        self.x, self.y, self.loss, self.seed, self.bar, self.held = x, y, loss, seed, bar, held_out(x, seed)

    def choose(
        self, offers: list[AbstractSpace], penalty: float | None
    ) -> tuple[AbstractSpace, float, tuple[Trial, ...]]:
        """The best space and penalty, and the trials. Rougher offers are tried while they help."""
        if not (self.held.any() and self._largest(offers[0])) or (penalty and len(offers) == 1):
            return offers[0], penalty or 1e-3 * self._largest(offers[0]) or 1.0, ()
        tried, zero = [], float(self.loss.mean(0 * self.y[self.held], self.y[self.held]))
        for space in offers:
            attempt = partial(self._attempt, space)
            tried.append((attempt(penalty),) if penalty else search_penalties(attempt, self._largest(space)))
            losses = [best_trial(trials).validation for trials in tried]
            best = int(np.argmax(np.array(losses) <= 1.01 * min(losses)))
            # While little is explained, the signal may lie in still shorter waves.
            if len(tried) - best > (2 if min(losses) < 0.7 * zero else 4):
                break
        return offers[best], best_trial(tried[best]).penalty, () if penalty else tried[best]

    def _largest(self, space: AbstractSpace) -> float:
        """From about this penalty on, the zero function is optimal."""
        v, rng = self.loss.derivative(0 * self.y, self.y) / len(self.y), np.random.default_rng(self.seed)
        duals = (Grid(leaf, self.x).with_nodes(1024, rng).dual(v) for leaf in space.leaves())
        return combine(space, duals, dual=True)

    def _attempt(self, space: AbstractSpace, penalty: float) -> Trial:
        x, y, held = self.x, self.y, self.held
        goal = Regularised(y[~held], self.loss, penalty)
        f = solution_from(
            space, Refinement(space, x[~held], goal, COARSE, self.seed).roughly(), COARSE, goal
        )(x)
        self.bar.update()
        return Trial(penalty, *(float(self.loss.mean(f[rows], y[rows])) for rows in (~held, held)))

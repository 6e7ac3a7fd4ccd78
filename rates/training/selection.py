"""Choosing the penalty on held-out samples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

#: With fewer different inputs, none can be spared.
LEAST_SAMPLES = 5
_DECADES = 8


class Trial(NamedTuple):
    """The data term at one penalty, on the samples that were fitted and on those held out."""

    penalty: float
    training: float
    validation: float


def held_out(x: Float[np.ndarray, "samples dim"], seed: int) -> Bool[np.ndarray, " samples"]:
    """A random fifth of the different inputs. Repeats stay together, or they would reward memorising."""
    different, which = np.unique(x, axis=0, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(different))[which] < len(different) // LEAST_SAMPLES


def search_penalties(fit: Callable[[float], Trial], largest: float) -> tuple[Trial, ...]:
    """Try penalties from `largest` down, on a grid of half decades, until validation stops improving.

    The trials come back by falling penalty. Whole decades are taken while each halves the validation loss.
    """
    trials: dict[int, Trial] = {}

    def visit(step: int) -> Trial:
        if step not in trials:
            trials[step] = fit(largest * 10 ** (-step / 2))
        return trials[step]

    record, improved, step = visit(0).validation, 0, 2
    while step <= 2 * _DECADES:
        trial = visit(step)
        falling = trial.validation < record / 2
        if trial.validation < 0.95 * record:
            record, improved = trial.validation, step
        # Until the network overfits, a plateau may only mean that finer detail needs a smaller penalty.
        if step - improved >= (2 if trial.training < trial.validation / 2 else 6):
            break
        step += 2 if falling else 1
    best = min(trials, key=lambda step: trials[step].validation)
    visit(max(best - 1, 0))
    visit(min(best + 1, max(trials)))
    return tuple(trials[step] for step in sorted(trials))


def best_trial(trials: tuple[Trial, ...]) -> Trial:
    """The largest penalty whose validation loss is within 1% of the least."""
    least = min(trial.validation for trial in trials)
    return next(trial for trial in trials if trial.validation <= 1.01 * least)

"""Moving the selected neurons, so that they also stand in for the ones left out."""

from collections.abc import Callable
from functools import partial

import jax.random as jr
import numpy as np
from jaxtyping import Float, PRNGKeyArray

from rates.compression.calibration import Calibration, Rows, hidden
from rates.compression.selection import best_ridge, like
from rates.samplers.fitting import as_pool
from rates.solvers.imitation import BATCH, Network, Taught, imitate
from rates.solvers.refit import solve
from rates.targets.networks import Layer

Rounding = Callable[[Layer], Layer]
_MOST_NOISE = 0.3
# A round of Adam takes about this many operations, within these numbers of steps.
_WORK, _FEWEST_STEPS, _MOST_STEPS = 2e10, 600, 2000
# Each round's rate. The next is run only if this one cut the error by the share below.
_RATES, _WORTH_MORE = (0.005, 0.06, 0.02, 0.005), 0.05


def _network(layer: Layer) -> Network:
    return Network(*as_pool(layer), layer.b_out)


def _layer(small: Layer, moved: Network) -> Layer:
    right, left = np.asarray(moved.atoms.right), np.asarray(moved.atoms.left)  # type: ignore[union-attr]
    b_in = right[:, -1] if small.bias else None
    return like(small, w_in=right[:, : small.dim], w_out=left.T, b_in=b_in, b_out=moved.offset)


def _refitting(small: Layer, rows: Rows) -> Callable[[Float[np.ndarray, "outputs width"], float], Layer]:
    """From prior output weights and a ridge, to `small` with the output weights that fit these rows."""
    h, y = hidden(small, rows.x), rows.y
    mean_h, mean_y = h.mean(axis=0), y.mean(axis=0)
    if small.b_out is not None:
        # The exact zeros keep round-off in a constant neuron from looking like a signal.
        h, y = np.where(np.ptp(h, axis=0) > 0, h - mean_h, 0), y - mean_y
    gram, cross = h.T @ h, h.T @ y

    def refitted(prior: np.ndarray, ridge: float) -> Layer:
        w_out = solve(gram, cross, prior.T, ridge).T
        return like(small, w_out=w_out, b_out=None if small.b_out is None else mean_y - w_out @ mean_h)

    return refitted


def polish(
    layer: Layer,
    start: Layer,
    original_weights: Float[np.ndarray, "outputs width"],
    calibration: Calibration,
    ridge: float,
    rounded: Rounding,
    key: PRNGKeyArray,
) -> Layer | None:
    """A layer that beats `start` on the validation rows, which `start` must not have seen; or None.

    The original layer labels noisy copies of the inputs, so Adam never runs out of data. The ridge that
    validation chose measures how scarce the real rows are, and so sets the noise.
    """
    fitting, validation = calibration.fitting, calibration.validation

    def error(candidate: Layer) -> float:
        return validation.error(rounded(candidate))[0]

    x = layer.lift(fitting.x)
    noise = min(_MOST_NOISE, np.sqrt(ridge)) * x.std(axis=0)
    examples = Taught(x, noise, _network(layer), layer.activation)
    work = 2 * BATCH * (layer.dim + layer.outputs) * (layer.width + 3 * start.width)
    steps = int(np.clip(_WORK / work, _FEWEST_STEPS, _MOST_STEPS))
    scale = float(fitting.y.std(axis=0).mean() or 1)

    small, least, gained = start, error(start), None
    for index, rate in enumerate(_RATES):
        moved = imitate(
            _network(small),
            examples,
            layer.activation,
            scale,
            steps=steps,
            rate=rate,
            key=jr.fold_in(key, index),
        )
        if moved is None:
            break
        candidate = rounded(_layer(small, moved))
        refitted = _refitting(candidate, fitting)
        options = []
        for prior in (candidate.w_out, original_weights):
            with_prior = partial(refitted, prior)
            chosen = best_ridge(lambda ridge, fit=with_prior: error(fit(ridge)))  # type: ignore[misc]
            options.append((error(with_prior(chosen)), prior, chosen))
        reached, prior, chosen = min(options, key=lambda option: option[0])
        before = least
        if reached < least:
            small, least, gained = candidate, reached, (prior, chosen)
        if reached > (1 - _WORTH_MORE) * before:
            break
    if gained is None:
        return None
    everything = Rows(*(np.vstack(pair) for pair in zip(fitting, validation, strict=True)))
    return rounded(_refitting(small, everything)(*gained))

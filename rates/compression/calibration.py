"""One pass over the calibration inputs, which keeps sums and a bounded number of rows."""

import mmap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from rates.activations import activate
from rates.errors import InputError
from rates.solvers.refit import eighths
from rates.targets.networks import Layer

FEWEST_ROWS = 16
_BLOCK = 2048
# The most rows that are kept for moving neurons, for choosing settings and for the reported error.
_KEPT = 8192, 2048, 2048
_VALIDATION, _HELD_OUT = 3, 7


def hidden(layer: Layer, x: Float[np.ndarray, "rows dim"]) -> Float[np.ndarray, "rows width"]:
    """The activations, in the dtype of x."""
    t = x @ layer.w_in.T.astype(x.dtype, copy=False)
    if layer.b_in is not None:
        t += layer.b_in
    return activate(layer.activation, t)


def outputs(layer: Layer, x: Float[np.ndarray, "rows dim"]) -> Float[np.ndarray, "rows outputs"]:
    """`layer(x)` in NumPy and the dtype of x, so that no width needs a compilation."""
    w_out = layer.w_out.T.astype(x.dtype, copy=False)
    y = np.vstack([hidden(layer, x[start : start + _BLOCK]) @ w_out for start in range(0, len(x), _BLOCK)])
    return y if layer.b_out is None else y + layer.b_out.astype(x.dtype)


class Rows(NamedTuple):
    """Inputs, and the original layer's outputs on them."""

    x: Float[np.ndarray, "rows dim"]
    y: Float[np.ndarray, "rows outputs"]

    def error(self, layer: Layer) -> tuple[float, float]:
        """‖layer(x) − y‖/‖y‖ over all the rows, and its standard error by the delta method."""
        wrong, whole = np.sum((outputs(layer, self.x) - self.y) ** 2, axis=1), np.sum(self.y**2, axis=1)
        if not wrong.any():
            return 0.0, 0.0
        if not whole.any():
            return np.inf, 0.0
        ratio = wrong.sum() / whole.sum()
        # Neighbouring rows are often related, so the spread is that of runs of rows.
        runs = np.array([run.sum() for run in np.array_split(wrong - ratio * whole, min(32, len(wrong)))])
        spread = np.sqrt(len(runs) * runs.var(ddof=1)) / whole.sum() if len(runs) > 1 else ratio
        return float(np.sqrt(ratio)), float(spread / (2 * np.sqrt(ratio)))


class Sums:
    """The count, sum and Gram matrix of the rows of activations added so far."""

    def __init__(self, width: int) -> None:
        self.count, self.total, self.gram = 0, np.zeros(width), np.zeros((width, width))

    def add(self, h: Float[np.ndarray, "rows width"]) -> None:
        if len(h):
            self.count += len(h)
            self.total += h.sum(axis=0)
            self.gram += h.T @ h


class Calibration(NamedTuple):
    """What compression knows of the inputs. Settings are fitted on `fitting` and chosen on `validation`.

    `fitting_sums` covers every fitting row and `all_sums` the validation rows too. Neither sees `held_out`.
    """

    fitting_sums: Sums
    all_sums: Sums
    fitting: Rows
    validation: Rows
    held_out: Rows


def as_rows(x: Any, layer: Layer, name: str, least: int) -> np.ndarray:
    """`x` with one input a row, and no copy made: leading axes, such as batch and position, are merged."""
    try:
        x = np.asanyarray(x)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the {name} inputs must be an array of real numbers: {error}") from error
    if x.ndim < 2 or x.shape[-1] != layer.dim:
        raise InputError(
            f"the {name} inputs have shape {x.shape} but the layer takes dimension {layer.dim}; "
            f"give them the shape (rows, {layer.dim})"
        )
    if (rows := x.size // layer.dim) < least:
        raise InputError(f"{rows} {name} rows are too few; give at least {least}, and better many more")
    return x.reshape(rows, layer.dim)


def _blocks(x: np.ndarray, name: str) -> Iterator[tuple[int, Float[np.ndarray, "rows dim"]]]:
    mapping = x
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base  # type: ignore[assignment]
    for start in range(0, len(x), _BLOCK):
        try:
            block = np.asarray(x[start : start + _BLOCK]).astype(np.float64, casting="same_kind")
        except TypeError as error:
            raise InputError(f"the {name} inputs must be real numbers, not {x.dtype}") from error
        if not (finite := np.isfinite(block).all(axis=1)).all():
            raise InputError(
                f"the {name} inputs have NaN or infinite values, first in row {start + finite.argmin()}; "
                "remove or replace them"
            )
        yield start, block
        # Pages of a mapped file would otherwise stay resident, and count as this process's memory.
        if isinstance(mapping, mmap.mmap) and getattr(x, "mode", "") == "r" and hasattr(mapping, "madvise"):
            mapping.madvise(mmap.MADV_DONTNEED)


def _every(share: float, rows: int, most: int) -> int:
    """A stride that keeps at most about `most` of this share of the rows."""
    return max(1, int(np.ceil(share * rows / most)))


def calibrate(layer: Layer, x: np.ndarray, held_out: np.ndarray | None = None) -> Calibration:
    """An eighth of the rows of `x` is for validation, and another is held out unless `held_out` is given."""
    fitting_sums, all_sums = Sums(layer.width), Sums(layer.width)
    strides = [_every(share, len(x), most) for share, most in zip((3 / 4, 1 / 8, 1 / 8), _KEPT, strict=True)]
    kept: list[list[np.ndarray]] = [[], [], []]
    for start, block in _blocks(x, "calibration"):
        labels, index = eighths(len(x), start, start + len(block)), start + np.arange(len(block))
        validating, scoring = labels == _VALIDATION, (labels == _HELD_OUT) & (held_out is None)
        fitting = ~validating & ~scoring
        for sums, chosen in ((fitting_sums, fitting), (all_sums, validating)):
            if chosen.any():
                sums.add(hidden(layer, block[chosen]))
        for rows, chosen, stride in zip(kept, (fitting, validating, scoring), strides, strict=True):
            rows.append(block[chosen & (index % stride == 0)])
    all_sums.count += fitting_sums.count
    all_sums.total += fitting_sums.total
    all_sums.gram += fitting_sums.gram
    if held_out is not None:
        stride = _every(1, len(held_out), _KEPT[0])
        kept[2] = [block[-start % stride :: stride].copy() for start, block in _blocks(held_out, "held-out")]
    return Calibration(fitting_sums, all_sums, *(Rows(x, outputs(layer, x)) for x in map(np.vstack, kept)))

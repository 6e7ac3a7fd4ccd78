"""`compress`: a narrower layer that computes nearly the same function on given inputs."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import equinox as eqx
import ml_dtypes
import numpy as np

from rates.compression.calibration import FEWEST_ROWS, as_rows, calibrate
from rates.compression.narrowing import Narrowing
from rates.compression.report import Report
from rates.errors import InputError, lookup, require_memory, whole_number
from rates.inputs import InputsLike, points_from
from rates.randomness import key_for
from rates.targets.base import not_a
from rates.targets.networks import Layer

METHODS = {name: name for name in ("greedy+move", "greedy", "activation", "magnitude")}
_DRAWN_ROWS = 16384
# An eighth of these must be enough to estimate an error and its spread.
_ROWS_FOR_TOLERANCE = 128


class CompressedLayer(Layer):
    """A `Layer` that carries the `report` of how it was made."""

    report: Report = eqx.field(static=True)

    def __init__(self, layer: Layer, report: Report) -> None:
        shared: dict[str, Any] = {name: getattr(layer, name) for name in ("domain", "codomain", "activation")}
        super().__init__(layer.w_in, layer.w_out, layer.b_in, layer.b_out, **shared)
        self.report = report

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{self.report}"


def check_request(layer: Layer, width: int | None, tolerance: float | None, method: str) -> None:
    lookup(METHODS, method, "method")
    if not isinstance(layer, Layer):
        others = 'narrow other targets with rates.sample(target, n, sampler="greedy")'
        raise not_a("Layer", layer, f"build one with rates.targets.Layer, or {others}")
    if (width is None) == (tolerance is None):
        raise InputError("give either a width or a tolerance")
    if width is not None and whole_number(width, "width") > layer.width:
        raise InputError(f"width {width} is above the layer's {layer.width}; choose at most {layer.width}")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise InputError(f"the tolerance is a relative error, so it must be in (0, 1), not {tolerance}")
    require_memory(
        56 * layer.width**2, f"compressing {layer.width:,} neurons", "use a machine with more memory"
    )


def checked_rows(layer: Layer, x: Any, width: int | None) -> np.ndarray:
    """With fewer rows than neurons to keep, the rows would not determine the weights."""
    return as_rows(x, layer, "calibration", max(FEWEST_ROWS, width or _ROWS_FOR_TOLERANCE))


def compress(
    layer: Layer,
    x: InputsLike | None = None,
    *,
    width: int | None = None,
    tolerance: float | None = None,
    method: str = "greedy+move",
    held_out: Any = None,
    dtype: Any = None,
    seed: int = 0,
) -> CompressedLayer:
    """A layer of `width` neurons, or the narrowest found within `tolerance`. Its `report` has the evidence.

    Args:
        x: Inputs like those that the layer will see, one a row; an input measure; or its name. A memory map
            is read a block at a time. Without any, standard Gaussian inputs are assumed.
        tolerance: The relative ℓ² error to meet on the held-out rows, with two standard errors to spare.
        method: "greedy+move" is the most accurate, and "greedy" is several times faster. "activation" and
            "magnitude" prune by those scores, and change no weight.
        held_out: The inputs to report errors on. By default an eighth of the rows of `x` is kept back.
        dtype: What the weights will be stored in, such as "bfloat16", or a mapping from "w_in", "w_out",
            "b_in" and "b_out" to that. They are rounded to it before any error is measured.
    """
    check_request(layer, width, tolerance, method)
    key, dtypes, notes = key_for(seed, "network"), _checked_dtypes(layer, dtype), []
    if x is None:
        notes.append(
            "No inputs were given, so standard Gaussian ones were assumed. The error on real inputs may be "
            "far larger; give a sample of them."
        )
    count = max(_DRAWN_ROWS, 4 * layer.width)
    x = points_from("gaussian" if x is None else x, count, layer.dim, seed, "fitting inputs")
    rows = checked_rows(layer, x, width)
    held_out = None if held_out is None else as_rows(held_out, layer, "held-out", 2)
    job = Narrowing(layer, calibrate(layer, rows, held_out), method, dtypes, key)
    result = job.to_tolerance(tolerance) if width is None else job.to_width(int(width))  # type: ignore[arg-type]
    if result.layer.width == layer.width and width is None:
        notes.append("No narrower layer met the tolerance, so this one is unchanged.")
    return CompressedLayer(result.layer, job.report(result, notes))


def _checked_dtypes(layer: Layer, dtype: Any) -> dict[str, np.dtype]:
    roles = [role for role in ("w_in", "w_out", "b_in", "b_out") if getattr(layer, role) is not None]
    given = dtype if isinstance(dtype, Mapping) else dict.fromkeys(roles, dtype)
    known = {np.dtype(kind).name: np.dtype(kind) for kind in (float, "f4", "f2", ml_dtypes.bfloat16)}
    return {
        role: lookup(known, getattr(given[role], "__name__", str(given[role])), "dtype for weights")
        for role in roles
        if given.get(role) is not None
    }

"""`compress`: a narrower layer that computes nearly the same function on given inputs."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import equinox as eqx
import ml_dtypes
import numpy as np
from jaxtyping import PRNGKeyArray

from rates import inputs
from rates.compression.calibration import FEWEST_ROWS, Calibration, as_rows, calibrate
from rates.compression.polishing import polish
from rates.compression.report import Report
from rates.compression.selection import (
    RIDGES,
    Family,
    Selector,
    activities,
    best_ridge,
    like,
    magnitudes,
    pruning,
)
from rates.errors import InputError, lookup, require_memory, whole_number
from rates.randomness import key_for
from rates.sweeps.request import InputsLike, inputs_at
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
        return f"Layer({self.dim} → {self.width} → {self.outputs}, {self.activation.name})\n\n{self.report}"


def check_request(layer: Layer, width: int | None, tolerance: float | None, method: str) -> None:
    lookup(METHODS, method, "method")
    if not isinstance(layer, Layer):
        raise InputError(
            f"a {type(layer).__name__} is no Layer; build one with rates.targets.Layer, "
            'or narrow other targets with rates.sample(target, n, sampler="greedy")'
        )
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
    x: InputsLike = None,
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
    if x is None or isinstance(x, str | inputs.AbstractInputs):
        measure = x if isinstance(x, inputs.AbstractInputs) else inputs.named(x or "gaussian")
        x = inputs_at(layer, measure, max(_DRAWN_ROWS, 4 * layer.width), seed, "fitting inputs")
    rows = checked_rows(layer, x, width)
    held_out = None if held_out is None else as_rows(held_out, layer, "held-out", 2)
    job = _Narrowing(layer, calibrate(layer, rows, held_out), method, dtypes, key)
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


@dataclass(frozen=True)
class _Result:
    """`greedy` is the family that the report draws, and `ridge` is its ridge."""

    layer: Layer
    greedy: Family
    ridge: float
    moved: bool = False


@dataclass(eq=False)
class _Narrowing:
    layer: Layer
    calibration: Calibration
    method: str
    dtypes: dict[str, np.dtype]
    key: PRNGKeyArray

    @cached_property
    def trial(self) -> Selector:
        """Has not seen the validation rows, so that they can judge its settings."""
        return Selector(self.layer, self.calibration.fitting_sums)

    @cached_property
    def final(self) -> Selector:
        return Selector(self.layer, self.calibration.all_sums)

    @cached_property
    def prunings(self) -> dict[str, Family]:
        scores = activities(self.layer, self.calibration.all_sums), magnitudes(self.layer)
        return {
            name: pruning(self.layer, s) for name, s in zip(("activation", "magnitude"), scores, strict=True)
        }

    def rounded(self, small: Layer) -> Layer:
        arrays = {}
        for role, dtype in self.dtypes.items():
            largest = float(ml_dtypes.finfo(dtype).max)
            arrays[role] = getattr(small, role).clip(-largest, largest).astype(dtype)
        return like(small, **arrays) if arrays else small

    def at(self, family: Family, width: int) -> Layer:
        return self.rounded(self.layer if width == self.layer.width else family(width))

    def error(self, small: Layer, margin: float = 0) -> float:
        """On the held-out rows, plus `margin` standard errors."""
        error, stderr = self.calibration.held_out.error(small)
        return error + margin * stderr

    def ridge_for(self, width: int) -> float:
        validation = self.calibration.validation
        return best_ridge(lambda ridge: validation.error(self.at(self.trial.family(width, ridge), width))[0])

    def finished(self, greedy: Family, width: int, ridge: float) -> _Result:
        if self.method == "greedy+move" and width < self.layer.width:
            trial = self.trial.family(width, ridge)
            start, own_weights = self.at(trial, width), trial.original_weights(width)
            if moved := polish(
                self.layer, start, own_weights, self.calibration, ridge, self.rounded, self.key
            ):
                return _Result(moved, greedy, ridge, moved=True)
        return _Result(self.at(self.prunings.get(self.method, greedy), width), greedy, ridge)

    def to_width(self, width: int) -> _Result:
        ridge = self.ridge_for(width)
        return self.finished(self.final.family(2 * width, ridge), width, ridge)

    def narrowest(self, family: Family, tolerance: float) -> int:
        """By bisection, since the error falls with the width, or very nearly."""
        widths = range(1, self.layer.width)
        return 1 + bisect.bisect(widths, False, key=lambda n: self.error(self.at(family, n), 2) <= tolerance)

    def to_tolerance(self, tolerance: float) -> _Result:
        full = self.layer.width
        rough = self.narrowest(self.final.family(full, RIDGES[-1]), tolerance)
        ridge = self.ridge_for(max(1, min(rough, full - 1)))
        greedy = self.final.family(full, ridge)
        family = self.prunings.get(self.method, greedy)
        width = self.narrowest(family, tolerance)
        best = _Result(self.at(family, width), greedy, ridge)
        # Moving lowers the error by a factor that changes slowly with the width, so try narrower ones.
        for _ in range(3 * (self.method == "greedy+move")):
            tried = self.finished(greedy, width, ridge)
            reached = self.error(tried.layer, 2)
            if not tried.moved or reached == 0:
                break
            best = tried if reached <= tolerance else best
            gain = self.error(self.at(greedy, width), 2) / reached
            previous, width = width, self.narrowest(greedy, 0.99 * tolerance * gain)
            if width == previous or width > 0.95 * best.layer.width:
                break
        return best

    def report(self, result: _Result, notes: list[str]) -> Report:
        layer, small, calibration = self.layer, result.layer, self.calibration
        widest = min(2 * small.width, layer.width - 1)
        widths = np.unique([small.width, *(n for k in range(7) if (n := widest >> k) > 0)])
        families = {"greedy": result.greedy, **self.prunings}
        curves = {name: np.array([self.error(self.at(f, n)) for n in widths]) for name, f in families.items()}
        x, y = calibration.held_out
        mass, bound = float(magnitudes(layer).sum()), np.nan
        # Maurey's argument needs only |σ(t)| ≤ |t|.
        if y.any() and (
            layer.activation.leak is not None or layer.activation.name in ("gelu", "gelu-tanh", "tanh")
        ):
            bound = float(mass * np.linalg.norm(layer.lift(x)) / np.linalg.norm(y) / np.sqrt(small.width))
        fitting, both = calibration.fitting_sums.count, calibration.all_sums.count
        return Report(
            self.method,
            layer.width,
            small.width,
            *calibration.held_out.error(small),
            bound=bound,
            mass=mass,
            weight_norm=float(magnitudes(small).sum()),
            widths=widths,
            curves=curves,
            rows={"fitting": fitting, "validation": both - fitting, "held_out": len(x)},
            ridge=None if self.method in self.prunings else result.ridge,
            moved=result.moved,
            notes=tuple(notes),
        )

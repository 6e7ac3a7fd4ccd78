"""The search for a narrower layer: its ridge, its width, and the report on it."""

import bisect
from dataclasses import dataclass
from functools import cached_property

import ml_dtypes
import numpy as np
from jaxtyping import PRNGKeyArray

from rates.compression.calibration import Calibration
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
from rates.targets.networks import Layer


@dataclass(frozen=True)
class Narrowed:
    """`greedy` is the family that the report draws, and `ridge` is its ridge."""

    layer: Layer
    greedy: Family
    ridge: float
    moved: bool = False


@dataclass(eq=False)
class Narrowing:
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

    def finished(self, greedy: Family, width: int, ridge: float) -> Narrowed:
        if self.method == "greedy+move" and width < self.layer.width:
            trial = self.trial.family(width, ridge)
            start, own_weights = self.at(trial, width), trial.original_weights(width)
            if moved := polish(
                self.layer, start, own_weights, self.calibration, ridge, self.rounded, self.key
            ):
                return Narrowed(moved, greedy, ridge, moved=True)
        return Narrowed(self.at(self.prunings.get(self.method, greedy), width), greedy, ridge)

    def to_width(self, width: int) -> Narrowed:
        ridge = self.ridge_for(width)
        return self.finished(self.final.family(2 * width, ridge), width, ridge)

    def narrowest(self, family: Family, tolerance: float) -> int:
        """By bisection, since the error falls with the width, or very nearly."""
        widths = range(1, self.layer.width)
        return 1 + bisect.bisect(widths, False, key=lambda n: self.error(self.at(family, n), 2) <= tolerance)

    def to_tolerance(self, tolerance: float) -> Narrowed:
        full = self.layer.width
        rough = self.narrowest(self.final.family(full, RIDGES[-1]), tolerance)
        ridge = self.ridge_for(max(1, min(rough, full - 1)))
        greedy = self.final.family(full, ridge)
        family = self.prunings.get(self.method, greedy)
        width = self.narrowest(family, tolerance)
        best = Narrowed(self.at(family, width), greedy, ridge)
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

    def report(self, result: Narrowed, notes: list[str]) -> Report:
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

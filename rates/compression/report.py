"""What compression reports. Does not import JAX."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from tabulate import tabulate

from rates.files.atomic import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Every error is ‖small(x) − layer(x)‖₂/‖layer(x)‖₂ over the held-out rows.

    `curves` has the errors of greedy selection and of both kinds of pruning at `widths`. `mass` is Σ‖v‖₂‖w‖₂
    of the original layer, a bound on its F₁ norm, and `weight_norm` is the same sum for the narrow one.
    `bound` is the error that this guarantees for some network of this width; NaN if no theory applies.
    """

    method: str
    original_width: int
    width: int
    error: float
    stderr: float
    bound: float
    mass: float
    weight_norm: float
    widths: Int[np.ndarray, " widths"]
    curves: dict[str, Float[np.ndarray, " widths"]]
    rows: dict[str, int]
    ridge: float | None
    moved: bool
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def plot(self, *paths: PathLike) -> None:
        """Save error against width as .svg, .pdf or .png."""
        CheckpointReport({"": self}).plot(*paths)

    def __repr__(self) -> str:
        return repr(CheckpointReport({"": self}))


def _row(name: str, report: Report) -> dict[str, str]:
    here = report.widths.tolist().index(report.width)
    return {
        **({"block": name} if name else {}),
        "width": f"{report.original_width} → {report.width}",
        "error": f"{report.error:.3g} ± {report.stderr:.1g}",
        "activation pruning": f"{report.curves['activation'][here]:.3g}",
        "F₁ bound": "–" if np.isnan(report.bound) else f"{report.bound:.3g}",
        "Σ|α|": f"{report.mass:.3g} → {report.weight_norm:.3g}",
    }


@dataclass(frozen=True, eq=False, repr=False)
class CheckpointReport:
    """The report of each block, by its prefix."""

    layers: dict[str, Report]

    def to_dict(self) -> dict[str, Any]:
        """With one block, its fields are also at the top level."""
        layers = {name: report.to_dict() for name, report in self.layers.items()}
        return (next(iter(layers.values())) if len(layers) == 1 else {}) | {"layers": layers}

    def plot(self, *paths: PathLike) -> None:
        from rates.plots.compression import save_errors

        save_errors(self.layers, *paths)

    def __repr__(self) -> str:
        reports = self.layers.values()
        table = tabulate([_row(*item) for item in self.layers.items()], "keys", disable_numparse=True)
        notes = [
            f"Method {report.method}. Errors are relative, in ℓ², on {report.rows['held_out']:,} held-out "
            "rows; ± is one standard error."
            for report in reports
        ]
        for name, report in self.layers.items():
            for note in report.notes:
                notes.append(note if all(note in other.notes for other in reports) else f"{name}: {note}")
        return "\n".join([table, "", *(textwrap.fill(note, 110) for note in dict.fromkeys(notes))])

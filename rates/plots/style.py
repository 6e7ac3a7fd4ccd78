"""One look for every figure: measurements are coloured marks on solid lines, theory is black and broken."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation

from rates.errors import lookup
from rates.files.atomic import PathLike, replacing

# The Okabe-Ito colours. Each has its own marker, so series also differ in greyscale.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B6B6B"]
_MARKERS = "os^DvPX"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DASHES = ["--", ":", "-.", (0, (8, 2, 1, 2, 1, 2))]
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.92",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "savefig.dpi": 150,
    "svg.hashsalt": "rates",
}
# Without dates and version strings, the same numbers give the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    ".svg": {"Date": None, "Creator": None},
    ".pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    ".png": {"Software": None},
}


class _Powers(LogFormatterSciNotation):
    """Ticks such as 2×10⁻³ as plain text. Mathtext would double the time that a figure takes."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = re.sub(r"\$|\\mathdefault|[{}]", "", super().__call__(x, pos)).replace(r"\times", "×")
        base, _, exponent = text.partition("^")
        return (
            base + exponent.translate(_RAISED) if exponent.isdecimal() or exponent[1:].isdecimal() else text
        )


def _plain_powers(axis: Axis) -> None:
    base = getattr(axis.get_transform(), "base", 10)
    if type(axis.get_major_formatter()) is LogFormatterSciNotation:
        axis.set_major_formatter(_Powers(base))
    if type(axis.get_minor_formatter()) is LogFormatterSciNotation:
        axis.set_minor_formatter(_Powers(base))


def measured(index: int = 0) -> dict[str, Any]:
    """Line properties for the `index`-th measured series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def predicted(index: int = 0) -> dict[str, Any]:
    """Line properties for the `index`-th bound or exact value."""
    return {"color": "black", "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.0}


def literal(text: str) -> str:
    """Users' text as a label: never mathtext, and never hidden from a legend by a leading underscore."""
    return text.replace("$", r"\$").replace("_", " _", int(text.startswith("_")))


@contextmanager
def figure(*paths: PathLike) -> Iterator[Figure]:
    """Yield a blank figure in the house style, then save it to each path (.svg, .pdf or .png)."""
    suffixes = [Path(path).suffix.lower() for path in paths]
    metadata = [lookup(_METADATA, suffix, "figure format") for suffix in suffixes]
    with matplotlib.style.context(["default", _STYLE]):
        canvas = Figure(figsize=(6.4, 4.0), layout="constrained")
        yield canvas
        for axes in canvas.axes:
            _plain_powers(axes.xaxis)
            _plain_powers(axes.yaxis)
        for path, suffix, fields in zip(paths, suffixes, metadata, strict=True):
            with replacing(path) as scratch:
                canvas.savefig(scratch, format=suffix[1:], metadata=fields)

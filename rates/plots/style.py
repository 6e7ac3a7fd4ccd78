"""One look for every figure: measurements are coloured marks on solid lines, theory is black and broken."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from rates.errors import lookup
from rates.files.atomic import PathLike, replacing

# The Okabe-Ito colours. Each has its own marker, so series also differ in greyscale.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B6B6B"]
_MARKERS = "os^DvPX"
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
        for path, suffix, fields in zip(paths, suffixes, metadata, strict=True):
            with replacing(path) as scratch:
                canvas.savefig(scratch, format=suffix[1:], metadata=fields)

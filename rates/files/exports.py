"""Fits as Markdown, CSV and LaTeX tables. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from tabulate import tabulate

from rates.errors import lookup
from rates.files.atomic import PathLike
from rates.stats import RateFit

Fits = Mapping[str, RateFit]

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # After the end of a row, a bare [ or * would be read as an option of the line break.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def as_markdown(fits: Fits, x: str, y: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text)

    return _two_tables(fits, x, y, "pipe", escape, str)


def as_latex(fits: Fits, x: str, y: str) -> str:
    """Two `tabular` environments that need no package."""

    def maths(number: str) -> str:
        return "$" + re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", number) + "$"

    return _two_tables(fits, x, y, "latex_raw", lambda text: text.translate(_LATEX), maths)


def as_csv(fits: Fits, x: str, y: str) -> str:
    """One row for each size, at full precision, with its series' fit beside it."""

    def inert(text: str) -> str:
        # A spreadsheet would run a cell that starts like a formula.
        return "'" + text if re.match(r"\s*[=+\-@]", text) else text

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["series", inert(x), inert(y), "order", "status", "slope", "slope_low", "slope_high"])
    for name, fit in fits.items():
        writer.writerows(
            [inert(name), *point.values(), fit.slope, fit.low, fit.high] for point in fit.points()
        )
    return text.getvalue()


def exporter(path: PathLike) -> Callable[[Fits, str, str], str]:
    """The function that writes the format that the suffix of `path` names."""
    return lookup(
        {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}, Path(path).suffix.lower(), "table format"
    )


def _two_tables(
    fits: Fits, x: str, y: str, style: str, text: Callable[[str], str], number: Callable[[str], str]
) -> str:
    """The points, then the fits."""

    def cell(value: float | None, form: str) -> str:
        return "" if value is None else number(format(value, form))

    def table(headers: list[str], rows: list[list[str]], align: list[str]) -> str:
        first = int(len(fits) == 1)  # A single series needs no column for its name.
        return tabulate(
            [row[first:] for row in rows],
            [text(header) for header in headers[first:]],
            style,
            disable_numparse=True,
            colalign=align[first:],
        )

    points = [
        [text(name), *map(cell, point.values(), (".8g", ".3e", ".3f")), point["status"]]
        for name, fit in fits.items()
        for point in fit.points()
    ]
    slopes = [
        [text(name), *map(cell, (fit.slope, fit.low, fit.high, fit.constant), (".3f", ".3f", ".3f", ".4g"))]
        for name, fit in fits.items()
    ]
    level = f"{100 * next(iter(fits.values())).level:g}%"
    tables = [
        table(["series", x, y, "order", "status"], points, ["left", *["right"] * 3, "left"]),
        table(
            ["series", "slope", f"{level} low", f"{level} high", "constant"], slopes, ["left", *["right"] * 4]
        ),
    ]
    return "\n\n".join(tables) + "\n"

"""Error against width for compressed layers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rates.compression.report import Report
from rates.files.atomic import PathLike
from rates.plots.style import figure, literal, measured, predicted

_LABELS = {"greedy": "greedy, refitted", "activation": "activation pruning", "magnitude": "magnitude pruning"}


def draw_errors(axes: Axes, report: Report) -> None:
    """An F₁ bound far above the errors is named in a corner, since drawing it would flatten them."""
    for index, (name, errors) in enumerate(report.curves.items()):
        axes.plot(report.widths, errors, label=_LABELS[name], **measured(index))
    result: dict[str, Any] = measured(3) | {
        "marker": "*",
        "markersize": 11,
        "markeredgecolor": "black",
        "linestyle": "",
    }
    axes.plot(report.width, report.error, label="the layer returned", **result)
    errors = np.concatenate(list(report.curves.values()))
    if report.bound < 10 * errors.max():
        bounds = report.bound * np.sqrt(report.width / report.widths)
        axes.plot(report.widths, bounds, label="F₁ bound", **predicted())
    elif np.isfinite(report.bound):
        text = f"F₁ bound at n = {report.width}: {report.bound:,.0f}"
        axes.text(0.03, 0.04, text, transform=axes.transAxes)
    axes.set_xscale("log", base=2)
    if (errors[np.isfinite(errors)] > 0).any():
        axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel="neurons n", ylabel="relative error on held-out inputs")


def save_errors(reports: Mapping[str, Report], *paths: PathLike) -> None:
    """A panel for each block."""
    columns = min(len(reports), max(3, math.isqrt(len(reports))))
    rows = -(-len(reports) // columns)
    with figure(*paths) as canvas:
        canvas.set_size_inches(max(6.4, 3.8 * columns), 1 + 3 * rows)
        legend: dict[Any, Any] = {}
        for place, (name, report) in enumerate(reports.items(), 1):
            axes = canvas.add_subplot(rows, columns, place)
            draw_errors(axes, report)
            axes.set_title(literal(name))
            legend |= {line.get_label(): line for line in axes.get_lines()}
        canvas.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=3)

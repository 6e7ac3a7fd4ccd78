"""The log-log figure of one or more fits."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rates.files.atomic import PathLike
from rates.plots.style import figure, literal, measured, predicted
from rates.stats import RateFit

# Two columns of the legend fit side by side if no label is longer than this.
_SHORT_LABEL = 42


def plot_fits(
    fits: Mapping[str, RateFit], *paths: PathLike, x: str = "n", y: str = "error", expect: float | None = None
) -> None:
    """Draw each series with its fitted line; points that were left out are hollow."""
    with figure(*paths) as canvas:
        axes = canvas.subplots()
        axes.set(xscale="log", yscale="log", xlabel=_label(x, 80), ylabel=_label(y, 50))
        handles = [draw_fit(axes, fit, name, index) for index, (name, fit) in enumerate(fits.items())]
        if expect is not None:
            handles.append(_draw_reference(axes, next(iter(fits.values())), expect))
        reasons = dict.fromkeys(reason for fit in fits.values() for reason in fit.excluded.values())
        if reasons:
            label = textwrap.fill(f"left out: {', '.join(reasons)}", 80)
            handles.append(Line2D([], [], color="0.3", marker="o", mfc="white", ls="", ms=5, label=label))
        columns = 1 + all(len(str(handle.get_label())) <= _SHORT_LABEL for handle in handles)
        rows = -(-len(handles) // columns)
        canvas.set_figheight(canvas.get_figheight() + 0.18 * rows)
        canvas.legend(handles=handles, loc="outside lower center", ncols=columns)


def draw_fit(axes: Axes, fit: RateFit, name: str, index: int = 0) -> Line2D:
    """Draw one fit, with bars of one standard error, and return its entry for a legend."""
    style = measured(index)
    colour = style["color"]
    used, visible = np.isin(fit.sizes, fit.used), fit.errors > 0
    for chosen, face in ((used, colour), (~used & visible, "white")):
        errors, spread = fit.errors[chosen], fit.log_stderr[chosen]
        bars = np.abs(errors * np.expm1([-spread, spread])) if spread.any() else None
        axes.errorbar(
            fit.sizes[chosen], errors, bars, ls="", mfc=face, ms=5, elinewidth=0.8, zorder=3, **style
        )
    # Zero has no place on a logarithmic axis, so it points off the bottom edge.
    zeros = fit.sizes[fit.errors == 0]
    edge = axes.get_xaxis_transform()
    axes.plot(zeros, np.full(len(zeros), 0.02), "v", color=colour, mfc="white", transform=edge, scaley=False)
    axes.plot(fit.used[[0, -1]], fit.predict(fit.used[[0, -1]]), color=colour)
    slope = f"{fit.slope:.3f} [{fit.low:.3f}, {fit.high:.3f}]".replace("-", "−")
    return Line2D([], [], label=f"{_label(name, 50)}: slope {slope}", **style)


def _draw_reference(axes: Axes, fit: RateFit, slope: float) -> Line2D:
    """A line of the expected slope, a little below the fit so that neither hides the other."""
    ends = fit.used[[0, -1]].astype(float)
    start = ends[-1 if fit.mesh else 0]
    drop = max(0.06 * abs(fit.slope) * np.log(ends[1] / ends[0]), 0.05)
    heights = fit.predict(start) * np.exp(np.clip(slope * np.log(ends / start), -50, 50) - drop)
    return axes.plot(ends, heights, label=f"expected slope {slope:g}".replace("-", "−"), **predicted())[0]


def _label(text: str, width: int) -> str:
    return literal(text if len(text) <= width else f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}")

"""The two pictures of a sweep: error against width, and the constant against p."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from rates.files.atomic import PathLike
from rates.plots.style import figure, literal, measured, predicted
from rates.stats import RateFit
from rates.stats.means import power_mean
from rates.sweeps.result import HIGHEST_SAMPLED_P, SweepResult

_RELATIVE = "error / (‖a‖ mₚ¹ᐟᵖ)"


def draw_errors(axes: Axes, result: SweepResult) -> None:
    """The root mean square over replicates for each p, with a band from the 5% to the 95% quantile."""
    order = result.widths.argsort()
    n, scale = result.widths[order], result.mass * result.input_norms
    axes.set(xlabel="neurons n", ylabel=_RELATIVE)
    axes.set_xscale("log", base=2)
    if result.exact:
        axes.plot(n, 0 * n, label="exact: no error", **measured())
    for k, (p, fit) in enumerate(zip(result.p, result.fits, strict=True)):
        errors = result.errors[:, order, k] / scale[k]
        if not errors.any():
            continue
        slope = (
            f": slope {fit.slope:.3f} ± {(fit.high - fit.low) / 2:.3f}" if isinstance(fit, RateFit) else ""
        )
        axes.plot(n, power_mean(errors, 2), label=f"p = {p:g}{slope}".replace("-", "−"), **measured(k))
        axes.fill_between(
            n, *np.quantile(errors, [0.05, 0.95], axis=0), color=measured(k)["color"], alpha=0.15, lw=0
        )
        axes.set_yscale("log", nonpositive="mask")
    if result.paper_constant and not result.exact:
        axes.plot(n, result.paper_constant / np.sqrt(n), label="Theorem 3.24: 2√2 / √n", **predicted())
    if result.floor is not None:
        axes.axhline((result.floor / scale).max(), label="floor from the sampled f", **predicted(1))


def draw_constants(axes: Axes, result: SweepResult, label: str = "measured", index: int = 0) -> None:
    """The constant at the widest networks. Marks are hollow where sampling underestimates the moment."""
    finite = [k for k in result.p.argsort() if result.p[k] < np.inf]
    p, constants = result.p[finite], result.constants[result.widths.argmax(), finite]
    style, high = measured(index), p > HIGHEST_SAMPLED_P
    axes.plot(p, constants, label=literal(label), **style)
    axes.plot(p[high], constants[high], linestyle="", markerfacecolor="white", **style)
    axes.set(yscale="log" if constants.any() else "linear", ylabel=f"√n · {_RELATIVE}")
    axes.set_xlabel("p" + " (hollow: sampled, an underestimate)" * bool(high.any()))
    axes.set_xscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    if constants.any():
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def draw_bounds(axes: Axes, result: SweepResult) -> None:
    """The paper's constant and the sampler's sharp one, against p."""
    order = result.p.argsort()
    sharp = result.sharp_constants[result.widths.argmax(), order]
    if result.paper_constant:
        axes.axhline(result.paper_constant, label="Theorem 3.24: 2√2", **predicted())
    if np.isfinite(sharp).any():
        axes.plot(result.p[order], sharp, label="the sampler's bound", marker="|", **predicted(1))


def save_overview(result: SweepResult, *paths: PathLike) -> None:
    with figure(*paths) as canvas:
        canvas.set_size_inches(9, 4.4)
        left, right = canvas.subplots(1, 2)
        draw_errors(left, result)
        draw_constants(right, result)
        draw_bounds(right, result)
        for axes in (left, right):
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)
        settings = result.settings
        canvas.suptitle(literal(f"{settings['target']}, {settings['sampler']}, {settings['norm']}"))

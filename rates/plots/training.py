"""The fit of a trained network, its gap round by round, and its validation curve."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rates.plots.style import measured, predicted

if TYPE_CHECKING:
    from rates.training.result import Trained

_MOST_POINTS = 2000
_CLOUD: dict[str, Any] = {"linestyle": "", "markersize": 2.5, "alpha": 0.5, "markeredgewidth": 0}


def draw_training(figure: Figure, solved: "Trained") -> None:
    panels = 2 + bool(solved.trials)
    figure.set_size_inches(3.4 * panels, 3.2)
    fit, gaps, *rest = figure.subplots(1, panels)
    _draw_fit(fit, solved)
    _draw_gaps(gaps, solved)
    if rest:
        _draw_trials(rest[0], solved)


def _some(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MOST_POINTS]


def _draw_fit(axes: Axes, solved: "Trained") -> None:
    x, y = solved.request.x, solved.request.y
    if x.shape[1] == y.shape[1] == 1:
        shown, grid = _some(len(x)), np.linspace(x.min(), x.max(), 600)[:, None]
        axes.plot(x[shown], y[shown], **measured(0), **_CLOUD, label="data")
        axes.plot(grid, solved.network(grid), color="black", label="network")
        axes.set(xlabel="x", ylabel="y")
    elif solved.request.loss.classifies:
        edges = np.histogram_bin_edges(solved.fitted, 30).tolist()
        for index, label in enumerate((-1, 1)):
            style = {"color": measured(index)["color"], "linestyle": ("-", "--")[index]}
            axes.hist(solved.fitted[y == label], edges, histtype="step", **style, label=f"label {label}")
        axes.set(xlabel="prediction", ylabel="samples")
    else:
        shown = _some(y.size)
        axes.plot(y.ravel()[shown], solved.fitted.ravel()[shown], **measured(0), **_CLOUD, label="data")
        axes.plot(*[[y.min(), y.max()]] * 2, **predicted(), label="exact fit")
        axes.set(xlabel="y", ylabel="prediction")
    axes.set_title(f"Fit with {solved.width} neurons")
    axes.legend()


def _draw_gaps(axes: Axes, solved: "Trained") -> None:
    objective, lower = solved.history.T
    gaps = np.divide(objective - lower, objective, out=np.zeros_like(lower), where=objective > 0)
    axes.semilogy(gaps.clip(1e-16), **measured(0), label="certified" if solved.certified else "estimated")
    axes.axhline(solved.tolerance, **predicted(), label="tolerance")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.set(
        xlabel="round", ylabel="relative gap", title="Converged" if solved.converged else "Stopped short"
    )
    axes.legend()


def _draw_trials(axes: Axes, solved: "Trained") -> None:
    penalties, *losses = np.array(solved.trials).T
    for index, (label, values) in enumerate(zip(("training", "held out"), losses, strict=True)):
        axes.loglog(
            penalties,
            np.where(values > 1e-12 * np.max(losses), values, np.nan),
            **measured(index),
            label=label,
        )
    axes.axvline(solved.penalty, **predicted(), label="chosen")
    axes.set(xlabel="penalty", ylabel="data term", title="Choice of the penalty")
    axes.legend()

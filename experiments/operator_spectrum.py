"""Proposition 4.2: T is compact, so its singular values fall to zero and few directions hold every neuron."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

STATEMENT = "The operator T from measures to functions is compact, so recovering a measure is ill-posed."
SHOWN = 63


def compute(run: Run) -> Numbers:
    from rates.samplers.points import on_circle

    count = run.size(1024, 4096)
    points = on_circle(np.pi * np.arange(2 * count) / count)
    neurons = rates.targets.Layer(points[::2], np.eye(count))(points[1::2])
    left, values, _ = np.linalg.svd(neurons / count)
    # A measure of norm 1 is a mixture of neurons, so the worst neuron bounds what a projection misses.
    shares = (left.T @ neurons) ** 2 / count
    missed = np.sqrt(np.cumsum(shares[::-1], axis=0)[::-1].max(axis=1))
    # T multiplies cos kt and sin kt by 1/π for k = 0, 1/4 for k = 1 and ±1/(π(k² − 1)) for even k.
    exact = np.r_[1 / np.pi, np.repeat([1 / 4, *1 / (np.pi * (np.arange(2, 4000, 2) ** 2 - 1))], 2)]
    tails = np.sqrt(np.cumsum(exact[::-1] ** 2)[::-1])
    # Odd ranks keep each cosine with its sine.
    return {
        "values": values[:SHOWN],
        "exact": exact[:SHOWN],
        "missed": missed[1 : SHOWN + 1 : 2],
        "tails": tails[1 : SHOWN + 1 : 2],
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.2, 3.2)
    spectrum, rest = figure.subplots(1, 2)
    for axes, found, exact in ((spectrum, "values", "exact"), (rest, "missed", "tails")):
        ranks = np.linspace(1, SHOWN, len(numbers[found]))
        axes.loglog(ranks, numbers[found], **measured(0), linestyle="", label="measured")
        axes.loglog(ranks, numbers[exact], **predicted(), label="Fourier series")
        axes.legend()
    spectrum.set(xlabel="index k", ylabel="singular value", title="T on the circle: slope −2")
    rest.set(xlabel="rank k", ylabel="L² error", title="The worst measure of norm 1 at rank k: slope −3/2")


def judge(numbers: Numbers) -> list[Claim]:
    off = np.abs(np.r_[numbers["values"] / numbers["exact"], numbers["missed"] / numbers["tails"]] - 1).max()
    evidence = (
        f"singular value {SHOWN} is {numbers['values'][-1]:.1e}, and rank {SHOWN} holds every measure of "
        f"norm 1 to {numbers['missed'][-1]:.1e}; all within {off:.1%} of the Fourier series"
    )
    # The grid aliases frequency k by about (πk/count)²/6, and the tails by three times that: under 2% here.
    return [
        Claim("banach-4.2", STATEMENT, "ℝ² → ℝ, inputs uniform on the circle", holds_if(off < 0.03), evidence)
    ]

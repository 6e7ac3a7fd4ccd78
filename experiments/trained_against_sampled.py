"""The paper's open question, measured: is a trained network as good as a sampled one of the same width?"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

STATEMENT = (
    "A minimiser of (4.5) with n atoms has a smaller error than a Monte-Carlo network of n neurons. "
    "The paper leaves this open."
)
PENALTIES = np.geomspace(1e-3, 1e-7, 9)
WIDTHS = [4, 8, 16, 32, 64, 128, 256]


def compute(run: Run) -> Numbers:
    target, random = rates.targets.Zonal(dim=2, density="degree-2"), np.random.default_rng(run.seed)
    x, fresh = (random.normal(size=(2000, 2)) for _ in range(2))
    x, fresh = (points / np.linalg.norm(points, axis=1, keepdims=True) for points in (x, fresh))
    rows = []
    for m in (30, 100, run.size(400, 2000)):
        for solved in rates.train_path(
            x[:m], target(x[:m]), PENALTIES, norm="weak-star", tolerance=1e-3, progress=False
        ):
            error = np.sqrt(np.mean((solved.network(fresh) - target(fresh)) ** 2)) / 2
            rows.append([m, solved.width, error, solved.norm / target.mass])
    sweep = run.sweep(target, fresh, widths=WIDTHS, p=[2], replicates=run.size(64, 512))
    return {
        "trained": np.array(rows),
        "sampled": np.sqrt(np.mean(sweep.errors[:, :, 0] ** 2, axis=0)),
        "mass": target.mass,
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    axes = figure.subplots()
    samples, widths, errors, _ = numbers["trained"].T
    axes.loglog(
        WIDTHS, 8**0.5 * numbers["mass"] / np.sqrt(WIDTHS), **predicted(), label="bound of Theorem 3.24"
    )
    axes.loglog(WIDTHS, numbers["sampled"], **measured(0), label="sampled")
    for index, m in enumerate(np.unique(samples), 1):
        rows = samples == m
        axes.loglog(widths[rows], errors[rows], **measured(index), label=f"trained on {m:.0f} samples")
    axes.set(xlabel="neurons n", ylabel="L² error in $d_*$ on new inputs")
    axes.set_title("A signed density on the circle; λ falls from $10^{-3}$ to $10^{-7}$ along each line")
    axes.legend()


def judge(numbers: Numbers) -> list[Claim]:
    samples, widths, errors, norms = numbers["trained"].T
    sampled = np.exp(np.interp(np.log(widths), np.log(WIDTHS), np.log(numbers["sampled"])))
    ratio = (errors / sampled)[samples == samples.max()]
    evidence = (
        f"with {samples.max():.0f} samples the trained error is {ratio.min():.2g} to {ratio.max():.2g} of "
        f"the sampled one, with at most {norms.max():.3f} of the target's norm"
    )
    return [
        Claim(
            "beyond-trained",
            STATEMENT,
            "A signed density on the circle, p = 2",
            holds_if(ratio < 1),
            evidence,
        )
    ]

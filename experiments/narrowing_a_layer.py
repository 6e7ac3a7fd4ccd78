"""Narrowing a layer: sampling obeys the F₁ bound and is still far worse than choosing neurons on inputs."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted
from rates.stats.means import power_mean

LABELS = {"magnitude": "magnitude pruning", "activation": "activation pruning", "greedy": "greedy, refitted"}


def compute(run: Run) -> Numbers:
    generator = np.random.default_rng(run.seed)
    dim, neurons = run.size((32, 512), (256, 2048))
    layer = rates.targets.Layer(
        generator.normal(size=(neurons, dim)) / np.sqrt(dim),
        generator.normal(size=(dim, neurons)) * generator.lognormal(0, 0.5, neurons),
        generator.normal(-0.3, 0.2, neurons),
    )
    x, fresh = generator.normal(size=(2, 8192, dim)) / np.sqrt(np.arange(1, dim + 1) / 8)
    report = rates.compress(layer, x, width=neurons // 4, held_out=fresh, seed=run.seed).report
    sampled = run.sweep(layer, fresh, widths=report.widths, p=2, norm="strong", sampler="iid", replicates=16)
    size = np.linalg.norm(layer(fresh)) / np.sqrt(len(fresh))
    return report.to_dict() | {"sampled": power_mean(sampled.errors[:, :, 0], 2) / size}


def draw(numbers: Numbers, figure: Figure) -> None:
    axes, widths = figure.subplots(), numbers["widths"]
    axes.plot(
        widths, numbers["bound"] * np.sqrt(numbers["width"] / widths), label="$F_1$ bound", **predicted()
    )
    axes.plot(widths, numbers["sampled"], label="iid sampling", **measured(0))
    for index, (name, label) in enumerate(LABELS.items(), 1):
        axes.plot(widths, numbers["curves"][name], label=label, **measured(index))
    axes.plot(
        numbers["width"], numbers["error"], linestyle="", label="greedy, moved (the default)", **measured(4)
    )
    axes.set(xlabel="neurons $n$", ylabel="relative error on fresh inputs", yscale="log")
    axes.set_title(f"A random ReLU layer of {numbers['original_width']} neurons")
    axes.set_xscale("log", base=2)
    figure.legend(loc="outside right center")


def judge(numbers: Numbers) -> list[Claim]:
    here, error = numbers["widths"] == numbers["width"], numbers["error"]
    pruned, sampled = numbers["curves"]["activation"][here].item(), numbers["sampled"][here].item()
    return [
        Claim(
            "beyond-compression",
            "Neurons chosen and moved on sample inputs beat pruning, and are far inside the F₁ bound.",
            f"A random ReLU layer, ℓ² → ℓ², from {numbers['original_width']} neurons to {numbers['width']}",
            holds_if(error <= 0.95 * pruned, pruned < sampled < numbers["bound"]),
            f"relative error {error:.3f} on fresh inputs; activation pruning {pruned:.3f}, "
            f"iid sampling {sampled:.3f}, F₁ bound {numbers['bound']:.3g}",
        )
    ]

"""Each sampled network at its own worst input in the Euclidean ball.

On the circle it is exact. In dimension 32 it is the best of many ascents, and so a lower bound.
"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.pointwise_rate import STATEMENT
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if, slope_verdict, worst
from rates.plots.style import measured, predicted

WIDTHS = np.array([16, 128, 1024])
UNIFORM = (
    "If the inputs lie in a Hilbert space, one sampled network is good at every x: the mean of its largest "
    "constant is at most 2 √(2θ² + 2(1 − θ)²) < 2√2, where θ is the positive share of the mass."
)


def compute(run: Run) -> Numbers:
    cases = {
        "the circle, exact": rates.targets.Sphere(2, 4),
        "dimension 32, a lower bound": rates.targets.TwoSubspaces(32, 2),
    }
    numbers = {}
    for name, target in cases.items():
        # The largest error varies most from one network to the next in low dimension.
        replicates = run.size(48 if target.dim == 2 else 20, 128)
        worst_found, typical = np.zeros((2, replicates, len(WIDTHS)))
        x = np.random.default_rng(run.seed).normal(size=(256, target.dim))
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        for r, k in np.ndindex(typical.shape):
            network = rates.sample(target, WIDTHS[k], seed=run.seed, replicate=r, dtype=run.dtype)
            effort = {"starts": run.size(16, 256), "steps": run.size(40, 200), "seed": run.seed}
            worst_found[r, k] = rates.worst_input(target, network, **effort).constant
            errors = np.abs(network(x) - target(x)) @ rates.spaces.weak_star.square_weights(target.outputs)
            typical[r, k] = np.sqrt(WIDTHS[k]) * errors.max()
        bound = rates.theory.uniform_constant(rates.theory.plan_for(target, WIDTHS))
        numbers[name] = {"worst": worst_found, "random": typical, "bound": bound}
    return {"cases": numbers, "paper": rates.theory.PAPER_CONSTANT}


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7, 3.8)
    labels = {"worst": "worst input: mean and range", "random": "worst of 256 random inputs"}
    for axes, (name, found) in zip(figure.subplots(1, 2, sharey=True), numbers["cases"].items(), strict=True):
        for k, (kind, label) in enumerate(labels.items()):
            mean = found[kind].mean(axis=0)
            spread = [mean - found[kind].min(axis=0), found[kind].max(axis=0) - mean]
            axes.errorbar(WIDTHS * 1.05 ** (2 * k - 1), mean, spread, capsize=2, label=label, **measured(k))
        axes.axhline(numbers["paper"], label=r"Theorem 3.24: $2\sqrt{2}$", **predicted())
        axes.plot(WIDTHS, found["bound"], label="bound on the mean in a Hilbert space", **predicted(1))
        axes.set(title=name, ylim=(0, 3), xlabel="neurons $n$", ylabel=r"$\sqrt{n}\,d_*\,/\,(\|a\|\,\|x\|)$")
        axes.set_xscale("log", base=2)
        axes.set_xticks(WIDTHS, WIDTHS)
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, found in numbers["cases"].items():
        constants, bound = found["worst"], found["bound"]
        searched = holds_if(constants >= found["random"] * (1 - 1e-6))
        rate = slope_verdict(WIDTHS, constants / np.sqrt(WIDTHS), -0.5, slack=0.03)
        means = ", ".join(f"{mean:.2f}" for mean in constants.mean(axis=0))
        claims += [
            Claim(
                "banach-3.24.1",
                STATEMENT,
                f"Inputs in ℓ², one network for all x; {name}",
                worst(holds_if(constants <= numbers["paper"]), searched, rate),
                f"the largest constant among {constants.size} networks is {constants.max():.2f}",
            ),
            Claim(
                "beyond-hilbert-inputs",
                UNIFORM,
                f"The worst input; {name}",
                worst(holds_if(constants.mean(axis=0) <= bound), searched, rate),
                f"mean constants {means} at n = {', '.join(map(str, WIDTHS))}; bound {bound.max():.2f}",
            ),
        ]
    return claims

"""The error at one fixed input, in sequence spaces and in Lip([0, 1]), with ReLU and leaky ReLU."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, monte_carlo_rate
from rates.plots.style import measured, predicted

STATEMENT = (
    "For each c > 2√2, some network of n neurons is within c ‖f‖ ‖x‖ / √n of f(x) in d*, at every x. "
    "The proof draws the network after it has fixed x."
)


def targets() -> dict:
    """They have a bias, so that the size of an input matters and not only its direction."""
    options, leaky = {"dim": 5, "bias": True}, {"activation": "leaky-relu:0.2"}
    return {
        "ℓ² → ℓ^∞, ReLU": rates.targets.TwoSubspaces(outputs=4, **options),
        "ℓ² → ℓ², leaky ReLU": rates.targets.Haar(outputs=2, **options, **leaky),
        "ℓ² → Lip([0, 1]), ReLU": rates.targets.Lipschitz(outputs=9, **options),
        "ℓ² → Lip([0, 1]), leaky ReLU": rates.targets.Lipschitz(outputs=9, **options, **leaky),
    }


def compute(run: Run) -> Numbers:
    random = np.random.default_rng(run.seed)
    heavy = random.standard_t(2, (10_000, 5))
    inputs = {
        "a Gaussian draw": random.normal(size=5),
        "the largest of 10,000 Student-t draws": heavy[np.linalg.norm(heavy, axis=1).argmax()],
    }
    options = {"widths": 4 ** np.arange(2, 7), "p": 2, "replicates": run.size(200, 2000)}
    return {
        name: {kind: run.sweep(target, x[None], **options) for kind, x in inputs.items()}
        for name, target in targets().items()
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8.4, 3.5)
    for axes, (name, sweeps) in zip(figure.subplots(1, 4, sharey=True), numbers.items(), strict=True):
        for k, (kind, sweep) in enumerate(sweeps.items()):
            n = sweep.widths
            axes.plot(n, sweep.constants[:, 0] / np.sqrt(n), label=f"x is {kind}", **measured(k))
        axes.plot(n, sweep.paper_constant / np.sqrt(n), label=r"Theorem 3.24: $2\sqrt{2/n}$", **predicted())
        axes.plot(n, sweep.sharp_constants[:, 0] / np.sqrt(n), label="the sampler's bound", **predicted(1))
        axes.set(yscale="log", xlabel="neurons $n$", ylabel=r"RMS of $d_*\,/\,(\|a\|\,\|x\|)$")
        axes.set_title(name.replace("^∞", r"$^\infty$"))
        axes.set_xscale("log", base=2)
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def judge(numbers: Numbers) -> list[Claim]:
    return [
        Claim("banach-3.24.1", STATEMENT, f"{name}; one fixed x, {kind}", *monte_carlo_rate(sweep))
        for name, sweeps in numbers.items()
        for kind, sweep in sweeps.items()
    ]

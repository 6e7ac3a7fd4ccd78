"""The Bochner error under light and heavy tails; bands hold 90% of the draws.

The Student-t inputs have 5 degrees of freedom, so only their moments below 5 are finite.
"""

from matplotlib.figure import Figure

from experiments.error_against_width import STATEMENT
from experiments.pointwise_rate import targets
from experiments.suite import Numbers, Run
from rates.claims import Claim, monte_carlo_rate
from rates.plots.sweep import draw_errors

INPUTS = {"Gaussian inputs": "gaussian", "Student-t inputs": "student-t:5"}


def compute(run: Run) -> Numbers:
    options = {"widths": [16, 64, 256, 1024], "p": [1, 2, 4], "points": run.size(256, 4096)}
    return {
        name: {
            kind: run.sweep(target, inputs, replicates=run.size(128, 1024), **options)
            for kind, inputs in INPUTS.items()
        }
        for name, target in targets().items()
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8.4, 5.4)
    grid = figure.subplots(2, 4, sharex=True, sharey=True)
    for column, (name, sweeps) in zip(grid.T, numbers.items(), strict=True):
        for axes, (kind, sweep) in zip(column, sweeps.items(), strict=True):
            draw_errors(axes, sweep)
            axes.set_title(f"{name}\n{kind}".replace("^∞", r"$^\infty$"))
            axes.label_outer()
    lines, labels = axes.get_legend_handles_labels()
    labels = [label.partition(": slope")[0] for label in labels]
    figure.legend(lines, labels, loc="outside lower center", ncols=4)


def judge(numbers: Numbers) -> list[Claim]:
    return [
        Claim("banach-3.24.2", STATEMENT, f"{name}; {kind}, p = 1, 2, 4", *monte_carlo_rate(sweep))
        for name, sweeps in numbers.items()
        for kind, sweep in sweeps.items()
    ]

"""Signed densities h(w₁) on the sphere. Above, f on a meridian beside one wide network; below, the rate."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.error_against_width import STATEMENT
from experiments.suite import Numbers, Run
from rates.claims import Claim, monte_carlo_rate
from rates.plots.style import measured, predicted
from rates.plots.sweep import draw_errors

DIMS = {"degree-2": 3, "absolute": 2, "step": 16}
ANGLES, WIDTH = np.linspace(0, np.pi, 25), 2**14


def compute(run: Run) -> Numbers:
    numbers = {}
    for density, dim in DIMS.items():
        target = rates.targets.Zonal(dim, density=density)
        meridian = np.pad(np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]), ((0, 0), (0, dim - 2)))
        options = {"widths": [16, 64, 256, 1024], "p": [1, 2, 4], "replicates": run.size(128, 1024)}
        numbers[density] = {
            "f": target(meridian)[:, 0] / target.mass,
            "network": rates.sample(target, WIDTH, seed=run.seed, dtype=run.dtype)(meridian)[:, 0]
            / target.mass,
            "sweep": run.sweep(target, points=run.size(128, 1024), **options),
        }
    return numbers


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 5.4)
    grid = figure.subplots(2, 3, sharey="row")
    for (top, bottom), (density, found) in zip(grid.T, numbers.items(), strict=True):
        top.plot(ANGLES, found["network"], linestyle="", label=f"{WIDTH:,} neurons", **measured(3))
        top.plot(ANGLES, found["f"], label="exact f", **predicted(2))
        top.set(title=f"{density}, dimension {DIMS[density]}", xlabel="angle from the axis")
        top.set_xticks(np.pi * np.array([0, 0.5, 1]), ["0", "π/2", "π"])
        draw_errors(bottom, found["sweep"])
        bottom.set_ylabel(bottom.get_ylabel() if bottom is grid[1, 0] else "")
    grid[0, 0].set_ylabel(r"$f\,/\,\|a\|$")
    lines, labels = np.hstack([axes.get_legend_handles_labels() for axes in (top, bottom)])
    figure.legend(
        lines, [label.partition(": slope")[0] for label in labels], loc="outside lower center", ncols=6
    )


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for density, found in numbers.items():
        case = f"The signed zonal density {density} in dimension {DIMS[density]}, p = 1, 2, 4"
        claims.append(Claim("banach-3.24.2", STATEMENT, case, *monte_carlo_rate(found["sweep"])))
    return claims

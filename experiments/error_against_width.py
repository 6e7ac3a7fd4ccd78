"""Theorem 3.24: the Bochner error falls like n^(-1/2) for every p, far below the paper's bound."""

from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, monte_carlo_rate
from rates.plots.sweep import draw_errors

STATEMENT = (
    "For each p ≥ 1 and each input measure with a finite p-th moment m_p, some network of n neurons is "
    "within c ‖f‖ m_p^(1/p) / √n of f in the Bochner space L^p of d*, for any c > 2√2."
)


def compute(run: Run) -> Numbers:
    target = rates.targets.TwoSubspaces(dim=16, outputs=16)
    p = [1, 1.5, 2, 4, 8, 16, 64]
    return {"sweep": run.sweep(target, "sphere", p=p, replicates=run.size(64, 512))}


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.6, 4)
    axes = figure.subplots()
    draw_errors(axes, numbers["sweep"])
    axes.set_title("Two subspaces, ℓ² → ℓ$^\\infty$, in $d_*$; bands hold 90% of the draws")
    figure.legend(loc="outside right center")


def judge(numbers: Numbers) -> list[Claim]:
    case = "Two subspaces, ℓ² → ℓ^∞, inputs on the sphere, p from 1 to 64"
    return [Claim("banach-3.24.2", STATEMENT, case, *monte_carlo_rate(numbers["sweep"]))]

"""The measured constant against p, beside 2√2 and the sharp bounds, which the extremal targets attain."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if, monte_carlo_rate, worst
from rates.plots.style import predicted
from rates.plots.sweep import draw_bounds, draw_constants
from rates.sweeps.result import HIGHEST_SAMPLED_P

P = [1, 1.5, 2, 4, 8, 16, 64]
WIDTHS = [128, 256, 512, 1024]
# The positive share of the mass at which each sampler is at its worst, or close to it.
SHARES = {"hahn-jordan": 127 / 128, "proportional": 0.75, "iid": 0.5}
STATEMENT = (
    "For p ≤ 2 the constant of a sampled network is at most 1/√2 with half of the neurons for each sign, "
    "1/2 with neurons in proportion to mass and 1 with independent draws. Extremal targets attain these, "
    "the first in the limit, and their constants for every p are binomial sums."
)


def compute(run: Run) -> Numbers:
    numbers = {}
    for sampler, share in SHARES.items():
        extremal = rates.targets.Extremal(share, iid=sampler == "iid")
        typical = rates.targets.TwoSubspaces(dim=8, outputs=8, positive=share)
        options = {"sampler": sampler, "p": P, "widths": WIDTHS}
        numbers[sampler] = {
            "extremal": run.sweep(extremal, replicates=run.size(4000, 100_000), **options),
            "typical": run.sweep(typical, points=256, replicates=run.size(64, 512), **options),
            "exact": np.array([rates.theory.extremal_constant(sampler, WIDTHS[-1], p, share) for p in P]),
        }
    return numbers


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 3.9)
    for axes, (sampler, found) in zip(figure.subplots(1, 3, sharey=True), numbers.items(), strict=True):
        draw_constants(axes, found["extremal"], "extremal target", 0)
        draw_constants(axes, found["typical"], "two subspaces", 1)
        axes.plot(P, found["exact"], label="extremal target, exact", **predicted(2))
        draw_bounds(axes, found["extremal"])
        axes.set(title=f"{sampler}, n = {WIDTHS[-1]}", xlabel="$p$ (hollow: sampled, too low)")
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for sampler, found in numbers.items():
        sweep, low = found["extremal"], np.array(P) <= HIGHEST_SAMPLED_P
        powers = (sweep.normalised[:, -1] / found["exact"])[:, low] ** sweep.p[low]
        z = (powers.mean(axis=0) - 1) / (powers.std(axis=0, ddof=1) / np.sqrt(len(powers)))
        measured, exact, bound = (
            row[P.index(2)] for row in (sweep.constants[-1], found["exact"], sweep.sharp_constants[-1])
        )
        verdict = holds_if(
            np.abs(z) <= Z_LIMIT, np.isclose(exact, bound), found["exact"] <= sweep.sharp_constants[-1] + 1e-9
        )
        evidence = (
            f"p = 2: measured {measured:.4f}, exact {exact:.4f}, bound {bound:.4f}; "
            f"for p ≤ 8, within {np.abs(z).max():.1f} standard errors of exact"
        )
        case = f"{sampler}, extremal target with positive share {SHARES[sampler]:.3g}"
        rate = [monte_carlo_rate(found[name])[0] for name in ("extremal", "typical")]
        claims.append(Claim("beyond-sharp-constants", STATEMENT, case, worst(verdict, *rate), evidence))
    return claims

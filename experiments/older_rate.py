"""A scalar target in L^p for p > 2, beside the older rate n^(-1/p) drawn from the same first point."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if, monte_carlo_rate, worst
from rates.plots.style import measured, predicted

STATEMENT = (
    "For 2 < p < ∞ the rate in L^p is n^(-1/2), even for scalar outputs. Interpolation gives only n^(-1/p)."
)


def compute(run: Run) -> Numbers:
    target = rates.targets.TwoSubspaces(8, 1)
    return {"sweep": run.sweep(target, "gaussian", p=[3, 4, 8], points=512, replicates=run.size(128, 1024))}


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.6, 3.4)
    sweep = numbers["sweep"]
    n = sweep.widths
    for axes, p, constants in zip(
        figure.subplots(1, 3, sharey=True), sweep.p, sweep.constants.T, strict=True
    ):
        errors = constants / np.sqrt(n)
        axes.plot(n, errors, label="measured", **measured())
        axes.plot(n, errors[0] * (n / n[0]) ** -0.5, label="$n^{-1/2}$", **predicted())
        axes.plot(n, errors[0] * (n / n[0]) ** (-1 / p), label="$n^{-1/p}$", **predicted(1))
        axes.set(
            title=f"p = {p:g}", yscale="log", xlabel="neurons $n$", ylabel=r"error $/\,(\|a\|\,m_p^{1/p})$"
        )
        axes.set_xscale("log", base=2)
        axes.tick_params(which="minor", labelleft=False)
        axes.set_ylim(1e-3, 0.1)
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def judge(numbers: Numbers) -> list[Claim]:
    sweep, claims = numbers["sweep"], []
    for p in sweep.p:
        fit = sweep.fit(p, trim=False)
        z = (-1 / p - fit.slope) / fit.stderr
        verdict = worst(monte_carlo_rate(sweep)[0], holds_if(z > Z_LIMIT))
        evidence = f"slope {fit.slope:.3f}, which is {z:.0f} standard errors steeper than {-1 / p:.3f}"
        claims.append(
            Claim("banach-3.26", STATEMENT, f"ℓ² → ℝ, Gaussian inputs, p = {p:g}", verdict, evidence)
        )
    return claims

"""Measured constants in d*, with bars of two standard errors, and their Gaussian limits."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if
from rates.plots.style import measured, predicted

P, WIDTHS = [1, 2, 4], [2, 4, 16, 64, 256]
STATEMENT = (
    "√n (f_n − f)(x) tends to a Gaussian vector G whose covariance is known, so the constant in L^p tends to "
    "(E d*(G)^p)^(1/p). For p = 1 and p = 2 this limit has a closed form."
)


def compute(run: Run) -> Numbers:
    random = np.random.default_rng(run.seed)
    x, layer = random.normal(size=(4, 4)), random.normal(size=(2, 12, 4))
    cases = {
        "independent rows, hahn-jordan": (rates.targets.Sphere(4, 3), "hahn-jordan"),
        "Lip([0, 1]), iid": (rates.targets.Lipschitz(4, 9), "iid"),
        "a layer, proportional": (rates.targets.Layer(layer[0], layer[1].T), "proportional"),
    }
    return {
        name: {
            "sweep": run.sweep(
                target, x, widths=WIDTHS, p=P, sampler=sampler, replicates=run.size(1000, 20_000)
            ),
            "limits": np.array(
                [rates.theory.limit_constant(target, x, p, sampler, seed=run.seed) for p in P]
            ),
        }
        for name, (target, sampler) in cases.items()
    }


def _relative_errors(sweep: "rates.SweepResult") -> np.ndarray:
    """The standard error of each constant, over that constant."""
    powers = (sweep.normalised / sweep.constants) ** sweep.p
    return powers.std(axis=0, ddof=1) / np.sqrt(sweep.replicates) / sweep.p


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 3.6)
    for axes, (name, found) in zip(figure.subplots(1, 3), numbers.items(), strict=True):
        constants, errors = found["sweep"].constants, _relative_errors(found["sweep"])
        for k, (p, limit) in enumerate(zip(P, found["limits"], strict=True)):
            bars = 2 * (errors * constants)[:, k]
            axes.errorbar(WIDTHS, constants[:, k], bars, capsize=2, label=f"p = {p}", **measured(k))
            axes.axhline(limit, label=f"limit for p = {p}", **predicted(k))
        axes.set(title=name, xlabel="neurons $n$")
        axes.set_xscale("log", base=2)
    figure.axes[0].set_ylabel(r"$\sqrt{n}\,\cdot$ error $/\,(\|a\|\,m_p^{1/p})$")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, found in numbers.items():
        constants, limits = found["sweep"].constants[-1], found["limits"]
        # The width is finite, which moves a constant by the order of 1/n.
        allowed = Z_LIMIT * _relative_errors(found["sweep"])[-1] + 2 / WIDTHS[-1]
        pairs = ", ".join(f"{c:.3f} against {limit:.3f}" for c, limit in zip(constants, limits, strict=True))
        verdict = holds_if(np.abs(constants / limits - 1) <= allowed)
        evidence = f"at n = {WIDTHS[-1]}, for p = 1, 2, 4: {pairs}"
        claims.append(
            Claim("beyond-limiting-constants", STATEMENT, f"Four inputs; {name}", verdict, evidence)
        )
    return claims

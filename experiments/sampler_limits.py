"""Two ways in which sampled networks pass 2√2. Neither refutes a theorem that a good network exists."""

from bisect import bisect

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if
from rates.plots.style import measured, predicted

N, DIM = 16, 64
ORDERS, WIDTHS = np.geomspace(2, 256, 15), [64, 256, 1024]
# The positive share of the mass at which each sampler is at its worst.
SHARES = {"hahn-jordan": 1 - 1e-9, "proportional": 0.5, "iid": 0.5}
WORST = (
    "With inputs in ℓ^∞, a sampled network misses the coordinates that it never drew. Its constant at the "
    "worst input is at least √n (1 − n/d) for every seed, and √n (1 − 1/d)^n on average."
)
MOMENTS = (
    "The p-th moment of a sampler's constant grows like √p, so no constant bounds it for all p. These are "
    "exact binomial sums: rare events carry them, and sampling would not show them."
)


def compute(run: Run) -> Numbers:
    # With the scalar in 53 outputs, d* is its size.
    target, theory = rates.targets.Coordinates(DIM, 53), rates.theory
    networks = [rates.sample(target, N, seed=run.seed, replicate=r) for r in range(run.size(100, 2000))]
    missed = np.array([~network.operators.any(axis=(0, 1)) for network in networks], float)
    errors = [np.abs(network(x) - target(x)) for network, x in zip(networks, missed, strict=True)]

    def crossing(sampler: str, n: int) -> int:
        def constant(p: int) -> float:
            return theory.extremal_constant(sampler, n, p, SHARES[sampler])

        return bisect(range(256), theory.PAPER_CONSTANT, lo=2, key=constant)

    return {
        "worst": np.sqrt(N) * np.array(errors) @ rates.spaces.weak_star.square_weights(53),
        "moments": {
            s: np.array([theory.extremal_constant(s, 1024, p, θ) for p in ORDERS]) for s, θ in SHARES.items()
        },
        "bounds": {
            s: np.array([theory.moment_growth(p) for p in ORDERS]) * theory.extremal_constant(s, 1024, 2, θ)
            for s, θ in SHARES.items()
        },
        "crossings": {s: np.array([crossing(s, n) for n in WIDTHS]) for s in SHARES},
        "paper": theory.PAPER_CONSTANT,
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.8, 4.3)
    left, right = figure.subplots(1, 2)
    values, counts = np.unique(numbers["worst"].round(6), return_counts=True)
    left.bar(values, counts / counts.sum(), 0.04, color=measured()["color"], label="sampled networks")
    left.set_axisbelow(True)
    left.axvline(numbers["paper"], label=r"$2\sqrt{2}$", **predicted())
    left.axvline(np.sqrt(N) * (1 - 1 / DIM) ** N, label="exact mean", **predicted(1))
    left.set(title=f"the worst input, n = {N}, d = {DIM}", xlabel="constant", ylabel="share of the networks")
    for k, (sampler, moments) in enumerate(numbers["moments"].items()):
        right.plot(ORDERS, moments, label=f"{sampler}, exact sum", linestyle="", mfc="white", **measured(k))
        right.plot(ORDERS, numbers["bounds"][sampler], label=None if k else "Gaussian bound", **predicted(1))
    right.axhline(numbers["paper"], label=r"$2\sqrt{2}$", **predicted())
    right.set(
        title="the extremal targets, n = 1024", xlabel="$p$", ylabel="constant", xscale="log", yscale="log"
    )
    for axes in (left, right):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)


def judge(numbers: Numbers) -> list[Claim]:
    worst, mean = numbers["worst"], np.sqrt(N) * (1 - 1 / DIM) ** N
    z = (worst.mean() - mean) / (worst.std(ddof=1) / np.sqrt(len(worst)))
    verdict = holds_if(
        worst >= np.sqrt(N) * (1 - N / DIM) - 1e-9, worst > numbers["paper"], abs(z) <= Z_LIMIT
    )
    evidence = (
        f"the least of {len(worst)} constants is {worst.min():.3f}; mean {worst.mean():.3f}, exact {mean:.3f}"
    )
    claims = [Claim("beyond-sampler-limits", WORST, f"n = {N}, d = {DIM}", verdict, evidence)]
    for sampler, moments in numbers["moments"].items():
        middle, crossings = (ORDERS >= 16) & (ORDERS <= 128), numbers["crossings"][sampler]
        power = np.polyfit(np.log(ORDERS[middle]), np.log(moments[middle]), 1)[0]
        verdict = holds_if(
            moments <= numbers["bounds"][sampler] + 1e-9, abs(power - 0.5) < 0.03, crossings < 256
        )
        evidence = (
            f"it grows like p^{power:.2f}, and passes 2√2 at p = {', '.join(map(str, crossings))} "
            f"for n = {', '.join(map(str, WIDTHS))}"
        )
        claims.append(
            Claim("beyond-sampler-limits", MOMENTS, f"{sampler}, extremal target", verdict, evidence)
        )
    return claims

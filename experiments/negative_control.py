"""The same sampled networks in d* and in the norm of ℓ^1.5. The check of a slope tells the two apart."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if, slope_verdict, worst
from rates.plots.style import measured, predicted

# At x = 1, a neuron is the first unit vector with chance HEAVY, and otherwise one of LIGHT others.
Q, HEAVY, LIGHT = 1.5, 1 / 8, 2**16
WIDTHS = np.array([64, 128, 256, 512, 1024])
# For each norm: its slope, and the order of the moment that binomial sums give exactly.
NORMS = {"the norm of ℓ^1.5": (-1 / 3, Q), "d*": (-1 / 2, 1)}
STATEMENT = (
    "The rate n^(-1/2) belongs to d*. In the norm of ℓ^q with q < 2, sampling can be as slow as n^(1/q − 1). "
    "This is a limit of the sampler: the f here is a single neuron."
)


def compute(run: Run) -> Numbers:
    import jax

    light = (1 - HEAVY) / LIGHT
    f = np.append(HEAVY, np.full(LIGHT, light))
    # The operators would fill 34 GB, so a network is only the count of each.
    plan = rates.samplers.Plan(f, np.zeros(len(f), int), WIDTHS[:, None])
    measure = jax.jit(lambda error: (rates.spaces.Lq(Q)(error), rates.spaces.weak_star(error[:, :53])))
    errors = []
    for key in jax.random.split(jax.random.key(run.seed), run.size(400, 4000)):
        tally, networks = plan.tally(key), np.zeros((len(WIDTHS), len(f)))
        networks[:, tally.items] = tally.weights
        errors.append(np.array(measure(networks - f), float))
    moment = np.vectorize(rates.theory.binomial_moment)
    strong = (moment(WIDTHS, HEAVY, Q) ** Q + LIGHT * moment(WIDTHS, light, Q) ** Q) ** (1 / Q)
    weak = (moment(WIDTHS, HEAVY, 1) + moment(WIDTHS, light, 1)) / 2
    found = zip(NORMS, np.swapaxes(errors, 0, 1), (strong, weak), strict=True)
    return {name: {"errors": sampled, "exact": exact} for name, sampled, exact in found}


def draw(numbers: Numbers, figure: Figure) -> None:
    axes = figure.subplots()
    for k, (name, (_, p)) in enumerate(NORMS.items()):
        fit = rates.fit_rate(WIDTHS, numbers[name]["errors"], moment=p, trim=False)
        label = f"in {name}: slope {fit.slope:.3f}".replace("-", "−").replace("^1.5", "$^{1.5}$")
        axes.plot(WIDTHS, fit.errors, label=label, linestyle="", **measured(k))
        axes.plot(WIDTHS, numbers[name]["exact"], label="exact binomial sums" if k else None, **predicted())
    axes.set(yscale="log", xlabel="neurons $n$", ylabel="error")
    axes.set_xscale("log", base=2)
    axes.legend(loc="center left")


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for (name, (slope, p)), (other, _) in zip(NORMS.items(), reversed(NORMS.values()), strict=True):
        errors, exact = numbers[name]["errors"], numbers[name]["exact"]
        ratios = np.mean((errors / exact) ** p, axis=1)
        z = (ratios.mean() - 1) / (ratios.std(ddof=1) / np.sqrt(len(ratios)))
        # With finitely many coordinates and widths, the exact slope is 0.01 from its limit.
        own, wrong = (slope_verdict(WIDTHS, errors, s, slack=0.015) for s in (slope, other))
        evidence = (
            f"slope {rates.fit_rate(WIDTHS, errors, moment=p, trim=False).slope:.3f}, and "
            f"{np.polyfit(np.log(WIDTHS), np.log(exact), 1)[0]:.3f} by exact sums; {z:+.1f} standard errors "
            f"from those sums; slope {other:.3f} is {'rejected' if wrong == 'fails' else 'not rejected'}"
        )
        case = f"One heavy coordinate and {LIGHT:,} light ones, in {name}"
        verdict = worst(own, holds_if(abs(z) <= Z_LIMIT, wrong == "fails"))
        claims.append(Claim("beyond-negative-control", STATEMENT, case, verdict, evidence))
    return claims

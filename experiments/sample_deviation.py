"""Lemma 4.12 holds for a fixed function. Theorem 4.13 applies it to the minimiser, which fails in ℓ¹."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, counterexample_if, holds_if, slope_verdict, worst
from rates.plots.style import measured, predicted

LEMMA = (
    "For a fixed f, the sample mean of d*(f)^p is within ‖f‖^p √m_2p / (δ√m) of its expectation, with "
    "probability 1 − δ²."
)
THEOREM = "Without noise, for p = 1 and a small fixed λ, every minimiser has Bregman distance O(1/√m)."
SAMPLES = 4 ** np.arange(2, 8)
PENALTY, DELTA = 0.25, 0.5
# Inputs are the unit vectors e_k of ℓ¹, with P(k > n) = (n + 1)^(-1/4).
TAIL = 0.25


def _inputs(random: np.random.Generator, samples: int) -> np.ndarray:
    """The k of each input."""
    return np.floor((1 - random.uniform(size=samples)) ** (-1 / TAIL))


def _gap(inputs: np.ndarray) -> float:
    """The duality gap of the neuron that is 1 on the e_k that were seen and 0 on the others.

    a† is the neuron (1, 1, ...), so f = 1 and ω = 1. The dual v = λ is feasible, since no neuron in the unit
    cube has a mean above 1, so λ bounds the objective from below.
    """
    x = np.equal.outer(inputs, np.unique(inputs))
    network = rates.targets.Atoms(np.ones((1, 1, x.shape[1])), [1], domain=1)
    return np.mean(np.abs(network(x) - 1)) / 2 + PENALTY * network.weight_norm - PENALTY


def _chances(k: np.ndarray) -> np.ndarray:
    return -(k**-TAIL) * np.expm1(-TAIL * np.log1p(1 / k))


def compute(run: Run) -> Numbers:
    from rates.samplers.points import on_circle
    from rates.training.source import CircleSource

    target, random = CircleSource((0, 0.4, 1.1)).target, np.random.default_rng(run.seed)
    replicates = run.size(200, 2000)
    grid = on_circle(np.linspace(0, 2 * np.pi, 2**14, endpoint=False))
    powers = np.asarray(rates.spaces.weak_star(target(grid)), float) ** 2
    means = [random.choice(powers, (replicates, m)).mean(axis=1) for m in SAMPLES]
    # ζ(w) = Σ P(k) relu(w_k), so that neuron's Bregman distance is the chance of an input not yet seen.
    seen = [[_chances(np.unique(_inputs(random, m))).sum() for m in SAMPLES] for _ in range(replicates)]
    return {
        "deviations": np.abs(np.transpose(means) - powers.mean()),
        "exact": powers.std() / np.sqrt(SAMPLES),
        "bound": target.mass**2 / (DELTA * np.sqrt(SAMPLES)),
        "distances": 1 - np.array(seen),
        "gap": _gap(_inputs(random, 256)),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.2, 3.2)
    fixed, trained = figure.subplots(1, 2)
    fixed.loglog(
        SAMPLES, np.sqrt(np.mean(numbers["deviations"] ** 2, axis=0)), **measured(0), label="measured"
    )
    fixed.loglog(SAMPLES, numbers["exact"], **predicted(0), label="exact")
    fixed.loglog(SAMPLES, numbers["bound"], **predicted(1), label="bound at δ = 1/2")
    fixed.set(xlabel="samples m", ylabel="root mean square deviation", title="A fixed function on the circle")
    distance = numbers["distances"].mean(axis=0)
    trained.loglog(SAMPLES, distance, **measured(1), label="measured")
    trained.loglog(
        SAMPLES, distance[0] * np.sqrt(SAMPLES[0] / SAMPLES), **predicted(0), label="claimed slope −1/2"
    )
    trained.set(xlabel="samples m", ylabel="Bregman distance", title="A minimiser for inputs in ℓ¹")
    fixed.legend(loc="center right")
    trained.legend()


def judge(numbers: Numbers) -> list[Claim]:
    deviations = numbers["deviations"]
    share = np.mean(deviations <= numbers["bound"], axis=0).min()
    verdict = worst(holds_if(share >= 1 - DELTA**2), slope_verdict(SAMPLES, deviations, -0.5))
    evidence = (
        f"slope {rates.fit_rate(SAMPLES, deviations, trim=False).slope:.3f}; {share:.0%} within the bound"
    )
    fit = rates.fit_rate(SAMPLES, numbers["distances"], trim=False)
    slow = counterexample_if(abs(numbers["gap"]) < 1e-12, fit.slope - Z_LIMIT * fit.stderr > -0.3)
    reason = f"slope {fit.slope:.3f}: the proof applies Lemma 4.12 to a function that depends on the sample"
    return [
        Claim("banach-4.12", LEMMA, "ℝ² → ℓ^∞ with three outputs, p = 2", verdict, evidence),
        Claim("banach-4.13", THEOREM, "ℓ¹ → ℝ, inputs e_k with a heavy tail in k", slow, reason),
    ]

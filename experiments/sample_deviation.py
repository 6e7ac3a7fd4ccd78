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


def _unseen(random: np.random.Generator, samples: int) -> tuple[float, float]:
    """The Bregman distance and the duality gap of one minimiser: the neuron that is 1 on the seen e_k.

    a† is the neuron (1, 1, ...), so f = 1 and ω = 1, and ζ(w) = Σ P(k) relu(w_k). The dual v = λ is feasible,
    since no neuron in the unit cube has a mean above 1, so λ bounds the objective from below.
    """
    draws = np.floor((1 - random.uniform(size=samples)) ** (-1 / TAIL))
    seen = np.unique(draws)
    objective = np.mean(np.abs(np.isin(draws, seen) - 1.0)) / 2 + PENALTY
    return 1 - _chances(seen).sum(), objective - PENALTY


def _chances(k: np.ndarray) -> np.ndarray:
    return -(k**-TAIL) * np.expm1(-TAIL * np.log1p(1 / k))


def compute(run: Run) -> Numbers:
    from rates.training.source import CircleSource, on_circle

    target, random = CircleSource((0, 0.4, 1.1)).target, np.random.default_rng(run.seed)
    replicates = run.size(200, 2000)
    grid = on_circle(np.linspace(0, 2 * np.pi, 2**14, endpoint=False))
    powers = np.asarray(rates.spaces.weak_star(target(grid)), float) ** 2
    means = [random.choice(powers, (replicates, m)).mean(axis=1) for m in SAMPLES]
    distances, gaps = np.transpose(
        [[_unseen(random, m) for m in SAMPLES] for _ in range(replicates)], (2, 0, 1)
    )
    return {
        "deviations": np.abs(np.transpose(means) - powers.mean()),
        "exact": powers.std() / np.sqrt(SAMPLES),
        "bound": target.mass**2 / (DELTA * np.sqrt(SAMPLES)),
        "distances": distances,
        "gap": gaps.max(),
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
    fixed.legend()
    trained.legend()


def judge(numbers: Numbers) -> list[Claim]:
    deviations = numbers["deviations"]
    share = np.mean(deviations <= numbers["bound"], axis=0).min()
    verdict = worst(holds_if(share >= 1 - DELTA**2), slope_verdict(SAMPLES, deviations, -0.5))
    evidence = (
        f"slope {rates.fit_rate(SAMPLES, deviations, trim=False).slope:.3f}; {share:.0%} within the bound"
    )
    fit = rates.fit_rate(SAMPLES, numbers["distances"], trim=False)
    slow = counterexample_if(numbers["gap"] == 0, fit.slope - Z_LIMIT * fit.stderr > -0.3)
    reason = f"slope {fit.slope:.3f}: the proof applies Lemma 4.12 to a function that depends on the sample"
    return [
        Claim("banach-4.12", LEMMA, "ℝ² → ℓ^∞ with three outputs, p = 2", verdict, evidence),
        Claim("banach-4.13", THEOREM, "ℓ¹ → ℝ, inputs e_k with a heavy tail in k", slow, reason),
    ]

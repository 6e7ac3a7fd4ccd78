"""Remark 4.17: m atoms are enough for scalar outputs. With vector outputs the count is m · dim Y."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, counterexample_if, holds_if
from rates.plots.style import measured, predicted

STATEMENT = "For p > 1, problem (4.5) has a minimiser with at most m atoms."
SAMPLES = np.array([1, 2, 4, 8, 16, 32])
OUTPUTS = np.arange(1, 7)


def _fewest(values: np.ndarray) -> int:
    """A lower bound on the atoms of any minimiser, from its values at e₁ and −e₁: the data, as λ → 0.

    Each output's two values add up to the norm, so every row of every atom is ±e₁, and every value at e₁ is
    a sum of weights. Two atoms give only the sums 0, a, b and a + b, with a + b the norm.
    """
    shares = values[0] / values.sum(axis=0)
    inner = shares[(shares > 1e-3) & (shares < 1 - 1e-3)]
    if any(min(abs(a - b), abs(a + b - 1)) > 1e-3 for a, b in combinations(inner, 2)):
        return 3
    return 1 + bool(len(inner))


def compute(run: Run) -> Numbers:
    random, options = np.random.default_rng(run.seed), {"norm": "weak-star", "progress": False}

    def width(m: int, outputs: int) -> int:
        x, y = random.normal(size=(m, 2)), random.normal(size=(m, outputs))
        return rates.train(x, y, 1e-4 / m, tolerance=1e-5, **options).width

    repeats = range(run.size(3, 20))
    numbers: Numbers = {str(n): np.array([[width(m, n) for m in SAMPLES] for _ in repeats]) for n in (1, 3)}
    x, shares = np.array([[1.0, 0], [-1, 0]]), 0.9 * np.sqrt([0.1, 0.2, 0.35, 0.55, 0.7, 0.9])
    pairs = [rates.train(x, [shares[:n], 1 - shares[:n]], 1e-7, **options) for n in OUTPUTS]
    return numbers | {
        "pair": np.array([solved.width for solved in pairs]),
        "fewest": np.array([_fewest(solved.fitted) for solved in pairs]),
        "spare": max(np.abs(solved.fitted.sum(axis=0) - solved.norm).max() for solved in pairs),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.2, 3.2)
    random, pair = figure.subplots(1, 2)
    for index, (n, label) in enumerate(((1, "scalar"), (3, "three outputs"))):
        random.loglog(SAMPLES, numbers[str(n)].max(axis=0), **measured(index), label=label)
        random.loglog(SAMPLES, n * SAMPLES, **predicted(index), label="m" if n == 1 else f"{n}m")
    random.set(xlabel="samples m", ylabel="most atoms found", title="Random data on the plane")
    pair.plot(OUTPUTS, numbers["pair"], **measured(0), label="found")
    pair.plot(OUTPUTS, numbers["fewest"], **predicted(2), label="proved necessary")
    pair.axhline(2, **predicted(0), label="m")
    pair.plot(OUTPUTS, 2 * OUTPUTS, **predicted(1), label="m · dim Y")
    pair.set(xlabel="outputs", ylabel="atoms", title="Two samples, at e₁ and −e₁")
    random.legend()
    pair.legend()


def judge(numbers: Numbers) -> list[Claim]:
    scalar, vector = numbers["1"] / SAMPLES, numbers["3"] / (3 * SAMPLES)
    needed = counterexample_if(
        numbers["spare"] < 1e-4, numbers["fewest"][1:] > 2, numbers["pair"] >= numbers["fewest"]
    )
    evidence = (
        f"with m = 2 and two or more outputs no minimiser has under 3 atoms; {numbers['pair'][-1]} found for "
        f"{OUTPUTS[-1]} outputs"
    )
    return [
        Claim(
            "banach-4.17",
            STATEMENT,
            "ℝ² → ℝ, p = 2",
            holds_if(scalar > 0, scalar <= 1),
            f"between {scalar.min():.2f} m and {scalar.max():.2f} m atoms",
        ),
        Claim("banach-4.17", STATEMENT, "ℝ² → ℓ^∞ with several outputs, p = 2", needed, evidence),
        Claim(
            "beyond-atoms",
            "Problem (4.5) has a minimiser with at most m · dim Y atoms.",
            "ℝ² → ℓ^∞ with three outputs, p = 2",
            holds_if(vector > 0, vector <= 1),
            f"up to {3 * vector.max():.2f} m atoms",
        ),
    ]

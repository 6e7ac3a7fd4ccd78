"""Three sequences that tend to a limit weakly-*, and what a network or a positive part makes of them."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, counterexample_if, holds_if
from rates.plots.style import measured, predicted

N = 2 ** np.arange(11)
CONTINUITY = "If x_n tends to x weakly-* in X, then f(x_n) tends to f(x) weakly-* in Y."
OSCILLATION = (
    "In L^p([0, 1]) the positive part is not weakly-* continuous: sin(2πnt) tends to 0, but its positive "
    "part keeps the mean 1/π. So Theorems 3.22 and 3.24 do not cover these spaces."
)
LIPSCHITZ = "In Lip(Ω), if y_n tends to y weakly-*, then so do the positive parts."


def _networks(random: np.random.Generator) -> Numbers:
    """x_n = x + e_n. Inputs stop at the last e_n, which changes none of these values."""
    dim, steps = N[-1], np.eye(N[-1])[N - 1]
    d, x = rates.spaces.weak_star.square_weights(8), np.ones((1, dim)) / np.arange(1, dim + 1) ** 2
    operators, weights = random.normal(size=(16, 8, dim)) / np.arange(1, dim + 1), random.normal(size=16)
    numbers = {}
    for name, q in {"ℓ²": 2, "ℓ¹": 1}.items():
        f = rates.targets.Atoms(operators, weights, domain=q)
        bound = np.abs(f.weights) @ (np.abs(f.operators[:, :, N - 1]).swapaxes(1, 2) @ d)
        numbers[name] = {"distance": np.abs(f(x + steps) - f(x)) @ d / f.mass, "bound": bound / f.mass}
    total = rates.targets.Atoms(np.ones((1, 1, dim)), [1], domain=1)
    return {"decaying": numbers, "sum": np.abs(total(x + steps) - total(x))[:, 0] / 2 / total.mass}


def compute(run: Run) -> Numbers:
    t = (np.arange(2**18) + 0.5) / 2**18
    sines, tests = np.sin(2 * np.pi * np.outer(N, t)), np.array([t, t < 1 / 3, np.sqrt(t)])
    # The paper's η_j are the values at these points, the first of which carry nearly all of d*.
    points = np.array(rates.spaces.Lip(2**14 + 1).points)
    order, d = points.argsort(), rates.spaces.weak_star.square_weights(53)
    limit = np.maximum(points - 0.4, 0) - 0.1
    ripples = np.sin(2 * np.pi * np.outer(N, points) + 1) / (2 * np.pi * N[:, None])
    change = np.maximum(limit + ripples, 0) - np.maximum(limit, 0)
    return _networks(np.random.default_rng(run.seed)) | {
        "pairings": np.abs(sines @ tests.T).max(axis=1) / len(t),
        "positive means": np.maximum(sines, 0).mean(axis=1),
        "weak": np.abs(change[:, :53]) @ d,
        "sup": np.abs(change).max(axis=1),
        "slopes": np.abs(np.diff(change[:, order]) / np.diff(points[order])).max(axis=1),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8.6, 4.1)
    first, second, third = figure.subplots(1, 3, sharey=True)
    for k, (name, found) in enumerate(numbers["decaying"].items()):
        first.plot(N, found["distance"], label=f"X = {name}, rows that decay", **measured(2 * k))
    first.plot(N, numbers["sum"], label=r"X = ℓ¹, $f(x) = (\Sigma\,x_j)_+$", **measured(1))
    first.set_title("Theorem 3.17: $d_*(f(x + e_n), f(x))$")
    second.plot(N, numbers["pairings"], label="its largest pairing with three functions", **measured(0))
    second.plot(N, numbers["positive means"], label="the mean of its positive part", **measured(1))
    second.axhline(1 / np.pi, label=r"$1/\pi$", **predicted())
    second.set_title(r"Remark 3.14: $\sin(2\pi n t)$ in $L^p$")
    third.plot(N, numbers["weak"], label="in $d_*$", **measured(0))
    third.plot(N, numbers["slopes"], label="in the norm of Lip", **measured(1))
    third.plot(N, 1 / (2 * np.pi * N), label=r"the size of the ripple, $1/(2\pi n)$", **predicted())
    third.set_title("Theorem 3.29: $(y_n)_+ - y_+$ in Lip")
    for axes in (first, second, third):
        axes.set(xscale="log", yscale="log", xlabel="$n$")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2))


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, found in numbers["decaying"].items():
        distance = found["distance"]
        verdict = holds_if(distance <= found["bound"] * (1 + 1e-9), distance[-1] < 0.01 * found["bound"][0])
        case = f"X = {name}, x_n = x + e_n, a network whose rows tend to 0"
        evidence = f"d* falls from {distance[0]:.2g} to {distance[-1]:.1e} at n = {N[-1]}"
        claims.append(Claim("banach-3.17", CONTINUITY, case, verdict, evidence))
    stays, means, weak = numbers["sum"], numbers["positive means"], numbers["weak"]
    return [
        *claims,
        Claim(
            "banach-3.17",
            CONTINUITY,
            "X = ℓ¹ as the dual of c₀, x_n = x + e_n, the one neuron f(x) = (Σ x_j)₊",
            counterexample_if(np.isclose(stays, 0.5)),
            f"d* stays at {stays.min():.3f}. The proof takes finite-rank operators to be weakly-* "
            "continuous, which is true for reflexive X",
        ),
        Claim(
            "banach-3.14",
            OSCILLATION,
            f"n from 1 to {N[-1]}, paired with t, √t and the indicator of [0, 1/3]",
            holds_if(np.abs(means - 1 / np.pi) < 1e-4, numbers["pairings"] <= 1 / (np.pi * N)),
            f"pairings fall to {numbers['pairings'][-1]:.1e}; the means are within "
            f"{np.abs(means - 1 / np.pi).max():.0e} of 1/π",
        ),
        Claim(
            "banach-3.29",
            LIPSCHITZ,
            "Lip([0, 1]), y_n = y + sin(2πnt + 1)/(2πn) for a y that changes sign",
            holds_if(
                weak <= numbers["sup"], numbers["sup"] <= 1.001 / (2 * np.pi * N), numbers["slopes"] > 0.5
            ),
            f"positive parts end {weak[-1]:.1e} apart in d*, and {numbers['slopes'][-1]:.2f} in norm",
        ),
    ]

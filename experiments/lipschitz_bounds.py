"""The left side of each inequality over its right side.

Neurons and inputs scatter about one direction. As their spread shrinks, a positive measure nears equality.
"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

SPREADS, DIM, OUTPUTS = np.geomspace(0.001, 10, 9), 6, 24
# The leak of the activation, and the share of the mass that is negative.
CASES = {"ReLU, positive": (0.0, 0.0), "leaky ReLU, positive": (0.3, 0.0), "ReLU, signed": (0.0, 0.25)}
RESULTS = {
    "3.2": ("Proposition 3.2", "A scalar f is Lipschitz with constant ‖a‖: |f(x) − f(x′)| ≤ ‖a‖ ‖x − x′‖."),
    "3.15": (
        "Proposition 3.15",
        "In ℓ^p with p > 1, the positive part is 1-Lipschitz: d*(y₊, y′₊) ≤ d*(y, y′).",
    ),
    "3.16": ("Theorem 3.16", "A vector-valued f is Lipschitz into d*: d*(f(x), f(x′)) ≤ ‖a‖ ‖x − x′‖."),
    "3.20": (
        "Remark 3.20",
        "If the inputs have a p-th moment m_p, f has norm at most ‖a‖ m_p^(1/p) in L^p of d*.",
    ),
}


def _ratios(random: np.random.Generator, spread: float, leak: float, negative: float, pairs: int) -> list:
    def scattered(*shape: int) -> np.ndarray:
        return 1 + spread * random.normal(size=shape)

    activation = rates.activations.leaky_relu(leak)
    operators, weights = scattered(16, OUTPUTS, DIM), np.where(np.arange(16) < 16 * negative, -1, 1)
    scalar, f = (
        rates.targets.Atoms(k, weights, activation=activation) for k in (operators[:, :1], operators)
    )
    x, other = scattered(2, pairs, DIM) * random.pareto(5, (2, pairs, 1))
    y, z = scattered(2, pairs, OUTPUTS)
    d, steps = rates.spaces.weak_star.square_weights(OUTPUTS), np.linalg.norm(x - other, axis=1)
    sizes, radii = np.abs(f(x)) @ d, np.linalg.norm(x, axis=1)
    return [
        np.max(np.abs(scalar(x) - scalar(other))[:, 0] / steps) / scalar.mass,
        np.max(np.abs(np.maximum(y, leak * y) - np.maximum(z, leak * z)) @ d / (np.abs(y - z) @ d)),
        np.max(np.abs(f(x) - f(other)) @ d / steps) / f.mass,
        max(np.linalg.norm(sizes, p) / np.linalg.norm(radii, p) for p in (1, 2, 4)) / f.mass,
    ]


def compute(run: Run) -> Numbers:
    random, pairs = np.random.default_rng(run.seed), run.size(256, 8192)
    return {
        name: np.array([_ratios(random, s, *case, pairs) for s in SPREADS]) for name, case in CASES.items()
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8.4, 3.2)
    for r, (axes, (number, (title, _))) in enumerate(
        zip(figure.subplots(1, 4, sharey=True), RESULTS.items(), strict=True)
    ):
        for k, (name, ratios) in enumerate(numbers.items()):
            # Proposition 3.15 has no measure, and so no signed case.
            if number != "3.15" or not CASES[name][1]:
                axes.plot(SPREADS, ratios[:, r], label=name, **measured(k))
        axes.axhline(1, label="equality", **predicted())
        axes.set(title=title, xscale="log", xlabel="spread", ylabel="largest ratio", ylim=(0, 1.08))
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def judge(numbers: Numbers) -> list[Claim]:
    claims, ratios = [], np.array(list(numbers.values()))
    for r, (number, (_, statement)) in enumerate(RESULTS.items()):
        largest, closest = ratios[:, :, r].max(), ratios[:2, 0, r].min()
        subject = "Random pairs in ℓ^∞" if number == "3.15" else "Positive and signed networks on ℓ²"
        case = f"{subject}, ReLU and leaky ReLU, from aligned to scattered"
        evidence = f"the largest ratio is {largest:.6f}, and the aligned cases reach at least {closest:.6f}"
        verdict = holds_if(largest <= 1 + 1e-12, closest > 0.995)
        claims.append(Claim(f"banach-{number}", statement, case, verdict, evidence))
    return claims

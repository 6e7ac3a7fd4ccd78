"""Theorem 4.13 and Remark 4.14: the Bregman distance is O(ε). Some noise attains that, and some beats it."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if
from rates.plots.style import measured, predicted

THEOREM = (
    "Under the source condition, the Bregman distance of a minimiser is at most of order ε^p/λ + λ^(q−1), "
    "plus a term that falls like 1/√m."
)
REMARK = "With λ ∼ ε^(p−1) and enough samples, the Bregman distance is O(ε)."
LEVELS = np.array([0.04, 0.028, 0.02, 0.014, 0.01])
# m ∼ ε^-2 is enough for inputs in a Hilbert space. The paper asks for ε^-8 at p = 2.
SAMPLES = np.round(0.08 / LEVELS**2).astype(int)
OUTPUTS = {"scalar": (0.0,), "two outputs": (0.0, 0.4)}
NOISES = ("neuron", "Gaussian")


def _trial(phases: tuple, p: int, kind: str, level: float, m: int, random: np.random.Generator) -> list:
    from rates.samplers.points import on_circle
    from rates.training.source import CircleSource

    source, weights = CircleSource(phases), rates.spaces.weak_star.square_weights(len(phases))
    target, penalty = source.target, 1e-3 * level if p == 2 else 5e-3
    # The inputs that score the fit fill the array to one size, which compiles once.
    points = on_circle(np.r_[random.uniform(0, 2 * np.pi, m), np.linspace(0, 2 * np.pi, 1024 - m)])
    x, truth = points[:m], target(points)
    # ζ vanishes on this neuron, so all the mass that goes to fitting it counts as distance.
    noise = np.maximum(x @ on_circle(np.add(phases, np.pi / 4)).T, 0)
    noise = noise if kind == "neuron" else random.normal(size=noise.shape)
    noise *= level / np.mean((np.abs(noise) @ weights) ** p) ** (1 / p)
    solved = rates.train(x, truth[:m] + noise, penalty, norm="weak-star", p=p, tolerance=1e-4, progress=False)
    miss, sizes = truth - solved.network(points), source.omega_sizes(x)

    # Comparing the objective with that of a† gives a bound with explicit constants, for every sample.
    network = solved.network
    sampling = (
        target.mass
        - network.weights @ source.zeta(network.operators)
        - np.sum(source.omega(x) * miss[:m]) / m
    )
    if p == 2:
        bound = (level + penalty * np.sqrt(np.mean(sizes**2))) ** 2 / (2 * penalty)
    else:
        bound = level * (1 / penalty + sizes.max())
    bound += sampling + solved.gap / penalty
    return [
        source.bregman(network),
        bound,
        np.mean(np.abs(miss[m:]) @ weights),
        abs(solved.norm - target.mass),
    ]


def compute(run: Run) -> Numbers:
    random, numbers = np.random.default_rng(run.seed), {}
    for (name, phases), p, kind in product(OUTPUTS.items(), (1, 2), NOISES):
        trials = [
            [_trial(phases, p, kind, level, m, random) for level, m in zip(LEVELS, SAMPLES, strict=True)]
            for _ in range(run.size(4, 32))
        ]
        fields = ("distance", "bound", "error", "norm error")
        numbers[f"{name}, p = {p}, {kind}"] = dict(zip(fields, np.moveaxis(trials, 2, 0), strict=True))
    return numbers


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.2, 5.4)
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    for column, p in enumerate((1, 2)):
        for axes, field in zip(panels[:, column], ("distance", "error"), strict=True):
            for index, (name, kind) in enumerate(product(OUTPUTS, NOISES)):
                values = numbers[f"{name}, p = {p}, {kind}"][field].mean(axis=0)
                axes.loglog(LEVELS, values, **measured(index), label=f"{name}, {kind} noise")
            axes.loglog(LEVELS, LEVELS * (12 if field == "distance" else 1.5), **predicted(), label="slope 1")
            axes.set_xticks([0.01, 0.02, 0.04], ["0.01", "0.02", "0.04"])
            axes.set_xticks([], minor=True)
        panels[0, column].set_title("p = 1, λ = 0.005" if p == 1 else "p = 2, λ = 0.001 ε")
        panels[1, column].set_xlabel("noise level ε, with m = 0.08 / ε² samples")
    panels[0, 0].set_ylabel("Bregman distance")
    panels[1, 0].set_ylabel("L¹ error in $d_*$ on new inputs")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def _slope(values: np.ndarray) -> tuple[float, float]:
    """The slope against ε and its allowance. Trials are independent, so residuals measure the noise."""
    logs = np.tile(np.log(LEVELS), len(values))
    (slope, _), covariance = np.polyfit(logs, np.log(values).ravel(), 1, cov=True)
    return slope, Z_LIMIT * covariance[0, 0] ** 0.5


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, p in product(OUTPUTS, (1, 2)):
        case = f"Four atoms on the circle, {name}, p = {p}"
        both = [numbers[f"{name}, p = {p}, {kind}"] for kind in NOISES]
        ratio = np.array([found["distance"] / found["bound"] for found in both])
        # The zero network has distance 0, an error near 0.2 and a norm 2.5 too small.
        fits = [found["error"][:, -1].mean() < 2 * LEVELS[-1] for found in both]
        fits += [found["norm error"][:, -1].mean() < 0.25 for found in both]
        evidence = (
            f"every distance is at most {ratio.max():.0%} of a bound with explicit constants; at "
            f"ε = 0.01 the error is {max(found['error'][:, -1].mean() for found in both):.3f} and the "
            f"norm within {max(found['norm error'][:, -1].mean() for found in both):.2f} of 2.5"
        )
        claims.append(Claim("banach-4.13", THEOREM, case, holds_if(ratio > 0, ratio <= 1, fits), evidence))
        (attained, room), (beaten, noise) = (_slope(found["distance"]) for found in both)
        verdict = holds_if(abs(attained - 1) <= room + 0.1, beaten + noise >= 1, fits)
        evidence = f"slope {attained:.2f} for noise shaped like a neuron, and {beaten:.2f} for Gaussian noise"
        claims.append(Claim("banach-4.14", REMARK, f"{case}, m ∼ ε^-2", verdict, evidence))
    return claims

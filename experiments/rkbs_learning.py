"""Learning in the spaces: trained neurons against random features, and a planted mixture of activations."""

import warnings

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

DIMS = np.array([4, 12, 32])
METHODS = ["trained neurons (F$_1$)", "4,096 random features", "their exact kernel (F$_2$)"]
LINE = np.linspace(-1, 1, 81)
PLANTED = {"relu,inputs=0": 2 * np.abs(LINE), "cosine,scale=9,inputs=1": np.cos(9 * LINE)}
CANDIDATES = [f"{name},inputs={k}" for k in range(4) for name in ("relu", "tanh,scale=3", "cosine,scale=9")]
ADAPTS = (
    "A function of few directions has an F₁ norm that does not depend on the dimension, so trained "
    "neurons learn it where random features, which fit in F₂, do not."
)
RECOVERS = (
    "A sum of norms chooses among activations and measures, and recovers the parts of a planted mixture."
)


def errors(rng: np.random.Generator, dim: int, points: int, seed: int) -> list[float]:
    x, z = rng.normal(size=(points, dim)), rng.normal(size=(2000, dim))
    y, truth = (np.abs(each[:, 0]) - np.abs(each[:, 1]) for each in (x, z))
    with warnings.catch_warnings(action="ignore", category=rates.StoppedShort):
        trained = rates.train(x, y, 1e-3, rounds=3, seed=seed, progress=False).network(z)[:, 0]
    # The data have no noise, so the others interpolate.
    others = (rates.rkbs.interpolate(x, y, nodes=nodes, seed=seed)(z) for nodes in (4096, None))
    return [np.linalg.norm(f - truth) / np.linalg.norm(truth) for f in (trained, *others)]


def compute(run: Run) -> Numbers:
    rng, points = np.random.default_rng(run.seed), run.size(400, 600)
    x = rng.uniform(-1, 1, (300, 4))
    y = 2 * np.abs(x[:, 0]) + np.cos(9 * x[:, 1]) + 0.1 * rng.normal(size=300)
    learned = rates.rkbs.learn(x, y, CANDIDATES, bias=False, seed=run.seed, progress=False)
    return {
        "points": points,
        "errors": np.array([errors(rng, dim, points, run.seed) for dim in DIMS]),
        "shares": learned.shares,
        "parts": learned.model.split(np.tile(LINE[:, None], 4)),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 3.6)
    left, right = figure.subplots(1, 2)
    for k, name in enumerate(METHODS):
        left.loglog(DIMS, numbers["errors"][:, k], label=name, **measured(k))
    left.set(
        xlabel="dimension", ylabel="relative test error", title=f"|x₁| − |x₂| from {numbers['points']} points"
    )
    left.set_xticks(DIMS, DIMS.astype(str))
    left.set_xticks([], minor=True)
    left.legend()
    planted = [CANDIDATES.index(name) for name in PLANTED]
    for k, (name, truth) in enumerate(zip(["ReLU of x₁", "cosine of x₂"], PLANTED.values(), strict=True)):
        right.plot(LINE, numbers["parts"][planted[k]], markevery=4, label=name, **measured(k))
        right.plot(LINE, truth, label="planted" if k else None, **predicted())
    rest = np.abs(np.delete(numbers["parts"], planted, axis=0)).sum(axis=0)
    right.plot(LINE, rest, markevery=8, label="the ten others, in size", **measured(2))
    right.set(xlabel="the part's input", ylabel="part", ylim=(-1.2, 3), title="A mixture among twelve spaces")
    right.legend(ncols=2, loc="upper center")


def judge(numbers: Numbers) -> list[Claim]:
    trained, random, kernel = numbers["errors"].T
    planted = [CANDIDATES.index(name) for name in PLANTED]
    share = numbers["shares"][planted].sum()
    off = np.abs(numbers["parts"][planted] - list(PLANTED.values())).max()
    return [
        Claim(
            "beyond-f1-f2",
            ADAPTS,
            f"|x₁| − |x₂|, {numbers['points']} Gaussian inputs in dimensions {DIMS[0]} to {DIMS[-1]}",
            holds_if(trained[-1] < min(random[-1], kernel[-1]) / 5, np.diff(kernel) > 0),
            f"relative test error in dimension {DIMS[-1]}: {trained[-1]:.3f} trained, "
            f"{random[-1]:.2f} with random features and {kernel[-1]:.2f} with their kernel, "
            f"which has {kernel[0]:.3f} in dimension {DIMS[0]}",
        ),
        Claim(
            "beyond-multiple-kernels",
            RECOVERS,
            "2|x₁| + cos 9x₂ with noise 0.1, 300 points, twelve spaces, the penalty by validation",
            holds_if(share > 0.9, off < 0.2),
            f"the two planted spaces hold {share:.1%} of the norm, "
            f"and their parts are within {off:.3f} of the truth",
        ),
    ]

"""Proposition 4.4 bounds the norm of a minimiser. The penalty shrinks it, and Remark 4.16 undoes that."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

BOUNDS = (
    "A minimiser has a mean norm of at most ‖a†‖ + ε^p/(pλ), with matching bounds on its mean square and "
    "its tail."
)
DEBIASING = "Refitting at Bregman distance zero fits the data better, and undoes the shrinkage of the norm."
PENALTIES = np.geomspace(1e-5, 1e-2, 7)
# In d*, which halves a scalar, the noise has ε² = NOISE²/4 and σ² = 3ε⁴.
NOISE, TRUE_NORM = 0.1, 2.5
EPSILON = NOISE / 2
MEAN_BOUND = TRUE_NORM + EPSILON**2 / (2 * PENALTIES)


def compute(run: Run) -> Numbers:
    from rates.samplers.points import on_circle
    from rates.training.source import CircleSource

    target, random, rows = CircleSource().target, np.random.default_rng(run.seed), []
    fresh = on_circle(np.linspace(0, 2 * np.pi, 200, endpoint=False))
    for _ in range(run.size(16, 128)):
        x, noise = on_circle(random.uniform(0, 2 * np.pi, 200)), NOISE * random.normal(size=(200, 1))
        y = target(x) + noise
        for solved in rates.train_path(x, y, PENALTIES, norm="weak-star", debias=True, progress=False):
            before, after = solved.penalised, solved.network
            rows.append(
                {
                    "norm": solved.norm,
                    "own bound": TRUE_NORM + (np.mean(noise**2) / 8 + solved.gap) / solved.penalty,
                    "debiased norm": after.weight_norm,
                    "bregman": after.weight_norm - np.mean(solved.dual * after(x)) / solved.penalty,
                    "gain": np.mean((before(x) - y) ** 2 - (after(x) - y) ** 2),
                    "error": np.sqrt(np.mean((before(fresh) - target(fresh)) ** 2)) / 2,
                    "debiased error": np.sqrt(np.mean((after(fresh) - target(fresh)) ** 2)) / 2,
                }
            )
    return {name: np.reshape([row[name] for row in rows], (-1, len(PENALTIES))) for name in rows[0]}


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.2, 3.2)
    norms, errors = figure.subplots(1, 2)
    for index, (prefix, label) in enumerate((("", "minimiser"), ("debiased ", "debiased"))):
        norms.loglog(PENALTIES, numbers[f"{prefix}norm"].mean(axis=0), **measured(index), label=label)
        errors.loglog(PENALTIES, numbers[f"{prefix}error"].mean(axis=0), **measured(index), label=label)
    norms.loglog(PENALTIES, MEAN_BOUND, **predicted(0), label="bound on the minimiser")
    norms.axhline(TRUE_NORM, **predicted(1), label="‖a†‖")
    norms.set(xlabel="penalty λ", ylabel="mean norm", title="The norm, for 200 noisy samples")
    errors.set(xlabel="penalty λ", ylabel="L² error in $d_*$", title="The error on new inputs")
    norms.legend()
    errors.legend()


def judge(numbers: Numbers) -> list[Claim]:
    case, norm = "Four atoms on the circle, p = 2, Gaussian noise", numbers["norm"]
    spread = 3**0.5 * EPSILON**2 / (2 * PENALTIES)
    bounded = holds_if(
        norm > 0,
        norm <= numbers["own bound"],
        norm.mean(axis=0) <= MEAN_BOUND,
        np.mean(norm**2, axis=0) <= 2 * (spread**2 + TRUE_NORM**2),
        np.mean(norm <= MEAN_BOUND + 8**0.5 * (spread + TRUE_NORM), axis=0) >= 3 / 4,
    )
    closest = (norm.mean(axis=0) / MEAN_BOUND).max()
    before, after = norm[:, -1].mean(), numbers["debiased norm"][:, -1].mean()
    errors = numbers["error"][:, -1].mean(), numbers["debiased error"][:, -1].mean()
    debiased = holds_if(
        numbers["gain"] > 0,
        np.abs(numbers["bregman"]) < 1e-3 * numbers["debiased norm"],
        abs(after - TRUE_NORM) < abs(before - TRUE_NORM),
    )
    evidence = (
        f"every fit improves; at λ = {PENALTIES[-1]:g} the norm goes from {before:.2f} to {after:.2f} "
        f"(true {TRUE_NORM}) and the error from {errors[0]:.3f} to {errors[1]:.3f}"
    )
    return [
        Claim(
            "banach-4.4",
            BOUNDS,
            case,
            bounded,
            f"all three parts, the first for every sample; the mean is up to {closest:.0%} of its bound",
        ),
        Claim("banach-4.16", DEBIASING, case, debiased, evidence),
    ]

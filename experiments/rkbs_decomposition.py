"""Theorem 4.4: the integral space splits over singular measures, and sampling gains from the split."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from experiments.suite.five_points import circle
from rates.claims import Z_LIMIT, Claim, holds_if
from rates.plots.style import measured, predicted

POINTS = np.array([10, 20, 40, 80, 120])
ON_CIRCLE = np.array([8, 16, 32, 64, 128, 256])
WIDTHS = np.array([16, 32, 64, 128, 256, 512])
MASSES = [0.5, 0.3, 0.2]
STATEMENT = (
    "The integral space is, with the same norm, the ℓ¹ sum of the L¹ spaces of a maximal family of mutually "
    "singular measures."
)
NEYMAN = (
    "Giving each singular part neurons in proportion to its mass m_c times its standard deviation √V_c, "
    "and one to an atom, has the mean square error Σ m_c² V_c / n_c."
)


def spiral(count: int) -> np.ndarray:
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - 5**0.5) * np.arange(count)
    return np.column_stack([*(np.sqrt(1 - heights**2) * [np.cos(angles), np.sin(angles)]), heights])


def compute(run: Run) -> Numbers:
    rkbs, target = rates.rkbs, rates.targets.SingularParts(masses=MASSES)
    data = [(spiral(m), target(spiral(m))) for m in POINTS]
    # The densities are constant, so their L² norms are their L¹ norms; and L² keeps the parts apart.
    measures = rkbs.Discrete([[0, 0, 1]]), rkbs.Uniform(1, [0, 1]), rkbs.Uniform()
    splits = [rkbs.interpolate(x, y, [rkbs.Lp(2, "relu", each) for each in measures]) for x, y in data]
    neuron = [(circle(m), circle(m)[:, 0].clip(0)) for m in ON_CIRCLE]
    options = {"widths": WIDTHS, "p": 2, "norm": "strong", "points": 512, "replicates": run.size(400, 4000)}
    return {
        "f1": np.array([rkbs.norm(x, y, p=1, tolerance=1e-5) for x, y in data]),
        "sum": np.array([split.norm for split in splits]),
        "parts": np.array([split.part_norms for split in splits]),
        "neuron": np.array([[rkbs.norm(x, y, p) for x, y in neuron] for p in (1, 2)]),
        "sweeps": {name: run.sweep(target, sampler=name, **options) for name in ("iid", "neyman")},
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(9, 3.4)
    left, middle, right = figure.subplots(1, 3)
    left.semilogx(POINTS, numbers["f1"], label="F$_1$ norm", **measured())
    for k, name in enumerate(["atom", "equator", "sphere"]):
        left.semilogx(POINTS, numbers["parts"][:, k], label=name, **measured(k + 1))
    for level in (1, *MASSES):
        left.axhline(level, label="exact" if level == 1 else None, **predicted())
    left.set(xlabel="points", ylabel="norm", title="Three singular parts")
    left.set_xticks(POINTS, POINTS.astype(str))
    left.minorticks_off()
    left.legend(ncols=2, loc=(0.1, 0.55))
    for k, name in enumerate(["F$_1$ norm", "L² norm"]):
        middle.loglog(ON_CIRCLE, numbers["neuron"][k], label=name, **measured(k))
    middle.loglog(ON_CIRCLE, np.sqrt(ON_CIRCLE / 3), label="slope 1/2", **predicted())
    middle.set(xlabel="points", ylabel="norm", title="One neuron")
    middle.legend()
    for k, (name, sweep) in enumerate(numbers["sweeps"].items()):
        right.loglog(WIDTHS, sweep.squares.mean(axis=0), ls="", label=name, **measured(k))
        right.loglog(WIDTHS, sweep.expected_squares, label=f"{name}, exact", **predicted(k))
    right.set(xlabel="neurons", ylabel="mean square error", title="Sampling the three parts")
    right.set_xticks(WIDTHS, WIDTHS.astype(str))
    right.set_xticks([], minor=True)
    right.legend()


def judge(numbers: Numbers) -> list[Claim]:
    f1, total, parts, (one, two) = (numbers[key] for key in ("f1", "sum", "parts", "neuron"))
    slope = np.log2(two[-1] / two[-2])
    iid, neyman = numbers["sweeps"]["iid"], numbers["sweeps"]["neyman"]
    gain, z = iid.expected_squares[2] / neyman.expected_squares[2], neyman.mean_square.z
    return [
        Claim(
            "rkbs-4.4",
            STATEMENT,
            "An atom, the equator and the sphere with masses 0.5, 0.3 and 0.2, so that the norm is exactly 1",
            holds_if(
                f1 <= total + 1e-4, total <= 1 + 1e-6, f1[-1] > 0.998, np.abs(parts[-1] - MASSES) < 0.01
            ),
            f"the F₁ norm is {f1[0]:.4f} on {POINTS[0]} points and {f1[-1]:.4f} on {POINTS[-1]}, "
            f"where the best split has the norms {', '.join(f'{part:.3f}' for part in parts[-1])}",
        ),
        Claim(
            "rkbs-4.4",
            STATEMENT,
            "One neuron, which needs its own atom: the uniform measure alone does not hold it",
            holds_if(np.abs(one - 1) < 1e-5, np.diff(two) > 0, abs(slope - 0.5) < 0.02),
            f"from {ON_CIRCLE[0]} to {ON_CIRCLE[-1]} points its L² norm grows from {two[0]:.2f} to "
            f"{two[-1]:.2f}, with slope {slope:.3f}, and its F₁ norm "
            f"stays within {np.abs(one - 1).max():.0e} of 1",
        ),
        Claim(
            "beyond-neyman",
            NEYMAN,
            "An atom, the equator and the sphere; inputs on the sphere",
            holds_if(abs(z) <= Z_LIMIT, abs(iid.mean_square.z) <= Z_LIMIT, gain > 2.5),
            f"{z:+.1f} standard errors from exact; at 64 neurons {neyman.squares[:, 2].mean():.2e} (exact "
            f"{neyman.expected_squares[2]:.2e}), and the exact error of iid is {gain:.2f} times that",
        ),
    ]

"""Propositions 3.7, 4.2, 5.1 and 5.2: sums of spaces, direct sums of features, and the inclusions in F₁."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import rates
from experiments.suite import Numbers, Run
from experiments.suite.five_points import FEATURES, KERNELS, X, Y, circle, kernel_norms, least, three_spaces
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

P = np.array([1, 1.25, 1.5, 2, 3])
ATOMS = np.arange(1, 9)
SUM = (
    "The sums Σ f_i, with the least ℓ^p norm of the norms of the f_i, form a reproducing kernel Banach space."
)
FEATURE_SUM = (
    "The ℓ^p sum of spaces is, with the same norm, the space of the ℓ^p direct sum of their features."
)
INCLUDED = (
    "The ℓ² sum of the kernel spaces of n mutually singular measures lies in the integral space. "
    "The paper gives no constant; it is √n."
)
ACTIVATIONS = (
    "The ℓ² sum of the kernel spaces of n activations lies in the integral space of one activation that "
    "extends them to a further parameter."
)


def best_split(p: float) -> float:
    """Over the values of the parts, by BFGS."""

    def objective(z: np.ndarray, floor: float) -> float:
        return np.sum(kernel_norms([z[:5], z[5:], Y - z[:5] - z[5:]], floor) ** p) ** (1 / p)

    return least(objective, np.r_[Y, Y] / 3)


def direct_sum(p: float) -> float:
    """Over the densities, by reweighted least squares."""
    weights = np.ones(3)
    for _ in range(600):
        h = np.linalg.lstsq(np.hstack(weights[:, None, None] * FEATURES), Y)[0].reshape(3, -1)
        norms = weights * np.linalg.norm(h, axis=1)
        # Without this damping, the weights would oscillate for p > 2.
        weights = np.sqrt(weights * norms ** (1 - p / 2))
    return np.linalg.norm(norms, p)


def inclusions(rng: np.random.Generator) -> Numbers:
    rkbs, x, ratios, typical = rates.rkbs, circle(32), [], []
    # Half way between the kinks, a constant certificate proves that positive atoms have the least norm.
    atoms = circle(64)[1::2]
    for n in ATOMS:
        y = (x @ atoms[:n].T).clip(0).sum(axis=1)
        diracs = rkbs.Sum([rkbs.Lp(2, "relu", rkbs.Discrete([w])) for w in atoms[:n]], 2)
        ratios.append(rkbs.norm(x, y, p=1) / rkbs.norm(x, y, space=diracs))
    measures = rkbs.Discrete([[0, 0, 1]]), rkbs.Uniform(1, [0, 1]), rkbs.Uniform()
    family = rkbs.Sum([rkbs.Lp(2, "relu", measure) for measure in measures], 2)
    for _ in range(8):
        z = rng.normal(size=(12, 3))
        y = rates.targets.SingularParts(masses=rng.normal(1, 1, 3))(z)
        typical.append(rkbs.norm(z, y, p=1) / rkbs.norm(z, y, space=family))
    return {"extremal": np.array(ratios), "typical": np.array(typical)}


def extensions() -> Numbers:
    """The integral norm with a slice for each activation, then with one more between two of them."""
    rkbs = rates.rkbs
    slices = [rkbs.Integral(), *(rkbs.Integral(name, rkbs.Uniform(4)) for name in ("tanh", "cosine"))]
    between = [[rkbs.Integral(lambda t, c=c: c * (t.clip(0) + np.tanh(4 * t)) / 2)] for c in (1, 10)]
    norms = [rkbs.norm(X, Y, space=slices + extra, tolerance=1e-5) for extra in ([], *between)]

    def mixture(roots: np.ndarray) -> float:
        return np.sqrt(Y @ np.linalg.solve(np.tensordot(roots**2 / (roots @ roots), KERNELS, 1), Y))

    return {"integral": np.array(norms), "simplex": minimize(mixture, np.ones(3)).fun}


def compute(run: Run) -> Numbers:
    sums = [rates.rkbs.interpolate(X, Y, three_spaces(p)) for p in P]
    return {
        "sum": np.array([each.norm for each in sums]),
        "parts": np.array([each.part_norms for each in sums]),
        "split": np.array([best_split(p) for p in P]),
        "features": np.array([direct_sum(p) for p in P]),
        **inclusions(np.random.default_rng(run.seed)),
        **extensions(),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 3.4)
    left, right = figure.subplots(1, 2)
    left.plot(P, numbers["sum"], label="sum of the spaces", **measured())
    left.plot(P, numbers["features"], ls="", ms=9, mfc="none", label="direct sum of features", **measured(1))
    for k, name in enumerate(["ReLU", "tanh", "cosine"]):
        left.plot(P, numbers["parts"][:, k], lw=0.6, label=f"{name} part", **measured(k + 2))
    left.set(
        xlabel="$p$ of the sum", ylabel="norm", ylim=(-0.2, 7.5), title="Three kernel spaces, five points"
    )
    left.legend(ncols=2)
    right.plot(ATOMS, numbers["extremal"], ls="", label="$n$ positive atoms", **measured())
    right.plot([3] * 8, numbers["typical"], ls="", label="atom, equator and sphere", **measured(1))
    right.plot(ATOMS, np.sqrt(ATOMS), label="$\\sqrt{n}$", **predicted())
    right.set(xlabel="singular measures $n$", ylabel="F$_1$ norm / norm of the ℓ² sum", title="The inclusion")
    right.legend()


def judge(numbers: Numbers) -> list[Claim]:
    norms, (slices, linear, scaled) = numbers["sum"], numbers["integral"]
    claims, case = [], "ReLU, tanh and cosine kernels, five points, p from 1 to 3"
    for name, statement, key, other in [
        ("rkbs-3.7", SUM, "split", "a search over the splits of the values"),
        ("rkbs-4.2", FEATURE_SUM, "features", "the least norm of the stacked densities"),
    ]:
        off = np.abs(numbers[key] / norms - 1).max()
        evidence = f"{norms[0]:.6f} at p = 1; within {off:.0e} of {other}"
        claims.append(Claim(name, statement, case, holds_if(off < 1e-5), evidence))
    sharp, typical = np.abs(numbers["extremal"] / np.sqrt(ATOMS) - 1).max(), numbers["typical"].max()
    chain = slices, norms[0], np.sqrt(3) * norms[3]
    return [
        *claims,
        Claim(
            "rkbs-5.1",
            INCLUDED,
            "ReLU; 1 to 8 positive atoms on the circle, and an atom, the equator and the sphere",
            holds_if(sharp < 1e-5, typical <= np.sqrt(3) * (1 + 1e-5)),
            f"atoms attain √n to {sharp:.0e}; the largest ratio with three parts is {typical:.3f} ≤ 1.732",
        ),
        Claim(
            "rkbs-5.2",
            ACTIVATIONS,
            "ReLU, tanh and cosine, five points",
            holds_if(
                np.diff(chain) > 0, np.allclose([numbers["simplex"], linear], [norms[0], slices], rtol=1e-4)
            ),
            f"integral {chain[0]:.4f} ≤ ℓ¹ sum {chain[1]:.4f} (the best mixture of kernels gives "
            f"{numbers['simplex']:.4f}) ≤ √3 · ℓ² sum {chain[2]:.4f}; the first depends on the extension: "
            f"{linear:.4f} with a linear slice between, and {scaled:.4f} with ten times that slice",
        ),
    ]

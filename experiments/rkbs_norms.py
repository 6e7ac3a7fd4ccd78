"""Proposition 3.5 and Definition 3.6: the map from measures is compact, and L^p norms fall to the F₁ norm."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import rates
from experiments.suite import Numbers, Run
from experiments.suite.five_points import X, Y, circle
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

P = np.array([1.002, 1.005, 1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 3])
RANKS = np.array([3, 5, 9, 17, 33, 65, 129])
ACTIVATIONS = {
    "ReLU": lambda t: t.clip(0),
    "tanh 4t": lambda t: np.tanh(4 * t),
    "cos 4t": lambda t: np.cos(4 * t),
}
COMPACT = "The map from measures on the weights to continuous functions of the input is compact."
NORM = (
    "The functions ∫ σ(w·x) h(w) dπ(w), with the least L^p(π) norm of h, form a reproducing kernel "
    "Banach space; at p = 2 it is the Hilbert space with the kernel ∫ σ(w·x) σ(w·x') dπ(w)."
)


def dual_norm(p: float) -> float:
    """max c·y / ‖Σ c_i σ(w·x_i)‖_q, by BFGS on an even grid."""
    features, q = (circle(20_000) @ X.T).clip(0), p / (p - 1)

    def objective(c: np.ndarray) -> tuple[float, np.ndarray]:
        ζ = features @ c
        size = np.mean(np.abs(ζ) ** q) ** (1 / q)
        return size**2 / 2 - c @ Y, size * (np.sign(ζ) * np.abs(ζ / size) ** (q - 1)) @ features / len(ζ) - Y

    return np.sqrt(-2 * minimize(objective, Y, jac=True).fun)


def compute(run: Run) -> Numbers:
    grid, spectra = circle(768), {}
    for name, σ in ACTIVATIONS.items():
        matrix = σ(grid @ grid.T)
        u, s, vt = np.linalg.svd(matrix, hermitian=True)
        # From measures to continuous functions, an operator's norm is its largest entry.
        left = [np.abs(matrix - u[:, :rank] * s[:rank] @ vt[:rank]).max() for rank in RANKS]
        spectra[name] = {"values": s[RANKS - 1] / len(grid), "left": np.array(left)}
    found = [rates.rkbs.interpolate(X, Y, rates.rkbs.Lp(p), seed=run.seed) for p in P]
    return {
        "spectra": spectra,
        "norms": np.array([each.norm for each in found]),
        "misfit": max(float(np.abs(each(X) - Y).max()) for each in found),
        "duals": np.array([dual_norm(p) for p in P[-5:]]),
        "quadrature": rates.rkbs.interpolate(X, Y, nodes=256, seed=run.seed).norm,
        "f1": rates.rkbs.norm(X, Y, p=1),
    }


def fourier_values() -> np.ndarray:
    """The ReLU's singular values at `RANKS`: 1/4, then 1/(π(k² − 1)) for the even frequency k = rank − 3."""
    return np.where(RANKS == 3, 1 / 4, 1 / (np.pi * np.abs((RANKS - 3) ** 2 - 1)))


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 3.4)
    left, right = figure.subplots(1, 2)
    for k, (name, spectrum) in enumerate(numbers["spectra"].items()):
        resolved = spectrum["values"] > 1e-14
        left.loglog(RANKS[resolved], spectrum["values"][resolved], label=name, **measured(k))
    left.loglog(RANKS, fourier_values(), label="ReLU, exact", **predicted())
    left.set(xlabel="index", ylabel="singular value", title="Compactness, on the circle")
    right.semilogx(P - 1, numbers["norms"], label="least norm of the density", **measured())
    right.semilogx(P[-5:] - 1, numbers["duals"], ls="", ms=9, mfc="none", label="dual program", **measured(1))
    right.axhline(numbers["f1"], label="F$_1$ norm", **predicted())
    right.set(xlabel="$p - 1$", ylabel="norm", title="Five points, ReLU")
    for axes in (left, right):
        axes.legend()


def judge(numbers: Numbers) -> list[Claim]:
    norms, f1, spectra = numbers["norms"], numbers["f1"], numbers["spectra"]
    off = np.abs(spectra["ReLU"]["values"] / fourier_values() - 1).max()
    left = {name: spectrum["left"][-1] / spectrum["left"][0] for name, spectrum in spectra.items()}
    duality = np.abs(numbers["duals"] / norms[-5:] - 1).max()
    kernel = abs(numbers["quadrature"] / norms[-2] - 1)
    # A grid of N points aliases frequency k, which raises its singular value by about (πk/N)²/3.
    aliasing = (np.pi * RANKS[-1] / 768) ** 2 / 2
    return [
        Claim(
            "rkbs-3.5",
            COMPACT,
            "ReLU, tanh and cosine; inputs and weights on the circle",
            holds_if(off < aliasing, max(left.values()) < 0.05),
            f"ReLU's singular values within {off:.0%} of 1/(π(k² − 1)); from rank 3 to {RANKS[-1]} "
            f"the distance in operator norm falls by {1 / left['ReLU']:.0f}× (ReLU), "
            f"and at least {1 / max(left['tanh 4t'], left['cos 4t']):.0e}× (tanh, cosine)",
        ),
        Claim(
            "rkbs-3.6",
            NORM,
            "Primal against dual, p from 1.1 to 3; ReLU, five points",
            holds_if(duality < 1e-5, numbers["misfit"] < 1e-8),
            f"they agree to {duality:.0e}; {norms[-3]:.5f} at p = 1.5",
        ),
        Claim(
            "rkbs-3.6",
            NORM,
            "p = 2 by quadrature against the arc-cosine kernel",
            holds_if(kernel < 1e-8),
            f"{numbers['quadrature']:.7f} against {norms[-2]:.7f}",
        ),
        Claim(
            "rkbs-3.6",
            NORM,
            "The norm as p falls to 1",
            holds_if(np.diff(norms) > 0, f1 < norms[0] < 1.03 * f1),
            f"{norms[-2]:.2f} at p = 2 and {norms[0]:.2f} at p = {P[0]}; the F₁ norm is {f1:.5f}",
        ),
    ]

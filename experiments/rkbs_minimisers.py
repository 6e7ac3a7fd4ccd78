"""Results 5.7 to 5.12: the pre-dual, population minimisers, reformulations and the representer theorem."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from experiments.suite.five_points import X, Y, circle, kernel_norms, least, three_spaces
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

SIZES, POINTS = np.array([16, 64, 256, 1024]), np.array([4, 8, 16, 32])
LOSSES, PENALTIES = ["squared", "absolute", "huber:0.1"], [0.003, 0.01, 0.03]
# For f = |x₁| − |x₂| on the circle, the minimiser is (1 − λ/κ) f and the minimum is 4λ − 2λ²/κ.
λ, κ = 0.02, 1 / 4 - 1 / (2 * np.pi)
STATEMENTS = {
    "5.7": "The functions g(w) = ∫ σ(w·x) dρ(x), with the sup norm, are a pre-dual of the integral space.",
    "5.8": "The population risk plus λ times the norm attains its minimum in the integral space.",
    "5.10": "Minimising over the features and over the functions gives the same regularised risk.",
    "5.11": "Minimising over a direct sum of features and over the parts gives the same regularised risk.",
    "5.12": "The regularised empirical risk has a minimiser of finitely many atoms, and the sum "
    "of their spaces has the same minimum.",
}


def pairing(rng: np.random.Generator) -> Numbers:
    """Two different measures for one f, paired with random g and with the certificate."""
    atoms, density = (rates.rkbs.interpolate(X, Y, rates.rkbs.Lp(p)) for p in (1, 1.5))
    ρ = np.vstack(
        [
            atoms.certificate,
            atoms.certificate + rng.normal(size=(200, 5)) * np.geomspace(0.01, 30, 200)[:, None],
        ]
    )
    values = [ρ @ (X @ μ.w_in.T).clip(0) @ μ.weights for μ in (*atoms.parts, *density.parts)]
    kinks = X[:, ::-1] * [1, -1] / np.linalg.norm(X, axis=1, keepdims=True)
    sup = np.abs(ρ @ (X @ np.vstack([circle(4096), kinks, -kinks]).T).clip(0)).max(axis=1)
    return {"disagreement": np.abs(np.array(values) - ρ @ Y).max(), "ratios": ρ @ Y / sup / atoms.norm}


def population() -> Numbers:
    z, excess, distance = circle(4096), [], []
    for m in SIZES:
        y = np.abs(circle(m)) @ [1, -1]
        found = rates.rkbs.fit(circle(m), y, rates.rkbs.Integral(), penalty=λ, tolerance=1e-10)
        excess.append(abs(found.objective - (4 * λ - 2 * λ**2 / κ)))
        distance.append(np.abs(found(z) - (1 - λ / κ) * np.abs(z) @ [1, -1]).max())
    return {"excess": np.array(excess), "distance": np.array(distance)}


def reformulation(spaces: int, penalty: float) -> list[float]:
    """The minimum over the densities, and that over the values of the parts with their kernel norms."""

    def risk(z: np.ndarray, floor: float) -> float:
        parts = z.reshape(spaces, 5)
        return np.mean((parts.sum(axis=0) - Y) ** 2) / 2 + penalty * kernel_norms(parts, floor).sum()

    found = rates.rkbs.fit(X, Y, three_spaces(1).spaces[:spaces], penalty=penalty)
    return [found.objective, least(risk, np.tile(Y, spaces) / spaces)]


def representer(rng: np.random.Generator, m: int, loss: str) -> list[float]:
    """The number of atoms; the certified gaps of both solves; and how far apart their brackets lie."""
    rkbs, x, y = rates.rkbs, rng.normal(size=(m, 2)), rng.normal(size=m)
    found = rkbs.fit(x, y, rkbs.Integral(), penalty=1e-3 / m, loss=loss)
    support = [rkbs.Lp(2, "relu", rkbs.Discrete([w])) for w in found.parts[0].w_in]
    again = rkbs.fit(x, y, support, penalty=1e-3 / m, loss=loss)
    gaps = [1 - solved.lower / solved.upper for solved in (found, again)]
    return [len(support), *gaps, max(found.lower, again.lower) / min(found.upper, again.upper) - 1]


def compute(run: Run) -> Numbers:
    rng = np.random.default_rng(run.seed)
    return {
        **pairing(rng),
        **population(),
        "minima": np.array([[reformulation(spaces, penalty) for penalty in PENALTIES] for spaces in (1, 3)]),
        "atoms": np.array([[representer(rng, m, loss) for m in POINTS] for loss in LOSSES]),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8, 6)
    (duality, limit), (minima, atoms) = panels = figure.subplots(2, 2)
    duality.plot(np.sort(numbers["ratios"][1:]), ms=0, label="random $g$, sorted", **measured())
    duality.plot(200, numbers["ratios"][0], ls="", label="the certificate", **measured(1))
    duality.axhline(1, label="bound", **predicted())
    duality.set(xlabel="draw", ylabel="⟨f, g⟩ / (‖f‖ ‖g‖)", title="5.7: the pairing")
    limit.loglog(SIZES, numbers["distance"], label="of the minimiser", **measured())
    limit.loglog(SIZES, numbers["excess"], label="of the minimum", **measured(1))
    limit.loglog(SIZES, 0.03 / SIZES**2, label="slope −2", **predicted())
    limit.set(xlabel="points", ylabel="distance from the closed form", title="5.8: the population limit")
    for k, name in enumerate(["one space", "three spaces"]):
        minima.loglog(PENALTIES, numbers["minima"][k, :, 0], label=f"{name}, over features", **measured(k))
        minima.loglog(
            PENALTIES,
            numbers["minima"][k, :, 1],
            "ko",
            ms=9,
            mfc="none",
            label=None if not k else "over values",
        )
    minima.set(xlabel="penalty", ylabel="minimum", title="5.10 and 5.11: two formulations")
    minima.set_xticks(PENALTIES, map(str, PENALTIES))
    minima.set_yticks([0.02, 0.05, 0.1, 0.2], ["0.02", "0.05", "0.1", "0.2"])
    minima.minorticks_off()
    for k, loss in enumerate(LOSSES):
        atoms.plot(POINTS, numbers["atoms"][k, :, 0], label=loss, **measured(k))
    atoms.plot(POINTS, POINTS, label="one for each point", **predicted())
    atoms.set(xlabel="points", ylabel="atoms", title="5.12: fitting noise")
    for axes in panels.flat:
        axes.legend()


def judge(numbers: Numbers) -> list[Claim]:
    ratios, excess, distance, minima = (numbers[key] for key in ("ratios", "excess", "distance", "minima"))
    off = np.abs(minima[..., 0] / minima[..., 1] - 1).max(axis=1)
    counts, gaps, regaps, apart = np.moveaxis(numbers["atoms"], 2, 0)
    found = {
        "5.7": (
            "ReLU, five points; atoms and a density for one f",
            holds_if(numbers["disagreement"] < 1e-8, ratios <= 1 + 1e-5, ratios[0] > 1 - 1e-5),
            f"both measures pair alike, to {numbers['disagreement']:.0e}; ⟨f, g⟩ / (‖f‖ ‖g‖) is at most "
            f"{ratios[1:].max():.4f} for 200 random g, and {ratios[0]:.6f} for the certificate",
        ),
        "5.8": (
            f"|x₁| − |x₂| on the circle, squared loss, λ = {λ}",
            holds_if(np.diff(excess) < 0, np.diff(distance) < 0, excess[-1] < 1e-6, distance[-1] < 1e-4),
            f"on {SIZES[-1]} points the minimum is {excess[-1]:.0e} from the closed form, and the minimiser "
            f"{distance[-1]:.0e}",
        ),
        "5.12": (
            "Noise on 4 to 32 points; squared, absolute and Huber losses",
            # Neighbouring atoms give nearly dependent features, so the second solve is the less precise.
            holds_if(counts <= POINTS, gaps < 1e-5, regaps < 1e-4, apart < 1e-12),
            f"at most {(counts / POINTS).max():.2f} atoms a point, at certified gaps below {gaps.max():.0e}; "
            f"on their support, bounds at most {regaps.max():.0e} apart enclose the same minimum",
        ),
    }
    for k, (name, case) in enumerate(
        {"5.10": "The ReLU kernel", "5.11": "ReLU, tanh and cosine kernels"}.items()
    ):
        evidence = (
            f"{minima[k, 1, 0]:.7f} and {minima[k, 1, 1]:.7f} at λ = 0.01; within {off[k]:.0e} at three λ"
        )
        found[name] = f"{case}, five points, squared loss", holds_if(off[k] < 1e-5), evidence
    return [Claim(f"rkbs-{name}", statement, *found[name]) for name, statement in STATEMENTS.items()]

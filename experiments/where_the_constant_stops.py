"""Where 2√2 stops. Here f(x) is the mean positive part of the d coordinates of x in ℓ^∞.

Any network of n = d/4 neurons is blind to some v with 3d/4 entries ±1, which one linear program finds. So it
is 0 at both v and −v, whereas f(v) + f(−v) ≥ 3/4. This is our own derivation, and is not peer reviewed.
"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.error_against_width import STATEMENT as BOCHNER
from experiments.pointwise_rate import STATEMENT as POINTWISE
from experiments.suite import Numbers, Run
from rates.claims import Claim, counterexample_if
from rates.plots.style import measured, predicted

WIDTHS = np.array([16, 64, 256])
# The example with inputs uniform on the cube.
N, DIM, MARGIN, P = 1024, 4096, 0.01, 8e5
ORDERS = np.geomspace(1e5, 1e8, 31)


def _layer(kind: str, n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if kind == "sampled":
        return (np.arange(4 * n) == random.integers(4 * n, size=(n, 1))).astype(float), np.full(n, 1 / n)
    if kind == "block averages":
        return np.kron(np.eye(n), np.full(4, 1 / 4)), np.full(n, 1 / n)
    rows, x = random.normal(1 / np.sqrt(4 * n), size=(n, 4 * n)), random.uniform(-1, 1, (16 * n, 4 * n))
    return rows, np.linalg.lstsq(np.maximum(x @ rows.T, 0), np.maximum(x, 0).mean(axis=1))[0]


def _errors(kind: str, n: int, random: np.random.Generator, margin: float) -> np.ndarray:
    """d* at z and at z ± (1 − margin) v, for the blind spot v and 16 points z with ‖z‖ ≤ margin."""
    rows, weights = _layer(kind, n, random)
    target, network = (
        rates.targets.Coordinates(4 * n),
        rates.targets.Layer(rows, weights[None], domain=np.inf),
    )
    step, z = (1 - margin) * rates.blind_spot(network), random.uniform(-margin, margin, (16, 4 * n))
    return np.array([np.abs(network(x) - target(x))[:, 0] / 2 / target.mass for x in (z, z + step, z - step)])


def compute(run: Run) -> Numbers:
    random, bound = np.random.default_rng(run.seed), rates.theory.cube_constant
    kinds = ["sampled", "block averages", "dense, least squares"]
    return {
        "found": {k: np.array([np.sqrt(n) * _errors(k, n, random, 0).max() for n in WIDTHS]) for k in kinds},
        "floor": np.array([bound(n, 4 * n) for n in WIDTHS.tolist()]),
        # On each triple of points, one error is large. The proof turns this into the bound in L^p.
        "triples": np.array(
            [np.sqrt(N) * _errors(k, N, random, MARGIN).max(axis=0).min() for k in kinds[:2]]
        ),
        "by order": np.array([bound(N, DIM, p, MARGIN) for p in ORDERS]),
        "at P": bound(N, DIM, P, MARGIN),
        "paper": rates.theory.PAPER_CONSTANT,
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(7.8, 4.4)
    left, right = figure.subplots(1, 2)
    for k, (kind, constants) in enumerate(numbers["found"].items()):
        left.plot(WIDTHS, constants, label=kind, **measured(k))
    left.plot(WIDTHS, numbers["floor"], label="no network is below this", **predicted(1))
    left.set(title="at the input that the linear program finds", xlabel="neurons $n$, with $d = 4n$")
    left.set(ylabel="constant in $d_* = |y|/2$", ylim=(0, None))
    left.set_xscale("log", base=2)
    right.plot(ORDERS, numbers["by order"], label="no network is below this", **predicted(1))
    right.plot(P, numbers["at P"], "k*", markersize=8, label=f"{numbers['at P']:.2f} at p = {P:,.0f}")
    right.set(title=f"in $L^p$ of the cube, n = {N}, d = {DIM}", xlabel="$p$", xscale="log")
    for axes in (left, right):
        axes.axhline(numbers["paper"], label=r"Theorem 3.24: $2\sqrt{2}$", **predicted())
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)


def judge(numbers: Numbers) -> list[Claim]:
    found, floor = np.array(list(numbers["found"].values())), numbers["floor"]
    needed = numbers["at P"] / MARGIN ** (DIM / P)
    return [
        Claim(
            "banach-3.24.1",
            POINTWISE,
            "Inputs in ℓ^∞ of dimension 1024, scalar outputs, one network of 256 neurons for all x",
            counterexample_if(found >= floor - 1e-6, floor[-1] > numbers["paper"]),
            f"every network has an x with constant at least {floor[-1]:g}; three networks gave "
            + ", ".join(f"{constant:.2f}" for constant in found[:, -1]),
        ),
        Claim(
            "banach-3.24.2",
            BOCHNER,
            f"Inputs uniform on the cube of ℓ^∞ in dimension {DIM}, scalar outputs, n = {N}, p = {P:,.0f}",
            counterexample_if(numbers["triples"] >= needed, numbers["at P"] > numbers["paper"]),
            f"every network has constant at least {numbers['at P']:.2f}, by a proof and not by sampling. "
            f"Its key step needs {needed:.2f}; two networks gave {numbers['triples'].min():.2f} or more. "
            "The rate n^(-1/2) still holds, with a constant that grows with p",
        ),
    ]

"""Propositions 4.7 and 4.8: the certificate is Lipschitz, so atoms of opposite sign keep apart."""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Claim, holds_if
from rates.plots.style import measured, predicted

LIPSCHITZ = "T*v is Lipschitz in the operator norm, with a constant of at most m_p^(1/p) ‖v‖ in L^q."
SEPARATION = "Under the source condition, atoms of opposite sign are at least 2 / (m_p^(1/p) ‖ω‖) apart."
ANGLES = np.linspace(-np.pi / 4, 7 * np.pi / 4, 1441)


def compute(run: Run) -> Numbers:
    from rates.samplers.points import on_circle
    from rates.training.source import CircleSource

    source, random, grid = CircleSource(), np.random.default_rng(run.seed), on_circle(ANGLES)
    x = on_circle(random.uniform(0, 2 * np.pi, run.size(400, 4000)))
    y = source.target(x) + 0.05 * random.normal(size=(len(x), 1))
    solved = rates.train(x, y, 2e-4, norm="weak-star")
    # A trained network meets the source condition for its own sample, with ω = v/λ. The dual of d* is 2|·|.
    size = np.sqrt(np.mean((2 * solved.dual / solved.penalty) ** 2))
    even = on_circle(np.linspace(0, 2 * np.pi, 4096, endpoint=False))
    exact = np.maximum(grid @ even.T, 0) @ source.omega(even) / len(even)
    cases = {
        "source": (source.target, exact, np.sqrt(np.mean(source.omega_sizes(even) ** 2))),
        "trained": (solved.network, solved.certificate(grid), size),
    }
    numbers = {}
    for name, (network, zeta, bound) in cases.items():
        w, signs = network.operators[:, 0], np.sign(network.weights)
        numbers[name] = {
            "zeta": zeta[:, 0],
            "angles": (np.arctan2(w[:, 1], w[:, 0]) - ANGLES[0]) % (2 * np.pi) + ANGLES[0],
            "weights": network.weights,
            "bound": bound,
            # ζ is 1-homogeneous, so its gradient in the disc has a radial part ζ and a tangential part ζ′.
            "lipschitz": np.hypot(zeta[1:, 0], np.diff(zeta[:, 0]) / np.diff(ANGLES)).max(),
            "separation": np.linalg.norm(w[signs > 0, None] - w[signs < 0], axis=-1).min(),
        }
    return numbers


def draw(numbers: Numbers, figure: Figure) -> None:
    axes = figure.subplots()
    trained, degrees = numbers["trained"], np.degrees(ANGLES)
    axes.plot(degrees, numbers["source"]["zeta"], **predicted(), label="T*ω = cos 2θ")
    axes.plot(
        degrees, trained["zeta"], color=measured(0)["color"], label="certificate of the trained network"
    )
    for name, style in (("trained", measured(1)), ("source", {"color": "black", "marker": "x"})):
        at, weights = np.degrees(numbers[name]["angles"]), numbers[name]["weights"]
        label = "its atoms; area is weight" if name == "trained" else "true atoms"
        area = 4 + 90 * np.abs(weights) if name == "trained" else 25
        axes.scatter(at, np.sign(weights), area, **style, zorder=3, label=label)
    reach = np.array([-2, 0, 2]) / numbers["source"]["bound"]
    axes.plot(np.degrees(reach), [-1, 1, -1], **predicted(1), label="steepest fall that the bound allows")
    axes.set(xlabel="angle θ of the neuron, in degrees", ylabel="ζ", xticks=range(0, 360, 90))
    figure.legend(loc="outside upper center", ncols=2)


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, case in (
        ("source", "Four atoms on the circle"),
        ("trained", "A network trained on noisy samples"),
    ):
        found, case = numbers[name], f"{case}, p = 2"
        bound, constant, apart = found["bound"], found["lipschitz"], found["separation"]
        on_atoms = np.interp(found["angles"], ANGLES, found["zeta"]) * np.sign(found["weights"])
        certifies = holds_if(np.abs(found["zeta"]) < 1 + 1e-4, on_atoms > 0.99) == "holds"
        claims += [
            Claim(
                "banach-4.7",
                LIPSCHITZ,
                case,
                holds_if(constant <= bound),
                f"constant {constant:.2f}, bound {bound:.2f}",
            ),
            Claim(
                "banach-4.8",
                SEPARATION,
                case,
                holds_if(certifies, apart >= 2 / bound),
                f"ζ is the sign on each atom; separation {apart:.3f}, bound {2 / bound:.3f}",
            ),
        ]
    return claims

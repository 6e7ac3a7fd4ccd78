"""Slope and constant in L² against the input dimension, and against the mesh of a function-valued target.

The strong norm is shown too, because d* sees only the leading coordinates. On the sphere the constant even
falls; on the cube it stays level.
"""

import numpy as np
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if, slope_verdict, worst
from rates.plots.style import measured, predicted

NORMS = {"weak-star": "d*", "strong": "the strong norm"}
STATEMENT = (
    "There is no curse of dimensionality: the exponent stays −1/2 and the constant stays bounded in "
    "every dimension of the inputs or outputs. The theorem is about d*; the strong norms go beyond it."
)


def compute(run: Run) -> Numbers:
    def family(axis: str, targets: dict, norms: list[str], replicates: int) -> Numbers:
        options = {"widths": [4, 16, 64, 256], "p": 2, "points": 32, "replicates": run.size(replicates, 1024)}
        sweeps = {
            norm: [run.sweep(each, norm=norm, **options) for each in targets.values()] for norm in norms
        }
        return {"axis": axis, "sizes": np.array(list(targets)), "sweeps": sweeps}

    dims = run.size([2, 64, 4096], [2**k for k in range(1, 13)])
    meshes = run.size([3, 65, 257], [2**k + 1 for k in range(1, 11)])
    spheres = {dim: rates.targets.Sphere(dim, 3) for dim in dims}
    cubes = {dim: rates.targets.Coordinates(dim) for dim in dims}
    waves = {points: rates.targets.Lipschitz(4, points, frequency=8) for points in meshes}
    return {
        "ℓ² → ℓ^∞ on the sphere": family("input dimension", spheres, list(NORMS), 64),
        # A scalar's strong norm is just twice its d*.
        "ℓ^∞ → ℝ on the cube": family("input dimension", cubes, ["weak-star"], 256),
        "ℓ² → Lip([0, 1])": family("mesh points", waves, list(NORMS), 128),
    }


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(8.4, 5)
    grid = figure.subplots(2, 3, sharex="col", sharey="row")
    for (top, bottom), (name, found) in zip(grid.T, numbers.items(), strict=True):
        sizes, paper = found["sizes"], found["sweeps"]["weak-star"][0].paper_constant
        for k, (norm, sweeps) in enumerate(found["sweeps"].items()):
            fits = [sweep.fit(trim=False) for sweep in sweeps]
            slopes, spreads = zip(*((fit.slope, (fit.high - fit.low) / 2) for fit in fits), strict=True)
            top.errorbar(sizes * 1.07 ** (2 * k - 1), slopes, spreads, capsize=2, **measured(k))
            bottom.plot(sizes, [s.constants[-1, 0] for s in sweeps], label=f"in {NORMS[norm]}", **measured(k))
        top.axhline(-0.5, **predicted())
        bottom.axhline(paper, label=r"Theorem 3.24: −1/2 and $2\sqrt{2}$", **predicted())
        top.set(title=name.replace("^∞", r"$^\infty$"), ylabel="slope, with 95% interval", ylim=(-0.7, -0.3))
        bottom.set(xscale="log", yscale="log", xlabel=found["axis"], ylabel="constant at $n$ = 256")
        ticks = sizes[:: -(-len(sizes) // 4)]
        bottom.set_xticks(ticks, ticks)
        bottom.set_xticks([], minor=True)
        top.label_outer()
        bottom.label_outer()
    figure.legend(*bottom.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def judge(numbers: Numbers) -> list[Claim]:
    claims = []
    for name, found in numbers.items():
        sizes, paper = found["sizes"], found["sweeps"]["weak-star"][0].paper_constant
        for norm, sweeps in found["sweeps"].items():
            slopes = [sweep.fit(trim=False).slope for sweep in sweeps]
            constants = np.array([sweep.constants[-1, 0] for sweep in sweeps])
            # A curse would be a power of the size. This allows the last step at most the power 0.1.
            levelled = constants[-1] / constants[-2] <= (sizes[-1] / sizes[-2]) ** 0.1
            verdict = worst(
                holds_if(levelled, constants <= paper, [abs(s.mean_square.z) <= Z_LIMIT for s in sweeps]),
                *(slope_verdict(s.widths, s.errors[:, :, 0], -0.5, slack=0.03) for s in sweeps),
            )
            case = f"{name}, {found['axis']} {', '.join(map(str, sizes))}; in {NORMS[norm]}"
            listed = ", ".join(f"{constant:.3g}" for constant in constants)
            evidence = f"slopes {min(slopes):.3f} to {max(slopes):.3f}; constants {listed}"
            claims.append(Claim("banach-3.24.2", STATEMENT, case, verdict, evidence))
    return claims

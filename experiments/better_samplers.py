"""Beyond n^(-1/2): lattices and greedy selection reach n^(-1/2-3/(2d)) on S^d, and the gain fades with d."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import rates
from experiments.suite import Numbers, Run
from rates.claims import Z_LIMIT, Claim, holds_if
from rates.plots.style import measured, predicted
from rates.stats.means import power_mean

WIDTHS = np.array([16, 32, 64, 128, 256, 512])
REPLICATES = {
    "iid": 32,
    "importance": 4,
    "stratified": 4,
    "qmc": 4,
    "iid+refit": 2,
    "greedy": 2,
    "iid+move": 2,
}
SAMPLERS = list(REPLICATES)
CASES = {
    f"{place}, {kind}": (d, kind) for d, place in ((1, "Circle"), (2, "S²")) for kind in ("uniform", "zonal")
}
# The slopes to reach over these widths; the limits are −2 and −5/4.
GOALS = {1: -1.9, 2: -1.2}
SPHERES, FADING_WIDTH = [1, 2, 7, 63], 256


def compute(run: Run) -> Numbers:
    def sweep(d: int, kind: str, sampler: str, widths: np.ndarray | list[int]) -> rates.SweepResult:
        target = (rates.targets.Sphere if kind == "uniform" else rates.targets.Zonal)(d + 1, 1)
        replicates = run.size(REPLICATES[sampler], 16 * REPLICATES[sampler])
        options = {"widths": widths, "p": 2, "norm": "strong", "replicates": replicates}
        # One narrow width needs fewer candidates and inputs than the default has.
        light = sampler == "greedy" and len(widths) == 1
        return run.sweep(target, sampler=rates.samplers.Greedy(1024, 4096) if light else sampler, **options)

    # Moving neurons compiles for each width, so only the large run has it.
    cases = {
        case: {sampler: sweep(*CASES[case], sampler, WIDTHS) for sampler in run.size(SAMPLERS[:-1], SAMPLERS)}
        for case in CASES
    }
    known = {1: cases["Circle, uniform"], 2: cases["S², uniform"]}
    fading = {
        sampler: [
            known[d][sampler] if d in known else sweep(d, "uniform", sampler, [FADING_WIDTH]) for d in SPHERES
        ]
        for sampler in ("stratified", "qmc", "iid+refit", "greedy")
    }
    return {"cases": cases, "fading": fading}


def _iid_constant(d: int) -> float:
    """The standard deviation of relu(w·x) for w uniform on S^d and a unit x."""
    mean = math.exp(math.lgamma((d + 1) / 2) - math.lgamma(d / 2 + 1)) / (2 * math.sqrt(math.pi))
    return math.sqrt(1 / (2 * d + 2) - mean**2)


def _constants(results: list[rates.SweepResult]) -> np.ndarray:
    return np.array([result.constants[result.widths == FADING_WIDTH, 0].item() for result in results])


def _draw_case(axes: Axes, case: str, results: dict[str, rates.SweepResult]) -> None:
    for sampler, result in results.items():
        errors = power_mean(result.errors[:, :, 0], 2) / result.mass
        axes.plot(WIDTHS, errors, label=sampler, **measured(SAMPLERS.index(sampler)))
    slope = -0.5 - 1.5 / CASES[case][0]
    lowest = min(power_mean(result.errors[:, -1, 0], 2) / result.mass for result in results.values())
    guide = 0.4 * lowest * (WIDTHS / WIDTHS[-1]) ** slope
    axes.plot(WIDTHS, guide, label="slope $-1/2-3/(2d)$", **predicted())
    axes.set(title=case, yscale="log", xlabel="neurons $n$", ylabel=r"$L^2$ error $/\,\|a\|$")
    axes.set_xscale("log", base=2)


def draw(numbers: Numbers, figure: Figure) -> None:
    figure.set_size_inches(10, 6.6)
    panels = figure.subplots(2, 3)
    for axes, (case, results) in zip(panels[:, :2].flat, numbers["cases"].items(), strict=True):
        _draw_case(axes, case, results)
    norms, fading = panels[:, 2]
    for sampler, result in numbers["cases"]["Circle, zonal"].items():
        norms.plot(
            WIDTHS, result.weight_norms.mean(axis=0) / result.mass, **measured(SAMPLERS.index(sampler))
        )
    norms.set(
        title="Circle, zonal: size of the weights", xlabel="neurons $n$", ylabel=r"$\sum|\alpha_i|\,/\,\|a\|$"
    )
    norms.set_xscale("log", base=2)
    for sampler, results in numbers["fading"].items():
        gains = [_iid_constant(d) for d in SPHERES] / _constants(results)
        fading.plot(SPHERES, gains, **measured(SAMPLERS.index(sampler)))
    fading.set(title=f"Uniform on $S^d$, $n$ = {FADING_WIDTH}", xscale="log", yscale="log", xlabel="$d$")
    fading.set(ylabel="error of iid / error", ylim=(1, None))
    fading.set_xticks(SPHERES, map(str, SPHERES))
    fading.set_xticks([], minor=True)
    figure.legend(*panels[1, 1].get_legend_handles_labels(), loc="outside lower center", ncols=8)


def judge(numbers: Numbers) -> list[Claim]:
    statement = "On the sphere S^d, well-placed neurons reach the optimal rate n^(-1/2-3/(2d))."
    claims = []
    for case, results in numbers["cases"].items():
        fits = {sampler: result.fit(trim=False) for sampler, result in results.items()}
        goal = GOALS[CASES[case][0]]
        verdict = holds_if([fits[s].slope <= goal + Z_LIMIT * fits[s].stderr for s in ("qmc", "greedy")])
        slopes = ", ".join(f"{sampler} {fit.slope:.2f}" for sampler, fit in fits.items())
        evidence = f"slopes over widths 16 to 512: {slopes}; the goal for qmc and greedy is {goal}"
        claims.append(Claim("beyond-optimal-rate", statement, case, verdict, evidence))
    iid = np.array([_iid_constant(d) for d in SPHERES])
    constants = {sampler: _constants(results) for sampler, results in numbers["fading"].items()}
    gains = [iid / constants[sampler] for sampler in ("qmc", "greedy")]
    listed = ", ".join(f"{sampler} {found[-1]:.4f}" for sampler, found in constants.items())
    fades = Claim(
        "beyond-fading-gain",
        "The gain over independent draws fades as the dimension grows, and leaves a better constant.",
        f"Uniform on S^d, d from 1 to {SPHERES[-1]}, {FADING_WIDTH} neurons",
        holds_if([gain[0] > gain[1] > gain[2] > gain[-1] > 1 for gain in gains]),
        f"greedy gains {gains[1][0]:,.0f}× at d = 1 and {gains[1][-1]:.1f}× at d = {SPHERES[-1]}, "
        f"where √n · error is: iid {iid[-1]:.4f} (exact), {listed}",
    )
    return [*claims, fades]

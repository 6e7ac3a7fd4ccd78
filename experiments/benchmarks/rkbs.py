"""Norms and multiple-kernel learning."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import rates
from experiments.benchmarks.timing import command_seconds, run_sections, seconds, show, warm_seconds

POINTS, FEATURES, DIM = 200, 4096, 10
FUNCTIONS = {"relu": lambda t: t.clip(0), "tanh": np.tanh, "cosine": np.cos}


def sample(points: int, dim: int = DIM) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).normal(size=(points, dim)) / dim**0.5
    return x, np.abs(x[:, 0]) + np.sin(3 * x[:, 1]) * np.linalg.norm(x, axis=1)


def against_cvxpy(title: str, scales: dict[str, float], p: float) -> None:
    """The least ℓ¹ sum of L^p norms. All start from the points and the nodes, which the spaces share."""
    import cvxpy as cp

    nodes = np.random.default_rng(1).normal(size=(FEATURES, DIM))
    blocks = {
        name: scales[name] * w for name, w in zip(scales, np.array_split(nodes, len(scales)), strict=True)
    }
    (x, y), values = sample(POINTS), {}

    def ours() -> float:
        spaces = [rates.rkbs.Lp(p, name, rates.rkbs.Discrete(w)) for name, w in blocks.items()]
        return rates.rkbs.norm(x, y, space=spaces, tolerance=1e-6)

    def peer(solver: str, dual: bool, points: int = POINTS) -> float:
        features = [FUNCTIONS[name](x[:points] @ w.T) / len(w) ** (1 - 1 / p) for name, w in blocks.items()]
        if dual:
            v = cp.Variable(points)
            limits = [cp.pnorm(block.T @ v, p / (p - 1)) <= 1 for block in features]
            program = cp.Problem(cp.Maximize(y[:points] @ v), limits)
        else:
            h = [cp.Variable(block.shape[1]) for block in features]
            fits = sum(block @ part for block, part in zip(features, h, strict=True)) == y[:points]
            program = cp.Problem(cp.Minimize(sum(cp.pnorm(part, p) for part in h)), [fits])
        accuracy = {"eps": 1e-6} if solver == "SCS" else {"tol_gap_rel": 1e-6, "tol_gap_abs": 1e-6}
        return program.solve(solver, **accuracy)

    def timed(name: str, work: Callable[[], float]) -> float:
        return seconds(lambda: values.update({name: work()}))

    cold, warm = timed("rates", ours), warm_seconds({"rates": ours})["rates"]
    rows = [{"solver": "rates", "first call, s": cold, "warm, s": warm, "over rates": 1.0}]
    for solver, dual in [("CLARABEL", False), ("CLARABEL", True), ("SCS", False)]:
        name = f"cvxpy, {solver}, {'dual' if dual else 'primal'}"
        peer(solver, dual, points=2)
        time = timed(name, lambda solver=solver, dual=dual: peer(solver, dual))
        off = abs(values[name] / values["rates"] - 1)
        rows.append({"solver": name, "warm, s": time, "over rates": time / warm, "differs by": off})
    show(f"{title}: {POINTS} points, {FEATURES} features, to 1e-6", rows)


def sizes() -> None:
    rows = []
    for p, dim, counts in [(2, 10, (200, 2000)), (1.5, 10, (50, 500)), (1, 2, (50, 500)), (1, 3, (20, 200))]:
        for points in counts:
            found: list = []
            time = seconds(lambda: found.append(rates.rkbs.interpolate(*sample(points, dim), f"relu,p={p}")))  # noqa: B023
            width = 1 - found[0].lower / found[0].upper
            rows.append({"p": p, "dim": dim, "points": points, "s": time, "bounds apart": width})
    show("The least norm in the ReLU space, with the default tolerance", rows)


def commands() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder) / "data.npz", Path(folder) / "model.npz"
        for points in (50, 500):
            x, y = sample(points, 5)
            y += 0.05 * np.random.default_rng(2).normal(size=points)
            np.savez(data, x=x, y=y)
            python = seconds(lambda: rates.rkbs.learn(x, y, progress=False))  # noqa: B023
            train = command_seconds("train", data, "--kernels", "--out", model)
            predict = command_seconds("predict", model, data, "--out", "f.npy")
            names = "points", "learn, s", "train, cold", "train, warm", "predict, cold", "predict, warm"
            rows.append(dict(zip(names, (points, python, *train, *predict), strict=True)))
    show("Multiple-kernel learning, with the spaces and the penalty chosen by validation", rows)


LARGE = {
    "norm, p = 2": "interpolate(x, y)",
    "norm, p = 1.5": "interpolate(x, y, 'relu,p=1.5')",
    "fit, three spaces": "fit(x, y, ['relu', 'cosine,measure=normal', 'cosine,measure=normal,scale=3'], "
    "penalty=1e-3)",
}
_MEASURE = """
import json, resource, sys, time
from rates import rkbs
from experiments.benchmarks.rkbs import sample
(x, y), start = sample(5000), time.perf_counter()
found = rkbs.{}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - start, peak / 1e9, 1 - found.lower / found.upper]))
"""


def memory() -> None:
    rows = []
    for name, call in LARGE.items():
        done = subprocess.run([sys.executable, "-c", _MEASURE.format(call)], check=True, capture_output=True)
        rows.append(
            dict(zip(("job", "s", "peak GB", "bounds apart"), (name, *json.loads(done.stdout)), strict=True))
        )
    show("5,000 points in dimension 10, each in a process of its own", rows)


def power() -> None:
    against_cvxpy("p = 1.5", {"relu": 1}, 1.5)


def sums() -> None:
    against_cvxpy("The sum of three spaces", {"relu": 1, "tanh": 2, "cosine": 1}, 2)


if __name__ == "__main__":
    # Memory comes first, because a child process inherits its parent's peak.
    run_sections(memory, power, sums, sizes, commands)

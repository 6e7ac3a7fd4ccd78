"""Every feature beside a peer: by Python and by command, cold and warm, small and ten times as large.

The result is the error, slope, objective or norm that each side reaches on the large job.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax.random as jr
import numpy as np
import torch

import rates
from experiments.benchmarks import feature_peers, rkbs, training
from experiments.benchmarks import sweep_peers as peers
from experiments.benchmarks.compression import random_problem
from experiments.benchmarks.sweep_peers import Part, unit_inputs
from experiments.benchmarks.timing import command_seconds, run_sections, seconds, show, warm_seconds
from rates.targets import Atoms, Layer

DIM, OUTPUTS, P = 32, 8, [1, 2, 4, 8]


class Job(NamedTuple):
    """`ours` and `peer` return their result. `command` is empty where there is none."""

    ours: Callable[[], float]
    peer: Callable[[], float]
    command: Sequence[Any] = ()


#: Builds the job at a scale of 1 or 10, with its files in a folder.
Case = Callable[[int, Path], Job]


def _compare(title: str, cases: Mapping[str, Case]) -> None:
    rows = []
    for name, case in cases.items():
        row: dict[str, Any] = {"case": name}
        for scale, size in ((1, ""), (10, " at 10×")):
            with tempfile.TemporaryDirectory() as folder:
                job = case(scale, Path(folder))
                first, found = seconds(job.ours), {}
                works = {side: partial(_keep, found, side, job) for side in ("ours", "peer")}
                times = warm_seconds(works, repeats=3 if first < 1 or scale == 1 else 1)
                cold, warm = command_seconds(*job.command) if job.command else (None, None)
            row |= {"first s": first} if scale == 1 else {}
            row |= {f"warm s{size}": times["ours"], f"× peer{size}": times["peer"] / times["ours"]}
            row |= {"command, cold s": cold} if scale == 1 else {}
            row |= {f"command s{size}": warm}
        rows.append(row | {"result / peer's": found["ours"] / found["peer"]})
    show(title, rows)


def _keep(found: dict[str, float], side: str, job: Job) -> None:
    found[side] = getattr(job, side)()


def _size(errors: np.ndarray) -> float:
    """Of the widest networks."""
    return float(np.sqrt(np.mean(errors[:, -1] ** 2)))


def _sweep(
    target: Any, flags: Sequence[Any] | None, peer: Callable, widths: list[int], **options: Any
) -> Case:
    """Both sides use 1,024 unit inputs. `peer` takes those, the widths and the replicates."""

    def case(scale: int, folder: Path) -> Job:
        x = unit_inputs(1024, target.dim)
        settings = {"widths": [scale * n for n in widths], "p": P, "replicates": 8} | options
        if isinstance(target, Atoms | Layer):
            rates.save(target, folder / "network.npz")
        given = [part for name, value in settings.items() for part in (f"--{name}", *np.atleast_1d(value))]
        named = flags or ["--target", folder / "network.npz"]
        return Job(
            lambda: _size(rates.sweep(target, progress=False, **settings).errors),
            lambda: _size(peer(x, settings["widths"], settings["replicates"])),
            () if flags is None else ["sweep", *named, *given],
        )

    return case


def _drawn(
    target: Any, flags: Sequence[Any] | None, parts: list[Part], q: Any = None, **options: Any
) -> Case:
    def peer(x: np.ndarray, widths: list[int], replicates: int) -> np.ndarray:
        return peers.torch_tiled(parts, x, target(x), widths, P, replicates, q)

    return _sweep(target, flags, peer, [16, 64, 256, 1024], **options)


def _named(name: str, parts: list[Part], q: float | None = None, **options: Any) -> Case:
    flags = ["--target", name, "--dim", DIM, "--outputs", OUTPUTS]
    return _drawn(rates.targets.named(name, dim=DIM, outputs=OUTPUTS), flags, parts, q, **options)


def _halves(draw: Callable[[slice, int], torch.Tensor], plus: float = 0.5) -> list[Part]:
    halves = (0.75, plus, slice(DIM // 2)), (-0.25, 1 - plus, slice(DIM // 2, DIM))
    return [Part(mass, share, partial(draw, half), half) for mass, share, half in halves]


def _subspaces(plus: float = 0.5) -> list[Part]:
    return _halves(lambda half, count: peers.unit_rows(OUTPUTS, DIM // 2, count), plus)


def _sphere(dtype: torch.dtype = torch.float32) -> list[Part]:
    return [Part(1, 1, partial(peers.unit_rows, OUTPUTS, DIM, dtype=dtype))]


def targets() -> None:
    normal, widths = np.random.default_rng(1).normal, [16, 64, 256, 1024]
    atoms = Atoms(normal(size=(300, OUTPUTS, DIM)), normal(size=300))
    layer = Layer(normal(size=(300, DIM)), normal(size=(OUTPUTS, 300)))
    times = np.array(rates.spaces.Lip(OUTPUTS).points)
    waves = torch.tensor(np.cos(np.outer(times, np.arange(1, DIM + 1) / DIM))).float()

    def gaussian(key: Any) -> Any:
        rows = jr.normal(key, (OUTPUTS, DIM))
        return rows / (rows**2).sum(axis=1, keepdims=True) ** 0.5

    def mean(x: Any) -> Any:
        return rates.targets.Sphere(DIM, OUTPUTS)(x)

    cases = {
        "sphere": _named("sphere", _sphere()),
        "two-subspaces": _named("two-subspaces", _subspaces()),
        "haar": _named("haar", [Part(1, 1, partial(peers.orthonormal_rows, OUTPUTS, DIM))]),
        "zonal": _named("zonal", peers.zonal_parts(DIM)),
        "lipschitz": _named(
            "lipschitz", _halves(lambda half, count: peers.unit_rows(1, DIM // 2, count) * waves[:, half])
        ),
        "own law": _drawn(rates.targets.Target(rates.targets.Law(gaussian, mean)), None, _sphere()),
        "300 atoms": _sweep(
            atoms, [], lambda x, n, r: peers.torch_atoms(atoms.operators, atoms.weights, x, n, P, r), widths
        ),
        "layer of 300": _sweep(
            layer,
            [],
            lambda x, n, r: peers.torch_layer(layer.w_in, layer.w_out, x, n, P, r),
            widths,
            norm="l2",
        ),
    }
    _compare("Targets from 32 inputs to 8 outputs, 8 replicates to width 1,024; beside PyTorch", cases)


def norms() -> None:
    cases = {
        "strong (ℓ^∞)": _named("sphere", _sphere(), np.inf, norm="strong"),
        "ℓ^1.5": _named("sphere", _sphere(), 1.5, norm="l1.5"),
        "d* in float64": _named("sphere", _sphere(torch.float64), dtype="float64"),
    }
    _compare("Norms, on the sphere above; beside PyTorch", cases)


def samplers() -> None:
    def on_s2(name: str, peer: Callable, replicates: int) -> Case:
        flags, work = ["--target", "sphere", "--dim", 3, "--outputs", 1], feature_peers.sampler_errors
        options = {"sampler": name, "p": 2, "replicates": replicates}
        return _sweep(rates.targets.Sphere(3, 1), flags, partial(work, peer), [16, 32, 64], **options)

    cases = {
        name: _named("two-subspaces", _subspaces(0.75), sampler=name)
        for name in ("proportional", "iid", "neyman")
    }
    cases |= {
        name: on_s2(name, getattr(feature_peers, name), 32) for name in ("stratified", "qmc", "importance")
    }
    cases |= {
        f"iid+{name}": on_s2(f"iid+{name}", getattr(feature_peers, name), 2) for name in ("refit", "move")
    }
    cases |= {"greedy": on_s2("greedy", feature_peers.greedy, 2)}
    _compare("Samplers: Monte Carlo as above, and the others on S² to width 64", cases)


def _fit(scale: int, folder: Path) -> Job:
    n = 2 ** np.arange(4, 13)
    errors = n**-0.5 * np.random.default_rng(0).lognormal(0, 0.3, (100 * scale, len(n)))
    table = np.column_stack([np.tile(n, len(errors)), errors.ravel()])
    np.savetxt(folder / "errors.csv", table, delimiter=",", header="n,error", comments="")

    peer = partial(feature_peers.bootstrapped_slope, n, errors)
    return Job(lambda: rates.fit_rate(n, errors).slope, peer, ["fit", folder / "errors.csv"])


def _train(samples: Callable[[int], tuple], peer: Callable, count: int, scale: int, folder: Path) -> Job:
    x, y = samples(count * scale)
    np.savez(folder / "data.npz", x=x, y=y)
    flags = "--penalty", training.PENALTY, "--no-bias", "--no-standardise", "--out", "model.npz"
    return Job(
        lambda: rates.train(x, y, training.PENALTY, progress=False).objective,
        partial(peer, x, y),
        ["train", folder / "data.npz", *flags],
    )


def _predict(scale: int, folder: Path) -> Job:
    layer, x = random_problem(64, 256, 10_000 * scale)
    rates.save(layer, folder / "model.npz")
    np.save(folder / "x.npy", x)

    def peer() -> float:
        parts = [(block @ layer.w_in.T).clip(0) @ layer.w_out.T for block in np.array_split(x, 10 * scale)]
        return np.vstack(parts).sum()

    command = ["predict", folder / "model.npz", folder / "x.npy", "--out", "y.npy"]
    return Job(lambda: layer(x).sum(), peer, command)


def _kernel_norm(scale: int, folder: Path) -> Job:
    x, y = rkbs.sample(200 * scale)
    return Job(partial(rates.rkbs.norm, x, y), partial(feature_peers.kernel_norm, x, y))


def _compress(method: str, scale: int, folder: Path) -> Job:
    layer, rows = random_problem(64, 512, 4096 * scale)
    x, new = rows[:-2048], rows[-2048:]
    rates.save(layer, folder / "layer.safetensors")
    np.save(folder / "x.npy", x)
    wanted, steps = layer(new), 2000 * (method == "greedy+move")

    def error(w_in: np.ndarray, w_out: np.ndarray) -> float:
        return float(np.linalg.norm((new @ w_in.T).clip(0) @ w_out.T - wanted))

    def ours() -> float:
        small = rates.compress(layer, x, width=128, method=method)
        return error(small.w_in, small.w_out)

    flags = "--width", 128, "--method", method, "--inputs", folder / "x.npy", "--out", "small.safetensors"
    return Job(
        ours,
        lambda: error(*feature_peers.narrowed(layer.w_in, layer.w_out, x, 128, steps)),
        ["compress", folder / "layer.safetensors", *flags],
    )


def others() -> None:
    by_adam = partial(feature_peers.trained_objective, penalty=training.PENALTY)
    cases = {
        "fit, 100 replicates; SciPy's bootstrap": _fit,
        "train, 50 samples in the plane; cvxpy": partial(_train, training.sine, training.by_cvxpy, 50),
        "train, 200 samples of 10 inputs; Adam": partial(_train, rkbs.sample, by_adam, 200),
        "predict, 12,048 rows; NumPy": _predict,
        "RKBS norm, p = 2, 200 points; SciPy": _kernel_norm,
        "compress, greedy, 4,096 rows; NumPy": partial(_compress, "greedy"),
        "compress, 4,096 rows; NumPy and Adam": partial(_compress, "greedy+move"),
    }
    _compare("Fitting, training, RKBS norms and compression; each with its peer", cases)


if __name__ == "__main__":
    run_sections(targets, norms, samplers, others)

"""Each kind of target and norm, by Python and by command; start-up, memory and asked-for precision."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import rates
from experiments.benchmarks.timing import command_seconds, seconds, show, warm_seconds

SMALL = {"points": 256, "replicates": 8, "widths": [16, 64, 256, 1024]}
TENFOLD = {"points": 2560, "replicates": 80, "widths": [16, 64, 256, 10240]}


def _flags(options: dict[str, Any]) -> list[Any]:
    return [part for name, value in options.items() for part in (f"--{name}", *np.atleast_1d(value))]


def _row(name: str, target: Any, flags: list[Any], **options: Any) -> dict[str, Any]:
    def sweep(**changed: Any) -> None:
        rates.sweep(target, "sphere", progress=False, **SMALL | options | changed)

    cold = seconds(sweep)
    times = warm_seconds(
        {"small": sweep} | {size: partial(sweep, **{size: TENFOLD[size]}) for size in TENFOLD}, 1
    )
    row = {"case": name, "Python cold s": cold, "warm s": times["small"]}
    row |= {f"× at 10× {size}": times[size] / times["small"] for size in TENFOLD}
    command = command_seconds("sweep", "--inputs", "sphere", *flags, *_flags(SMALL | options))
    return row | {"command cold s": command[0], "warm s ": command[1]}


def kinds() -> None:
    normal, rows = np.random.default_rng(0).normal, []
    for name in ("sphere", "two-subspaces", "haar", "zonal", "lipschitz"):
        shape = {"dim": 32, "outputs": 8}
        rows.append(_row(name, rates.targets.named(name, **shape), ["--target", name, *_flags(shape)]))
    networks = {
        "atoms": rates.targets.Atoms(normal(size=(300, 8, 32)), normal(size=300)),
        "layer": rates.targets.Layer(normal(size=(300, 32)), normal(size=(8, 300))),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, network in networks.items():
            rates.save(network, file := Path(folder, f"{name}.npz"))
            rows.append(_row(name, network, ["--target", file]))
        for options in ({"norm": "strong"}, {"norm": "l1.5"}, {"dtype": "float64"}):
            rows.append(
                _row(
                    f"layer, {next(iter(options.values()))}", networks["layer"], ["--target", file], **options
                )
            )
    show("Sweeps from 32 inputs to 8 outputs, on 256 points, with 8 replicates of widths 16 to 1024", rows)


def startup() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments: str) -> Any:
            return partial(
                subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
            )

        works = {
            "starting JAX": python("-c", "import jax; jax.devices()"),
            "rates --help": python("-m", "rates", "--help"),
            "rates sweep, repeated": python("-m", "rates", "sweep"),
        }
        times = warm_seconds(works)
    times["rates sweep, the first ever"], times["rates sweep, in a new folder"] = command_seconds("sweep")
    show(
        "Start-up",
        [{"command": name, "s": time, "× JAX": time / times["starting JAX"]} for name, time in times.items()],
    )


def memory() -> None:
    program = """
import rates, resource, sys
rates.sweep(rates.targets.Sphere(8, 16), points=4096, widths=[16, 256, {}], replicates={}, progress=False)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
"""
    rows = []
    for n, replicates in ((1024, 4), (16384, 64)):
        peak = subprocess.check_output([sys.executable, "-c", program.format(n, replicates)])
        rows.append({"replicates": replicates, "neurons": n, "peak GB": float(peak)})
    show("Memory of the whole process: Sphere(8, 16) on 4,096 inputs", rows)


def precision(trials: int = 1000) -> None:
    """One scalar error a replicate, nested over the widths: the noisiest kind of sweep. Its slope is −1/2."""
    target, rows = rates.targets.Extremal(outputs=1), []
    for asked in ({"interval": 0.1}, {"replicates": 160}):
        options: dict[str, Any] = {"widths": [16, 64, 256, 1024], "p": 2, "progress": False, **asked}
        fits = [rates.sweep(target, seed=seed, **options).fit() for seed in range(trials)]
        row = {"asked for": asked, "median replicates": np.median([fit.replicates for fit in fits])}
        row["widest interval"] = max(fit.high - fit.low for fit in fits)
        rows.append(row | {"coverage %": 100 * np.mean([fit.low <= -0.5 <= fit.high for fit in fits])})
    show(f"Asking for an interval's width: coverage of the true slope in {trials} sweeps", rows)


def main(*sections: str) -> None:
    # Memory comes first, because a child process inherits its parent's peak.
    for section in (memory, startup, kinds, precision):
        if not sections or section.__name__ in sections:
            section()


if __name__ == "__main__":
    main(*sys.argv[1:])

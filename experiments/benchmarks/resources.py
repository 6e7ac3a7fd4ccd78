"""Start-up, memory and asked-for precision of sweeps."""

import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

import numpy as np

import rates
from experiments.benchmarks.timing import command_seconds, run_sections, show, warm_seconds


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


if __name__ == "__main__":
    # Memory comes first, because a child process inherits its parent's peak.
    run_sections(memory, startup, precision)

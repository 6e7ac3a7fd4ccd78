"""The stopwatch and the table that all benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tabulate import tabulate


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def warm_seconds(works: Mapping[str, Callable[[], Any]], repeats: int = 3) -> dict[str, float]:
    """The best time of each after a first, unmeasured call. They take turns, so drift affects them alike."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + repeats):
        for name, work in works.items():
            # Idle thread pools spin for a moment, which would slow whoever comes next.
            time.sleep(0.15)
            times[name].append(seconds(work))
    return {name: min(found[1:]) for name, found in times.items()}


def command_seconds(*arguments: Any, repeats: int = 1) -> tuple[float, float]:
    """`rates ARGUMENTS` with no compiled code cached, and then at its best; each in an empty folder."""
    with tempfile.TemporaryDirectory() as cache:

        def run() -> None:
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "rates", *map(str, arguments)]
                subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)

        settings = os.environ | {
            "JAX_COMPILATION_CACHE_DIR": cache,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        return seconds(run), min(seconds(run) for _ in range(repeats))


def show(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    print(f"{title}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.3g', missingval='–')}\n", flush=True)

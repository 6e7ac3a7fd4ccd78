"""The stopwatch and the table that all benchmarks share."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

# Real data sets, which are not part of the project.
DATA = Path(__file__).parents[3] / "shared" / "data"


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


def command_seconds(*arguments: Any) -> tuple[float, float]:
    """`rates ARGUMENTS` in an empty folder: with no compiled code cached, and then with it."""
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {
            "JAX_COMPILATION_CACHE_DIR": cache,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }

        def run() -> None:
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "rates", *map(str, arguments)]
                subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)

        return seconds(run), seconds(run)


def show(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    print(f"{title}\n\n{tabulate(rows, 'keys', 'github', floatfmt='.3g', missingval='–')}\n", flush=True)


def run_sections(*sections: Callable[[], None]) -> None:
    """Run those that the command line names, or else all."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("names", nargs="*", metavar="SECTION", help=f"any of {', '.join(named)}")
    names = parser.parse_args().names
    if unknown := set(names) - set(named):
        parser.error(f"unknown section {min(unknown)}; choose from {', '.join(named)}")
    for name in names or named:
        named[name]()

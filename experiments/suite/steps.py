"""The two steps of an experiment: compute and save its numbers; then draw and judge them."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import rates
from experiments.suite.settings import Run
from rates.files.atomic import write_text
from rates.files.records import read_record, write_record

RESULTS, FIGURES = Path("results"), Path("figures")


def _pack(value: Any) -> Any:
    if isinstance(value, rates.SweepResult):
        return {"@sweep": value.to_dict()}
    if isinstance(value, dict):
        return {name: _pack(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_pack(item) for item in value]
    if isinstance(value, float) or hasattr(value, "dtype"):
        array = np.asarray(value)
        if array.ndim or (array.dtype.kind == "f" and not np.isfinite(array)):
            return {"@array": array, "dtype": array.dtype.str}
    return value


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "@sweep" in value:
        return rates.SweepResult.from_dict(value["@sweep"])
    if "@array" in value:
        return np.array(value["@array"], value["dtype"])[()]
    return {name: _unpack(item) for name, item in value.items()}


def _write_dependencies(target: Path, extra: Sequence[str] = (), skip: str = "@") -> None:
    """Tell make which of the project's modules this step loaded, as a compiler does for headers."""
    modules = [
        module for name, module in sys.modules.items() if name.partition(".")[0] in ("rates", "experiments")
    ]
    files = [Path(module.__file__).resolve() for module in modules if module.__file__]
    sources = sorted(
        file.relative_to(Path.cwd()).as_posix() for file in files if file.is_relative_to(Path.cwd())
    )
    sources = [source for source in sources if not source.startswith(skip)]
    rules = [f"{target.as_posix()}: {' '.join([*sources, *extra])}", *(f"{source}:" for source in sources)]
    write_text(RESULTS / ".make" / f"{target.name}.d", "\n".join(rules) + "\n")


def compute(name: str, run: Run) -> None:
    from rates.cli.runtime import start_jax
    from rates.provenance import environment

    start_jax()
    numbers = importlib.import_module(f"experiments.{name}").compute(run)
    target = RESULTS / f"{name}.json"
    # Restyling must recompute nothing, though an experiment may import the style when it loads.
    _write_dependencies(
        target, [f"{RESULTS}/.make/{setting}" for setting in sorted(run.used)], skip="rates/plots/"
    )
    content = {
        "experiment": name,
        "settings": run.settings,
        "environment": environment(),
        "numbers": _pack(numbers),
    }
    write_record(target, "rates-experiment", content)


def draw(name: str, formats: Sequence[str]) -> None:
    from rates.plots.style import figure

    experiment = importlib.import_module(f"experiments.{name}")
    numbers = _unpack(read_record(RESULTS / f"{name}.json", "rates-experiment")["numbers"])
    with figure(*(FIGURES / f"{name}.{suffix}" for suffix in dict.fromkeys(["svg", *formats]))) as canvas:
        experiment.draw(numbers, canvas)
    source = {"figure": f"{FIGURES}/{name}.svg", "command": f"make ONLY={name}"}
    claims = [asdict(claim) | source for claim in experiment.judge(numbers)]
    target = RESULTS / f"{name}.claims"
    _write_dependencies(target)
    write_record(target, "rates-claims", {"claims": claims})

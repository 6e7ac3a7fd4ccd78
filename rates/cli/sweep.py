"""`rates sweep`."""

import sys
from pathlib import Path
from typing import Any

from rates.cli.runtime import native_output_to_stderr, start_jax


def sweep(
    *,
    target: str = "two-subspaces",
    layer: str | None = None,
    inputs: str | None = None,
    dim: int | None = None,
    outputs: int | None = None,
    activation: str | None = None,
    bias: bool = False,
    points: int | None = None,
    widths: list[int] | None = None,
    p: list[float] | None = None,
    replicates: int = 32,
    interval: float | None = None,
    sampler: str = "hahn-jordan",
    norm: str = "weak-star",
    seed: int = 0,
    dtype: str = "float32",
    out: Path | None = None,
    json: bool = False,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    slurm: bool = False,
) -> None:
    """Measure the error of sampled networks against their width, beside what theory says.

    Args:
        target: A name such as sphere, two-subspaces, haar or extremal, or a .npz or .safetensors file.
        layer: The prefix of a two-layer block in that file.
        inputs: sphere (the default), gaussian, decaying, cube, student-t[:DEGREES], or a file of rows.
        dim: The input dimension of a built-in target; 64 by default.
        outputs: The number of outputs of a built-in target; 16 by default.
        activation: relu (the default) or leaky-relu[:SLOPE].
        bias: Let a built-in target act on (x, 1).
        points: How many inputs to draw (1024), or to take from the top of a file (all).
        widths: Numbers of neurons; 16 32 ... 4096 by default.
        p: Orders of the Bochner norm, with inf for the maximum; 1 2 4 8 by default.
        replicates: Independent networks of each width.
        interval: Add replicates until each slope's 95% interval is at most this wide.
        sampler: hahn-jordan, proportional, iid, or another name; a wrong one lists them all.
        norm: weak-star, strong, or an ℓ^q norm such as l1.5.
        seed: Fixes every draw.
        dtype: float32 or float64.
        out: The folder to save in and resume from; by default one under results/, named after the settings.
        json: Print one JSON object in place of the table.
        coordinator: HOST:PORT of process 0, to share the replicates among several processes.
        processes: How many processes there are.
        process_id: Which of them this is, from 0.
        slurm: Take those two numbers from SLURM.
    """
    start_jax()
    import rates
    from rates.engine.hosts import is_leader
    from rates.files.records import as_json

    def folder(fingerprint: str) -> Path:
        return out or Path("results", f"sweep-{fingerprint[:10]}")

    with native_output_to_stderr():
        if coordinator or slurm or processes is not None or process_id is not None:
            rates.join_cluster(coordinator or "", processes, process_id, slurm=slurm)
        result = rates.sweep(
            _target(
                target, layer, **_given(dim=dim, outputs=outputs, bias=bias or None, activation=activation)
            ),
            _inputs(inputs, target),
            **_given(widths=widths, p=p),
            points=points,
            replicates=replicates,
            interval=interval,
            sampler=sampler,
            norm=norm,
            seed=seed,
            dtype=dtype,
            out=folder,
        )
    if not is_leader():
        return
    print(as_json(result.summary()) if json else result, flush=True)
    numbers = folder(result.settings["fingerprint"]) / "sweep.json"
    picture = numbers.with_suffix(".svg")
    if not picture.exists() or picture.stat().st_mtime < numbers.stat().st_mtime:
        rates.load_sweep(numbers).plot(picture)
    print(f"Saved {numbers} and {picture}", file=sys.stderr)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _is_file(name: str, known: dict) -> bool:
    """A known name wins over a file of that name, which can still be given as ./name."""
    path = Path(name)
    return name.partition(":")[0] not in known and (path.exists() or bool(path.suffix) or path.name != name)


def _target(name: str, layer: str | None, **options: Any) -> Any:
    import rates
    from rates.targets import catalogue

    if not _is_file(name, catalogue.NAMED):
        if layer is not None:
            raise rates.InputError("--layer chooses a block in a file; name the file with --target")
        return catalogue.named(name, **options)
    if unused := options.keys() - {"activation"}:
        raise rates.InputError(f"a network from a file has its own shape; leave out --{min(unused)}")
    return rates.load(name, layer, **options)


def _inputs(name: str | None, target: str) -> Any:
    from rates import inputs
    from rates.targets import catalogue

    if name is None or not _is_file(name, inputs.NAMED):
        return name
    from rates.files.data import read_model_inputs

    rows, notes = read_model_inputs(name, target if _is_file(target, catalogue.NAMED) else None)
    for note in notes:
        print(note, file=sys.stderr)
    return rows

"""`rates sweep`."""

import sys
from pathlib import Path

from rates.cli.runtime import cache_compilations


def _is_file(name: str, known: dict) -> bool:
    """A known name wins over a file of that name, which can still be given as ./name."""
    base = name.partition(":")[0]
    return base not in known and (Path(name).exists() or bool(Path(name).suffix) or Path(name).name != name)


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
) -> None:
    """Measure the error of sampled networks against their width, beside what theory says.

    Args:
        target: A built-in target, such as sphere, two-subspaces, haar or extremal, or a .npz or .safetensors file.
        layer: The prefix of a two-layer block in that file.
        inputs: sphere (the default), gaussian, decaying, cube, student-t[:DEGREES], or a file with one input a row.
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
    """
    import rates
    from rates.files.arrays import read_inputs
    from rates.files.records import as_json
    from rates.targets import catalogue

    cache_compilations()
    options = {"dim": dim, "outputs": outputs, "bias": bias or None, "activation": activation}
    options = {name: value for name, value in options.items() if value is not None}
    if _is_file(target, catalogue.NAMED):
        if unused := options.keys() - {"activation"}:
            raise rates.InputError(f"a network from a file has its own shape; leave out --{min(unused)}")
        measure = rates.load(target, layer, activation=activation)
    elif layer is not None:
        raise rates.InputError("--layer chooses a block in a file; name the file with --target")
    else:
        measure = catalogue.named(target, **options)

    def folder(fingerprint: str) -> Path:
        return out or Path("results", f"sweep-{fingerprint[:10]}")

    result = rates.sweep(
        measure,
        read_inputs(inputs) if inputs and _is_file(inputs, rates.inputs.NAMED) else inputs,
        **{name: value for name, value in {"widths": widths, "p": p}.items() if value is not None},
        points=points,
        replicates=replicates,
        interval=interval,
        sampler=sampler,
        norm=norm,
        seed=seed,
        dtype=dtype,
        out=folder,
    )
    numbers = folder(result.settings["fingerprint"]) / "sweep.json"
    print(as_json(result.summary()) if json else result, flush=True)
    picture = numbers.with_suffix(".svg")
    if not picture.exists() or picture.stat().st_mtime < numbers.stat().st_mtime:
        rates.load_sweep(numbers).plot(picture)
    print(f"Saved {numbers} and {picture}", file=sys.stderr)

"""`rates compress`."""

import sys
from pathlib import Path

from rates.cli.runtime import start_jax


def compress(
    file: Path,
    /,
    *,
    out: Path,
    layer: list[str] | None = None,
    width: int | None = None,
    tolerance: float | None = None,
    inputs: Path | None = None,
    held_out: Path | None = None,
    activation: str | None = None,
    method: str = "greedy+move",
    w_in: str | None = None,
    w_out: str | None = None,
    b_in: str | None = None,
    b_out: str | None = None,
    transposed: bool = False,
    plot: Path | None = None,
    seed: int = 0,
    json: bool = False,
) -> None:
    """Narrow two-layer blocks of a checkpoint, and report the error on inputs that were not fitted.

    Args:
        file: A .safetensors or .npz checkpoint. It is never changed.
        out: The new checkpoint. Every other tensor, and all names, dtypes and metadata, stay as they were.
        layer: Prefixes, each of which selects every block under it, or all. By default, the only block.
        width: The number of neurons to keep in each block.
        tolerance: In place of a width, the relative error that each block may have, such as 0.1.
        inputs: Inputs of the block, one a row: .npy, a table, or a .npz or .safetensors file with an array
            named after each block. Without them, standard Gaussian inputs are assumed.
        held_out: The inputs to report errors on. By default an eighth of --inputs is kept back.
        activation: relu (the default), gelu, gelu-tanh, tanh or leaky-relu[:SLOPE].
        method: greedy+move, greedy (faster), or plain pruning by activation or magnitude.
        w_in: In place of a layer, the name of the first weight, of shape (width, dim).
        w_out: The name of the second weight, of shape (outputs, width).
        b_in: The name of the first bias, unless it is that of the weight with bias for weight; or none.
        b_out: The name of the second bias, likewise.
        transposed: Both weights are stored the other way round. GPT-2's are recognised without this.
        plot: Where to draw error against width (.svg, .pdf or .png); by default OUT with .svg added.
        seed: Fixes every draw.
        json: Print one JSON object in place of the table.
    """
    start_jax()
    from rates.compression import compress_checkpoint
    from rates.files.records import as_json

    plot = plot or Path(f"{out}.svg")
    names = {"w_in": w_in, "w_out": w_out, "b_in": b_in, "b_out": b_out}
    report = compress_checkpoint(
        file,
        out,
        layers=layer,
        names={role: name for role, name in names.items() if name is not None},
        transposed=transposed,
        activation=activation,
        inputs=inputs,
        held_out=held_out,
        width=width,
        tolerance=tolerance,
        method=method,
        plot=plot,
        seed=seed,
    )
    print(as_json(report.to_dict() | {"out": str(out), "plot": str(plot)}) if json else report)
    print(f"Saved {out} and {plot}", file=sys.stderr)

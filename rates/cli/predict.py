"""`rates predict`."""

import sys
from pathlib import Path
from typing import Annotated

from rates.cli.fit import Repeated
from rates.cli.runtime import start_jax


def predict(
    model: Path,
    inputs: Path,
    /,
    *,
    out: Path,
    x: Annotated[list[str] | None, Repeated] = None,
    sheet: str | None = None,
) -> None:
    """Evaluate a saved network. For a classifier, the sign of each prediction is the class.

    Args:
        model: A file from `rates train` or `rates.save`.
        inputs: One input a row: a .npy file, a .npz file with the array x, or a table.
        out: Where to save the array (rows, outputs): .npy or .csv.
        x: A column of inputs, by name or by position from 1. May be repeated; by default those of training.
        sheet: The sheet of a workbook.
    """
    import rates
    from rates.files.atomic import check_destination
    from rates.files.data import PREDICTIONS, read_model_inputs, write_predictions
    from rates.files.kinds import holds_kernel_model

    check_destination(out, model, inputs, suffixes=PREDICTIONS)
    start_jax()
    network = rates.rkbs.load(model) if holds_kernel_model(model) else rates.load(model)
    rows, notes = read_model_inputs(inputs, model, x, sheet)
    values = network(
        rows.reshape(-1, network.dim) if rows.ndim == 1 and network.dim in (1, len(rows)) else rows
    )
    write_predictions(out, values.reshape(len(values), -1))
    print(*notes, f"Saved {len(values)} × {network.outputs} predictions in {out}", sep="\n", file=sys.stderr)

"""Training data, inputs to predict on, and predictions."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rates.errors import InputError
from rates.files.arrays import Tensors, read_inputs
from rates.files.atomic import PathLike, refuse_overwrite, replacing
from rates.files.tables import Table, read_table

_ARRAYS = (".npy", ".npz", ".safetensors")
_COLUMNS = "rates-columns"


class Data(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    #: How a table was read, for the user to check.
    notes: tuple[str, ...]
    #: For the model file, so that `read_model_inputs` finds the same columns in another table.
    metadata: dict[str, str]


def _holds_arrays(path: PathLike, *table_options: object) -> bool:
    arrays = Path(path).suffix.lower() in _ARRAYS
    if arrays and any(table_options):
        raise InputError(f"{path} holds arrays, not a table; leave out --x, --y and --sheet")
    return arrays


def read_data(
    path: PathLike, x: Sequence[str] | None = None, y: Sequence[str] | None = None, sheet: str | None = None
) -> Data:
    """The arrays `x` and `y` of a file, or columns of a table: by default the last is y, and the rest x."""
    if _holds_arrays(path, x, y, sheet):
        tensors = Tensors(path)
        if "x" not in tensors or "y" not in tensors:
            raise InputError(f"{path} holds {', '.join(tensors) or 'nothing'}; save arrays named x and y")
        return Data(tensors["x"], tensors["y"], (), {})
    table = read_table(path, sheet=sheet)
    inputs, outputs = ([table.position(column) for column in chosen or ()] for chosen in (x, y))
    rest = [column for column in table.columns if column not in inputs + outputs]
    if not outputs:
        outputs = [column for column in rest if table.name(column).casefold() == "y"] or rest[-1:]
    inputs = inputs or [column for column in rest if column not in outputs]
    if not inputs or not outputs or set(inputs) & set(outputs):
        raise InputError(
            f"{path} needs different columns for x and for y; it has {table.describe(table.columns)}"
        )
    note = f"Predicting {table.describe(outputs)} from {table.describe(inputs)}; --y and --x choose others."
    names = [table.names[column - 1] for column in inputs]
    columns = {
        "names": names if all(names) and len(set(names)) == len(names) else None,
        "places": [table.columns.index(column) if column in table.columns else None for column in inputs],
        "count": len(table.columns),
    }
    values = table.matrix(inputs + outputs)
    return Data(
        values[:, : len(inputs)],
        values[:, len(inputs) :],
        (*table.notes, note),
        {_COLUMNS: json.dumps(columns)},
    )


def read_model_inputs(
    path: PathLike, model: PathLike | None, x: Sequence[str] | None = None, sheet: str | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """One input a row, and notes on the reading. A table's columns are those that `model` was trained on."""
    if _holds_arrays(path, x, sheet):
        return read_inputs(path), ()
    table = read_table(path, sheet=sheet)
    return table.matrix(x or _trained_columns(table, model)), table.notes


def _trained_columns(table: Table, model: PathLike | None) -> Sequence[str | int]:
    columns = json.loads(Tensors(model).metadata.get(_COLUMNS, "{}")) if model else {}
    if columns.get("names") and table.has_header:
        return columns["names"]
    if columns.get("count") == len(table.columns) and None not in columns["places"]:
        return [table.columns[place] for place in columns["places"]]
    return table.columns


def write_predictions(path: PathLike, values: np.ndarray) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".csv"):
        raise InputError(f"predictions are saved as .npy or .csv; rename {path}")
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values, "%.17g", ",")


def check_outputs(data: PathLike, model: PathLike, figures: Sequence[PathLike]) -> None:
    """Refuse now what could not be saved after minutes of training."""
    for path in figures:
        if Path(path).suffix.lower() not in (".svg", ".pdf", ".png"):
            raise InputError(f"figures are saved as .svg, .pdf or .png; rename {path}")
        if Path(path).resolve() == Path(model).resolve():
            raise InputError(f"{path} is also the model; choose another path")
    for path in (model, *figures):
        refuse_overwrite(path, data)
        folder = next(parent for parent in Path(path).resolve().parents if parent.exists())
        if Path(path).is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}; choose another path")

"""Training data, inputs to predict on, and predictions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rates.errors import InputError
from rates.files.arrays import Tensors, read_inputs
from rates.files.atomic import PathLike, replacing
from rates.files.tables import Table, read_table

_ARRAYS = (".npy", ".npz", ".safetensors")
PREDICTIONS = (".npy", ".csv")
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
    outputs = outputs or [column for column in rest if table.name(column).casefold() == "y"]
    if not outputs and rest and table.holds_text(rest[-1]):
        raise InputError(
            f"{path}: the last column, {table.describe(rest[-1:])}, holds text; "
            "name the column to predict with --y, or write the classes as 0 and 1"
        )
    outputs, notes = outputs or rest[-1:], table.notes
    if not inputs:
        inputs, notes = _without_text(table, [column for column in rest if column not in outputs])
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
        (*notes, note),
        {_COLUMNS: json.dumps(columns)},
    )


def read_model_inputs(
    path: PathLike, model: PathLike | None, x: Sequence[str] | None = None, sheet: str | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """One input a row, and notes on the reading. A table's columns are those that `model` was trained on."""
    if _holds_arrays(path, x, sheet):
        return read_inputs(path), ()
    table = read_table(path, sheet=sheet)
    columns, notes = x or _trained_columns(table, model), table.notes
    if not columns:
        columns, notes = _without_text(table, table.columns)
    return table.matrix(columns), notes


def _without_text(table: Table, columns: Sequence[int]) -> tuple[list[int], tuple[str, ...]]:
    """The columns that hold numbers, and the table's notes with one on the others."""
    text = [column for column in columns if table.holds_text(column)]
    if len(text) in (0, len(columns)):
        return list(columns), table.notes
    note = f"Left out, as text and not numbers: column {table.describe(text)}."
    return [column for column in columns if column not in text], (*table.notes, note)


def _trained_columns(table: Table, model: PathLike | None) -> Sequence[str | int]:
    columns = json.loads(Tensors(model).metadata.get(_COLUMNS, "{}")) if model else {}
    if columns.get("names") and table.has_header:
        return columns["names"]
    if columns.get("count") == len(table.columns) and None not in columns["places"]:
        return [table.columns[place] for place in columns["places"]]
    return ()


def write_predictions(path: PathLike, values: np.ndarray) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        if Path(path).suffix.lower() == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values, "%.17g", ",")

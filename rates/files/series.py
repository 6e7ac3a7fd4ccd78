"""Errors against size, read from a table or from a saved sweep. Does not import JAX."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from jaxtyping import Float

from rates.errors import InputError
from rates.files.atomic import PathLike
from rates.files.cells import grouped_among_whole
from rates.files.columns import choose_columns
from rates.files.records import read_record
from rates.files.sources import read_bytes
from rates.files.tables import Column, Table, read_table
from rates.stats import RateFit, fit_rate

MAX_BYTES = 8 << 20
MAX_SWEEP_BYTES = 64 << 20
MAX_SERIES = 100


@dataclass(frozen=True)
class Series:
    name: str
    sizes: Float[np.ndarray, " rows"]
    errors: Float[np.ndarray, "*replicates rows"]
    #: What the file says about the fit, as arguments of `fit_rate`.
    options: dict[str, Any]


@dataclass(frozen=True)
class Study:
    """The series of one file, and what its axes are called."""

    path: Path
    x: str
    y: str
    series: list[Series]
    notes: tuple[str, ...] = ()

    def fit(self, **options: Any) -> dict[str, RateFit]:
        """A fit for each series. `options` go to `fit_rate`; one that is None is left to the file."""
        chosen = {name: value for name, value in options.items() if value is not None}
        fits = {}
        for each in self.series:
            try:
                fits[each.name] = fit_rate(each.sizes, each.errors, **each.options | chosen)
            except InputError as error:
                where = f", series {each.name!r}" if len(self.series) > 1 else ""
                raise InputError(f"{self.path}{where}: {error}") from None
        return fits


def read_study(
    path: PathLike,
    *,
    x: Column | None = None,
    y: Sequence[Column] = (),
    group: Sequence[Column] = (),
    replicate: Column | None = None,
    sheet: str | None = None,
) -> Study:
    """Read a table, or a sweep's `sweep.json` or its folder. Columns that are not given are chosen."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() == ".json":
        if x or y or group or replicate or sheet:
            raise InputError(
                f"{path} is a saved sweep, which has no columns or sheets; leave those options out"
            )
        return _from_sweep(path / "sweep.json" if path.is_dir() else path)

    table = read_table(path, sheet=sheet, max_bytes=MAX_BYTES)
    roles = choose_columns(table, x, y, group, replicate)
    groups = _rows_by_group(table, roles.groups)
    if len(groups) * len(roles.y) > MAX_SERIES:
        raise InputError(f"{path} has more than the limit of {MAX_SERIES} series; group by another column")
    sizes = _sizes(table, roles.x)
    labels = (
        np.array([normalize("NFKC", cell) for cell in _labels(table, roles.replicate)])
        if roles.replicate
        else None
    )

    series: list[Series] = []
    for columns in roles.y:
        # The fit names NaN rows itself, along with any zeros, and ignores those outside a chosen range.
        errors = table.matrix(columns, finite=False)
        heading = table.name(columns[0]) if len(columns) == 1 else "error"
        for label, rows in groups.items():
            name = ", ".join(
                part for part in (label, heading if len(roles.y) > 1 or not label else "") if part
            )
            if any(name == other.name for other in series):
                name += f" (column {columns[0]})"
            options = {
                "mesh": roles.mesh,
                "replicate": None if labels is None else labels[rows],
                "rows": [f"line {table.lines[row]}" for row in rows],
            }
            series.append(Series(name, sizes[rows], errors[rows].T, options))
    return Study(path, table.name(roles.x), heading if len(roles.y) == 1 else "error", series, table.notes)


def _sizes(table: Table, column: int) -> Float[np.ndarray, " rows"]:
    sizes, (cells,) = table.matrix([column])[:, 0], table.texts([column])
    if (row := grouped_among_whole(cells)) is not None and sizes[row] < 1000:
        raise InputError(
            f"{table.source}, line {table.lines[row]}: the size {cells[row]!r} could be {sizes[row]:g} or "
            f"{1000 * sizes[row]:g}; write it without a thousands separator, or with a fourth decimal"
        )
    return sizes


def _labels(table: Table, column: int) -> list[str]:
    (cells,) = table.texts([column])
    if "" in cells:
        line = table.lines[cells.index("")]
        raise InputError(f"{table.source}, line {line}: column {table.name(column)!r} is empty; fill it in")
    return cells


def _rows_by_group(table: Table, columns: list[int]) -> dict[str, list[int]]:
    if not columns:
        return {"": list(range(len(table.lines)))}
    labels = [[f"{table.name(column)} = {cell}" for cell in _labels(table, column)] for column in columns]
    groups = defaultdict(list)
    for row, parts in enumerate(zip(*labels, strict=True)):
        groups[", ".join(parts)].append(row)
    return groups


def _from_sweep(path: Path) -> Study:
    read_bytes(path, MAX_SWEEP_BYTES)
    record = read_record(path, "rates-sweep")
    try:
        widths, errors = np.array(record["widths"], dtype=float), np.array(record["errors"], dtype=float)
        floors = record.get("floor") or [None] * len(record["p"])
        series = [
            Series(f"p = {float(p):g}", widths, each, {"mesh": False, "floor": floor and float(floor)})
            for p, each, floor in zip(record["p"], np.moveaxis(errors, 2, 0), floors, strict=True)
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}); restore it, or run the sweep again") from error
    if not series:
        raise InputError(f"{path} holds no errors; run the sweep again")
    return Study(path, "width", "error", series)

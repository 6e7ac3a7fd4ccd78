"""The one table reader: CSV, TSV, aligned columns and workbooks, as people save them. Does not import JAX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from jaxtyping import Float

from rates.errors import InputError
from rates.files.atomic import PathLike
from rates.files.cells import decimal_marks, is_missing, is_number, number
from rates.files.layout import Splitter, find_layout
from rates.files.sources import read_text

MAX_BYTES = 128 << 20
_INDEX_NAMES = {"", "#", "index", "idx", "id", "row", "unnamed: 0"}
_SAMPLE_CELLS = 5000

Column = str | int


@dataclass(frozen=True)
class Table:
    """Rows of cells under column names. A column is given by its name, or by its position counted from 1."""

    source: str
    #: One for each column; empty where the file gives none.
    names: tuple[str, ...]
    has_header: bool
    #: The positions of the columns that hold data: all but empty ones and a leading index.
    columns: tuple[int, ...]
    #: The line of the file that each row came from.
    lines: tuple[int, ...] = field(repr=False)
    #: What was passed over as a title, comment or footnote.
    notes: tuple[str, ...]
    # Rows stay whole until they are needed: as separate cells, a wide table takes several times the memory.
    _records: tuple[str, ...] = field(repr=False)
    _split: Splitter = field(repr=False)

    def position(self, column: Column) -> int:
        """The position of a column, counted from 1. Letter case matters only where it tells two apart."""
        if isinstance(column, str):
            for key in (str, lambda name: " ".join(name.casefold().split())):
                found = [i for i, name in enumerate(self.names, 1) if key(name) == key(column)]
                if len(found) > 1:
                    raise InputError(
                        f"{self.source} has {len(found)} columns called {column!r}; give a position"
                    )
                if found:
                    return found[0]
        if str(column).isdecimal() and 1 <= int(column) <= len(self.names):
            return int(column)
        raise InputError(f"{self.source} has no column {column!r}; choose from {self.describe(self.columns)}")

    def name(self, column: Column) -> str:
        position = self.position(column)
        return self.names[position - 1] or f"column {position}"

    def describe(self, columns: Sequence[int]) -> str:
        """Columns as a list for a message."""
        shown = [f"{self.names[i - 1]!r} ({i})" if self.names[i - 1] else str(i) for i in columns[:12]]
        return ", ".join(shown) + (", ..." if len(columns) > 12 else "")

    def texts(self, columns: Sequence[Column]) -> list[list[str]]:
        """The cells of each chosen column, as written."""
        return [self._cells[self.position(column) - 1 :: len(self.names)] for column in columns]

    def holds_text(self, column: int) -> bool:
        """Whether a column has words and no digit. Numbers with units, such as `3 kg`, are not mere text."""
        words = False
        for row in self._rows():
            if any(map(str.isdigit, row[column - 1])):
                return False
            words = words or not (is_missing(row[column - 1]) or is_number(row[column - 1]))
        return words

    def matrix(
        self, columns: Sequence[Column] | None = None, *, finite: bool = True
    ) -> Float[np.ndarray, "rows columns"]:
        """The chosen columns, or all of `columns`, in float64. A bad cell is named by line and column."""
        indices = [self.position(column) - 1 for column in (self.columns if columns is None else columns)]
        values = self._plain_matrix(indices)
        if values is None:
            values = np.empty((len(self.lines), len(indices)))
            for i, row in enumerate(self._rows()):
                values[i] = [self._number(row[j], i, j) for j in indices]
        if finite and not np.isfinite(values).all():
            bad = np.argwhere(~np.isfinite(values))
            i, j = bad[0][0], indices[bad[0][1]]
            others = [str(self.lines[row]) for row in np.unique(bad[:, 0])[1:9]]
            more = f" (also on line {', '.join(others)})" if others else ""
            cell = self._split(self._records[i])[j]
            raise self._fault(cell, i, j, f"is not a finite number{more}; correct it or remove the row")
        return values

    @cached_property
    def _cells(self) -> list[str]:
        """Every cell, row by row."""
        width, delimiter = len(self.names), self._split.delimiter
        joined = delimiter.join(self._records)
        regular = all(record.count(delimiter) == width - 1 for record in self._records)
        # One split of the whole text is many times quicker than one for each row.
        if regular and delimiter != " " and '"' not in joined and joined.replace("\t", "").isprintable():
            return list(map(str.strip, joined.split(delimiter)))
        return [_printable(cell) for row in self._rows() for cell in row[:width]]

    def _rows(self) -> Iterator[list[str]]:
        width = len(self.names)
        # A short row is safe to pad only where delimiters hold its cells in place.
        least = width if self._split.delimiter == " " else 0
        for line, record in zip(self.lines, self._records, strict=True):
            row = self._split(record)
            if any(row[width:]) or len(row) < least:
                raise InputError(
                    f"{self.source}, line {line}: {record.strip()[:60]!r} has {len(row)} cells "
                    f"where the table has {width}; correct or remove it"
                )
            yield row + [""] * (width - len(row))

    def _plain_matrix(self, indices: list[int]) -> Float[np.ndarray, "rows columns"] | None:
        """NumPy's reader, which is many times quicker; None where the cells need a closer look."""
        delimiter, records = self._split.delimiter, self._records
        if "," in self._marks[-1]:
            if delimiter == "," or any("." in record for record in records):
                return None
            records = tuple(record.replace(",", ".") for record in records)
        # The unused columns are read too, as one character each, so that a ragged row is noticed.
        wanted = set(indices)
        row = [(str(j), "f8" if j in wanted else "U1") for j in range(len(self.names))]
        try:
            values = np.loadtxt(
                records, row, comments=None, delimiter=delimiter.strip(" ") or None, quotechar='"', ndmin=1
            )
        except ValueError:
            return None
        return np.stack([values[str(j)] for j in indices], axis=1) if len(values) == len(records) else None

    @cached_property
    def _marks(self) -> list[set[str]]:
        """The decimal marks that the first rows prove for each column, and last those of the whole table."""
        rows = list(islice(self._rows(), max(3, _SAMPLE_CELLS // len(self.names))))
        marks = [decimal_marks(column) for column in islice(zip(*rows, strict=False), len(self.names))]
        return [*marks, set().union(*marks)]

    def _number(self, cell: str, row: int, index: int) -> float:
        try:
            return number(cell, self._marks[index] or self._marks[-1])
        except ValueError as error:
            raise self._fault(cell, row, index, str(error)) from None

    def _fault(self, cell: str, row: int, index: int, problem: str) -> InputError:
        column = repr(self.names[index]) if self.names[index] else index + 1
        shown = repr(cell[:40]) if cell else "the empty cell"
        return InputError(f"{self.source}, line {self.lines[row]}, column {column}: {shown} {problem}")


def read_table(path: PathLike, *, sheet: str | None = None, max_bytes: int = MAX_BYTES) -> Table:
    """Read a table. Every line below the header is a row, a blank, a rule, or is listed in `notes`."""
    source = str(path)
    text, delimiter = read_text(Path(path), max_bytes, sheet)
    layout = find_layout(text, source, delimiter)
    lines, records = zip(*layout.body, strict=True)
    names = tuple(map(_printable, layout.header or [""] * layout.width))

    empty = {j for j, name in enumerate(names) if not name}
    for record in records:
        if not empty:
            break
        empty -= {j for j, cell in enumerate(layout.split(record)) if cell}
    columns = [j + 1 for j in range(len(names)) if j not in empty]
    if layout.header and len(columns) > 1 and names[columns[0] - 1].casefold() in _INDEX_NAMES:
        del columns[0]

    notes = [
        f"Line {line} was not read as data: {text.strip()[:60]!r}." for line, text in layout.skipped[:10]
    ]
    if len(layout.skipped) > 10:
        notes.append(f"Nor were {len(layout.skipped) - 10} more lines of text.")
    return Table(
        source, names, bool(layout.header), tuple(columns), lines, tuple(notes), records, layout.split
    )


def _printable(text: str) -> str:
    """Names are shown in terminals and figures, where control characters would act."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text).strip()


def read_matrix(path: PathLike) -> Float[np.ndarray, "rows columns"]:
    """All of a numeric table in float64, without its header and index column."""
    return read_table(path).matrix()

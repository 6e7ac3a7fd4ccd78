"""Which columns of a table hold the sizes, the errors, the replicates and the series."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rates.errors import InputError
from rates.files.cells import is_missing, is_number
from rates.files.tables import Column, Table

# Matched against a name in lower case, without its unit and with single spaces between words.
_MESH = re.compile(
    r"h( ?(max|min))?|[dδ] ?[txh]|delta ?[tx]|tau|τ|(mesh|grid|cell|element|step) ?(size|width)|time ?step"
)
_COUNT = re.compile(
    r"[nm]|size|((n|num|no|number of) ?)?"
    r"(width|neuron|unit|feature|sample|cell|dof|element|node|point|step|unknown|particle|eval)s?"
    r"( size| count)?"
)
_ERROR = re.compile(
    r".*(err|fehler|\br?ms(e|\b)|\bmae\b|\bloss|residual|\bl ?(1|2|inf\w*|∞)(\b|$)|\bh ?1\b).*|e"
)
_DERIVED = re.compile(
    r"\b(order|rate|eoc|ratio|slope|std\w*|standard|sd|se|sem|var|ci|bar|low|high|log\d*|ln)\b"
)
_REPLICATE = re.compile(
    r"(random )?(seed|rep|replicate|replica|repeat|repetition|run|trial)( ?(id|no|number))?"
)
_ONE_REPLICATE = re.compile(rf"(err(or)? )?({_REPLICATE.pattern}) ?\d+")
_SERIES = re.compile(r"p|k|q|degree|dim|dimension|method|scheme|solver|sampler|series|group|case|model|norm")


@dataclass(frozen=True)
class Roles:
    """Positions of columns, counted from 1."""

    x: int
    # Each entry is one series; an entry with several columns has a replicate in each.
    y: list[tuple[int, ...]]
    replicate: int | None
    groups: list[int]
    # Whether the name of `x` says that it is a mesh width; None leaves that to the fit.
    mesh: bool | None


def choose_columns(
    table: Table, x: Column | None, y: Sequence[Column], group: Sequence[Column], replicate: Column | None
) -> Roles:
    """The roles that the user gave, and the others wherever the table leaves no doubt."""
    words = {column: _words(name) for column, name in enumerate(table.names, 1)}
    ungrouped = list(group) == ["none"] and "none" not in words.values()
    groups = [] if ungrouped else [table.position(column) for column in group]
    errors = [table.position(column) for column in y]
    size, label = (None if column is None else table.position(column) for column in (x, replicate))
    given = [column for column in (size, label, *errors, *groups) if column]
    if len(set(given)) < len(given):
        raise InputError(f"one column is chosen twice among {table.describe(given)}; give each role its own")

    cells = dict(zip(words, table.texts(list(words)), strict=True))
    free = [column for column in table.columns if column not in given]
    if label is None:
        label = next((column for column in free if _REPLICATE.fullmatch(words[column])), None)
    free = [column for column in free if column != label]
    numeric = [column for column in free if _is_numeric(cells[column])]

    # A data frame's index often holds the sizes; one that merely counts the rows does not.
    index = (
        [1] if 1 not in (*table.columns, *given) and _is_numeric(cells[1]) and not _counts(cells[1]) else []
    )
    size = size or _size_column(table, index + numeric, words, cells, bool(errors))
    numeric = [column for column in numeric if column != size]
    series: list[tuple[int, ...]] = [(column,) for column in errors] or [
        _error_columns(table, numeric, words)
    ]
    if not groups and not ungrouped:
        rest = {column: cells[column] for column in free if column != size and column not in sum(series, ())}
        groups = _group_columns(table, size, rest, words)
    mesh = True if _MESH.fullmatch(words[size]) else None
    return Roles(size, series, label, groups, mesh)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|∞", re.sub(r"(?<=.)[\[(].*[\])]\s*$", "", name.lower())))


def _names_sizes(words: str) -> bool:
    return bool(_MESH.fullmatch(words) or _COUNT.fullmatch(words))


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:200] if not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_number, filled)) >= len(filled)


def _counts(cells: list[str]) -> bool:
    return any(all(cell == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1))


def _size_column(
    table: Table, numeric: list[int], words: dict[int, str], cells: dict[int, list[str]], errors_known: bool
) -> int:
    named = [column for column in numeric if _names_sizes(words[column])]
    named = [column for column in named if len(set(cells[column])) > 1] or named
    others = [column for column in numeric if not _ERROR.fullmatch(words[column])]
    others = [column for column in others if not _DERIVED.search(words[column])]
    if len(named or others) == 1 and (named or errors_known or len(numeric) > 1):
        return (named or others)[0]
    if not named and not errors_known and len(numeric) == 2 and numeric[0] in others:
        return numeric[0]
    if not table.has_header and _names_sizes(_words(cells[1][0])):
        raise InputError(f"{table.source} has its sizes, {cells[1][0]!r}, along a row; transpose it")
    if len(numeric) < 2 - errors_known:
        raise InputError(
            f"{table.source} needs two columns of numbers, sizes and errors; "
            f"it has {table.describe(numeric) or 'no other'}"
        )
    raise InputError(
        f"{table.source}: the sizes could be in column {table.describe(named or numeric)}; choose with --x"
    )


def _error_columns(table: Table, numeric: list[int], words: dict[int, str]) -> tuple[int, ...]:
    replicates = [column for column in numeric if _ONE_REPLICATE.fullmatch(words[column])]
    if len(replicates) > 1:
        return tuple(replicates)
    measured = [column for column in numeric if not _DERIVED.search(words[column])] or numeric
    named = [column for column in measured if _ERROR.fullmatch(words[column])]
    if len(named or measured) == 1:
        return tuple(named or measured)
    if not numeric:
        raise InputError(f"{table.source} has no column of numbers beside the sizes; add the errors")
    raise InputError(
        f"{table.source}: the errors could be in column {table.describe(named or measured)}; "
        "choose with --y, once for each"
    )


def _group_columns(table: Table, size: int, rest: dict[int, list[str]], words: dict[int, str]) -> list[int]:
    """Columns that split the rows into series, which must never be averaged as if they were replicates."""
    sizes = table.matrix([size])[:, 0].tolist()
    groups = []
    for column, cells in rest.items():
        levels = defaultdict(set)
        for cell, value in zip(cells, sizes, strict=True):
            levels[cell].add(value)
        # Labels that merely follow the size, such as a refinement level, have ranges that do not overlap.
        ranges = sorted((min(values), max(values)) for values in levels.values())
        if len(levels) < 2 or all(ranges[i][1] < ranges[i + 1][0] for i in range(len(ranges) - 1)):
            continue
        curves = 2 * sum(len(values) >= 3 for values in levels.values()) >= len(levels)
        repeated = len(set(sizes)) < len(sizes)
        if _SERIES.fullmatch(words[column]) or (
            not _is_numeric(cells) and curves and (repeated or "" not in levels)
        ):
            groups.append(column)
        elif curves and (_is_in_blocks(cells) or (repeated and _is_design(cells, sizes))):
            name = table.name(column)
            raise InputError(
                f"{table.source}: column {name!r} could tell series apart, or replicates; "
                f"give it to --group or --replicate, or pass --group none"
            )
    return groups


def _is_in_blocks(cells: list[str]) -> bool:
    return sum(1 for _ in groupby(cells)) == len(set(cells))


def _is_design(cells: list[str], sizes: list[float]) -> bool:
    """Whether a column was set by the experimenter: each value then recurs equally often at its sizes."""
    return len(set(Counter(zip(cells, sizes, strict=True)).values())) == 1

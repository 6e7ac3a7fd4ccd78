"""Finding the table in a text: its delimiter, its header, and what stands above and below it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

from rates.errors import InputError
from rates.files.cells import is_missing, is_number

# In order of preference when two find equally many numbers. The space stands for any run of blanks.
_DELIMITERS = "\t;|, "
_RULE = re.compile(r"[\s,;|\"]*|[-=_+|:*~#,;\s\u2500-\u257f]{3,}")
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|%|//)")
_UNIT = re.compile(r"[\[(].*[\])]|\W*")
_TOKEN = re.compile(r'"[^"]*"|[^ \t]+')
_HEAD = 60  # The header must be among this many lines, comments and blank lines aside.
_PROBE = 24  # Cells of a row that are looked at to tell text from numbers.

Line = tuple[int, str]


@dataclass(frozen=True)
class Splitter:
    """Cuts a line into cells."""

    delimiter: str
    # In aligned columns: where each column starts and ends, for placing the cells of a row with gaps.
    spans: tuple[tuple[int, int], ...] = ()

    def __call__(self, line: str) -> list[str]:
        if self.delimiter == " ":
            cells = [token.strip('"') for token in _TOKEN.findall(line)]
            return self._by_position(line) if self.spans and len(cells) != len(self.spans) else cells
        if '"' in line:
            try:
                cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
            except csv.Error:
                cells = [line]
        else:
            cells = line.split(self.delimiter)
        return [cell.strip() for cell in cells]

    def _by_position(self, line: str) -> list[str]:
        cells: list[list[str]] = [[] for _ in self.spans]
        for token in _TOKEN.finditer(line):
            overlaps = [min(token.end(), end) - max(token.start(), start) for start, end in self.spans]
            cells[overlaps.index(max(overlaps))].append(token[0].strip('"'))
        # Two spaces, so that neighbouring numbers are never read as one with grouped digits.
        return ["  ".join(words) for words in cells]


@dataclass(frozen=True)
class Layout:
    split: Splitter
    width: int
    header: list[str] | None
    body: list[Line]
    skipped: list[Line]


def find_layout(text: str, source: str, delimiter: str | None = None) -> Layout:
    lines = [line for line in _records(text) if not _RULE.fullmatch(line[1])]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0][1])):
        delimiter, lines = declared[1], lines[1:]
    comments = [line for line in lines if _COMMENT.match(line[1])]
    if comments:
        lines = [line for line in lines if not _COMMENT.match(line[1])]
    sample = [line for _, line in lines[:_HEAD]]
    ending = [line for _, line in lines[-_HEAD:]]
    split = max(map(Splitter, delimiter or _DELIMITERS), key=lambda each: _score(each, sample + ending))
    rows = [split(line) for line in sample]
    counts = [sum(map(is_number, row[:_PROBE])) for row in rows]
    if not any(counts):
        raise InputError(f"{source} has no rows of numbers near its top; give a table such as CSV or xlsx")

    # The first row with the usual count of numbers is surely data; all doubt concerns the rows above it.
    usual, width = _commonest([(count, len(row)) for count, row in zip(counts, rows, strict=True) if count])
    first = next(i for i, row in enumerate(rows) if (counts[i] >= usual and len(row) >= width) or _opens(row))
    if split.delimiter == " ":
        split = replace(
            split, spans=_spans([sample[i] for i in range(first, len(rows)) if len(rows[i]) == width])
        )

    header, start = _header(sample, rows, first, split, width, source)
    skipped = lines[: start - (header is not None)]
    if header is not None and start < first and all(map(_UNIT.fullmatch, rows[start])):
        skipped.append(lines[start])
        start += 1
    if header is None:
        above = [line for line in comments if line[0] < lines[start][0]]
        header = _commented_header(above[-1][1], split, width) if above else None
    if (
        header is None
        and skipped
        and (split.delimiter, width) == (",", 2)
        and "." not in "".join(sample[start:])
    ):
        raise InputError(
            f"{source}, line {lines[start][0]}: {sample[start]!r} could be one number or two; "
            "use decimal points, or name both columns"
        )

    stop = len(lines)
    while _is_prose(Splitter(split.delimiter)(lines[stop - 1][1]), width, split.delimiter):
        stop -= 1
    hidden = [
        line
        for line in comments
        if line[0] > (lines[start - 1][0] if start else lines[0][0]) and re.search(r"\d", line[1])
    ]
    return Layout(
        split, len(header) if header else width, header, lines[start:stop], skipped + hidden + lines[stop:]
    )


def _records(text: str) -> list[Line]:
    """Numbered lines. A quoted cell that a spreadsheet wrapped over a few lines is joined."""
    lines = text.replace("│", "|").split("\n")
    if '"' in text:
        for i, line in enumerate(lines):
            if line.count('"') % 2 and re.search(r'(^|[,;\t])"[^"]*$', line):
                end = next((j for j in range(i + 1, min(i + 6, len(lines))) if '"' in lines[j]), None)
                if end is not None and re.match(r'[^"]*[^",;\t]"([,;\t]|$)', lines[end]):
                    lines[i : end + 1] = [" ".join(lines[i : end + 1])] + [""] * (end - i)
    return list(enumerate(lines, 1))


def _score(split: Splitter, sample: list[str]) -> tuple[int, int]:
    """Numbers in a typical row, then rows that start with one and have as many. Titles sway neither."""
    counts = [(sum(map(is_number, split(line[:400]))), line) for line in sample if re.search(r"\d", line)]
    typical = median_high([count for count, _ in counts] or [0])
    return typical, sum(count >= typical and line.lstrip()[0].isdigit() for count, line in counts)


def _commonest(shapes: list[tuple[int, int]]) -> tuple[int, int]:
    tally = Counter(shapes)
    return max(tally, key=lambda shape: (tally[shape], shape))


def _opens(row: list[str]) -> bool:
    """Whether a row is nothing but numbers, at least two: it is data, however short."""
    filled = [cell for cell in row[:_PROBE] if not is_missing(cell)]
    return len(filled) > 1 and all(map(is_number, filled))


def _spans(lines: list[str]) -> tuple[tuple[int, int], ...]:
    columns = zip(*([token.span() for token in _TOKEN.finditer(line)] for line in lines), strict=True)
    spans = tuple((min(start for start, _ in column), max(end for _, end in column)) for column in columns)
    return spans if all(left[1] <= right[0] for left, right in pairwise(spans)) else ()


def _names(line: str, split: Splitter, width: int) -> list[str] | None:
    """The line as column names, if it has one for each column."""
    names = Splitter(split.delimiter)(line)
    if any(map(is_number, names[:_PROBE])) or all(map(is_missing, names)):
        return None
    if split.delimiter == " ":
        phrases = re.split(r"\s{2,}|\t", line.strip())
        if len(phrases) == width or len(names) == width:
            return phrases if len(phrases) == width else names
        placed = [" ".join(name.split()) for name in split(line)] if split.spans else []
        if (len(phrases) > 1 and placed) or (placed and all(placed)):
            return placed
    if len(names) == width - 1 and len(names) > 1:
        return names
    return names if len(names) >= width and (split.delimiter != " ") else None


def _header(
    sample: list[str], rows: list[list[str]], first: int, split: Splitter, width: int, source: str
) -> tuple[list[str] | None, int]:
    """The column names, if any, and the index of the first row of data."""
    if first and rows[first - 1] == ["", "0"]:
        return rows[first - 1], first
    if _is_numbered_header(rows[first], rows[first + 1 :], source):
        return rows[first], first + 1
    candidates = [(i, names) for i in range(first) if (names := _names(sample[i], split, width))]

    def plausibility(candidate: tuple[int, list[str]]) -> tuple[int, ...]:
        # A spoilt row of data, a row of units or a padded title must not displace the real header.
        index, names = candidate
        spoilt = any(re.match(r"[+-]?[.,]?\d", name) for name in names)
        named, units = sum(map(bool, names)), all(map(_UNIT.fullmatch, names))
        return named >= min(2, width), not units, not spoilt, named >= width, index

    if candidates:
        index, names = max(candidates, key=plausibility)
        if len(names) == width - 1 and _has_row_labels(sample[first:], rows[first:], split.delimiter):
            names = ["", *names]
        if sum(map(bool, names)) > 1 or (width <= 2 and (width == 1 or not names[0])):
            return names, index + 1
    spoilt_rows = (i for i in range(first) if not _is_prose(rows[i], width, split.delimiter))
    return None, next(spoilt_rows, first)


def _has_row_labels(lines: list[str], rows: list[list[str]], delimiter: str) -> bool:
    """R writes no name over its row labels. Unquoted decimal commas also add a cell, and must not pass."""
    labels = [row[0] for row in rows]
    counting = any(labels == [str(i) for i in range(start, start + len(rows))] for start in (0, 1))
    quoted = all(line.startswith('"') for line in lines)
    return bool(rows[0][-1]) and (
        quoted or not any(map(is_number, labels)) or (counting and delimiter != ",")
    )


def _is_numbered_header(row: list[str], below: list[list[str]], source: str) -> bool:
    """pandas names columns 0, 1, 2, ... unless told otherwise."""
    labelled = not is_number(row[0])
    numbers = row[labelled:]
    if not below or not numbers or numbers != [str(i) for i in range(len(numbers))]:
        return False
    if labelled and not row[0]:
        return True
    if all(re.fullmatch(r"-?\d*", cell) for other in below for cell in other[:_PROBE]):
        return False
    if len(numbers) < 3 and not labelled:
        raise InputError(
            f"{source}: the first row, {' '.join(row)}, could be column names or data; "
            "name the columns with words, or write 0.0"
        )
    return len(numbers) >= 3


def _commented_header(line: str, split: Splitter, width: int) -> list[str] | None:
    """NumPy and gnuplot put the names in a comment; in a spreadsheet, `#` is itself a name."""
    for text in (line.lstrip("#%/ "), line):
        for each in (split.delimiter, " ", ","):
            names = _names(text, Splitter(each), width)
            if names and len(names) == width:
                return [names[0] or "#", *names[1:]]
    return None


def _is_prose(row: list[str], width: int, delimiter: str) -> bool:
    """Whether a row is a title or a footnote, and cannot be a spoilt row of data."""
    filled = [cell for cell in row if cell]
    if width == 1 or not filled or re.match(r"[+-]?[.,]?\d", filled[0]):
        return width == 1 and len(filled) > 1 and not is_number(filled[0])
    if any(map(is_number, filled[:_PROBE])):
        return delimiter == " " and len(row) > width and sum(map(is_number, filled)) < len(filled) / 2
    return len(filled) == 1 or len(row) != width

"""Numbers as people write them in the cells of a table."""

import math
import re
from collections.abc import Iterable

_SPELLINGS = str.maketrans("−–‐‑－．dD", "-----.ee", "'’\u00a0\u202f\u2009")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|[+-]?(nan|inf|infinity)", re.IGNORECASE)
_FRACTION = re.compile(r"(\d{1,15})/([1-9]\d{0,15})")
_SPACED = re.compile(r"[+-]?\d{1,3}( \d{3})+([.,]\d+)?")
# Digits in groups of three, by the decimal mark that goes with them.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_MISSING = {"", "-", "--", "—", "–", "?", "na", "n/a", "#n/a", "null", "none"}


def _tidy(cell: str) -> str:
    cell = cell.strip().translate(_SPELLINGS)
    return cell.replace(" ", "") if " " in cell and _SPACED.fullmatch(cell) else cell


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it allows: `1,024` has two values, and text none."""
    cell = _tidy(cell)
    if cell.endswith("%") and cell.count("%") == 1:
        return {mark: value / 100 for mark, value in readings(cell[:-1]).items()}
    if fraction := _FRACTION.fullmatch(cell):
        return dict.fromkeys(".,", int(fraction[1]) / int(fraction[2]))
    found = {}
    for mark, other in (".,", ",."):
        if other not in cell and _NUMBER.fullmatch(cell):
            found[mark] = float(cell.replace(",", "."))
        elif _GROUPED[mark].fullmatch(cell):
            found[mark] = float(cell.replace(other, "").replace(",", "."))
    return found


def is_number(cell: str) -> bool:
    return bool(readings(cell))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def grouped_among_whole(cells: list[str]) -> int | None:
    """The index of `1.024` in a column like `256, 512, 1.024`, where it hardly means 1 + 0.024."""
    grouped = [i for i, cell in enumerate(cells) if "." in cell and _GROUPED[","].fullmatch(cell)]
    whole = [float(cell) for cell in cells if cell.isdecimal()]
    if grouped and whole and len(grouped) + len(whole) == len(cells):
        return next((i for i in grouped if readings(cells[i]).get(".", math.inf) < max(whole)), None)
    return None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves to be in use."""
    return {mark for cell in cells if len(found := readings(cell)) == 1 for mark in found}


def number(cell: str, marks: set[str]) -> float:
    """The cell's value, given the marks in use around it. A ValueError completes a sentence about it."""
    found = readings(cell)
    if not found:
        raise ValueError("is not a number; correct it or remove the row")
    if len(found) == 1 or ("," not in cell and "." not in cell):
        return next(iter(found.values()))
    if len(marks) == 1:
        return found[next(iter(marks))]
    if not marks and "," not in cell:
        return found["."]
    raise ValueError(
        f"could be {found['.']:g} or {found[',']:g}; "
        "save the table with decimal points and no thousands separators"
    )

"""From a file to numbered lines of text, whether it holds text or a spreadsheet."""

import csv
import io
import re
import zipfile
from pathlib import Path

import chardet

from rates.errors import InputError

MAX_CELLS = 20_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            # A pipe has no size, so the read is bounded too.
            if path.stat().st_size > limit or len(raw := stream.read(limit + 1)) > limit:
                raise InputError(
                    f"{path} is larger than the limit of {limit >> 20} MiB for a table; shorten it"
                )
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from error
    return raw


def read_text(path: Path, limit: int, sheet: str | None) -> tuple[str, str | None]:
    """The file as text with plain line ends, and its delimiter where that is certain."""
    raw = read_bytes(path, limit)
    if raw.startswith(_WORKBOOK_SIGNATURES):
        return _sheet_text(path, raw, limit, sheet), "\t"
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}; leave the sheet out")

    encoding = chardet.detect(raw, max_bytes=limit, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := raw.decode(encoding, errors="replace")):
        raise InputError(f"{path} is not text or a workbook; save it as CSV in UTF-8, or as xlsx")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a"), None


def _sheet_text(path: Path, raw: bytes, limit: int, sheet: str | None) -> str:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if raw.startswith(b"PK"):
            _refuse_large_workbook(path, raw, limit)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        if sheet is None:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        elif not (names := [name for name in book.sheet_names if name.casefold() == sheet.casefold()]):
            raise InputError(f"{path} has no sheet {sheet!r}; choose from {', '.join(book.sheet_names)}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot read {path} as a workbook ({error}); save it again as xlsx or CSV"
        ) from error

    filled = [name for name, rows in sheets.items() if sum(any(map(_is_numeric, row)) for row in rows) > 1]
    if len(filled) > 1:
        raise InputError(
            f"{path} has numbers on the sheets {', '.join(filled)}; choose one (--sheet), or save it alone"
        )
    rows = sheets[filled[0]] if filled else max(sheets.values(), key=len, default=[])
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    return text.getvalue()


def _is_numeric(cell: object) -> bool:
    return isinstance(cell, int | float)


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())


def _refuse_large_workbook(path: Path, raw: bytes, limit: int) -> None:
    """A small archive can unpack to a huge sheet, and one stray far cell makes the grid huge."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(f"{path} unpacks to more than the limit of {limit >> 20} MiB; save it as CSV")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                cells = re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', archive.read(name))
                last = max((letters.rjust(3, b"@") for letters, _ in cells), default=b"")
                columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[::-1]))
                if columns * max((int(row) for _, row in cells), default=0) > MAX_CELLS:
                    raise InputError(
                        f"a sheet of {path} spans over {MAX_CELLS:,} cells, the limit; delete stray cells"
                    )

import zipfile

import numpy as np
import openpyxl
import pytest

from rates import InputError
from rates.files.tables import read_matrix, read_table

CLEAN = "n,error\n16,0.25\n256,0.0625\n1024,3.125e-2\n"
VALUES = [[16, 0.25], [256, 0.0625], [1024, 0.03125]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "decimal commas": GERMAN,
    "decimal commas between spaces": GERMAN.replace(";", "  "),
    "quoted decimal commas": 'n,error\n16,"0,25"\n256,"0,0625"\n1024,"0,03125"\n',
    "thousands points": GERMAN.replace("1024", "1.024"),
    "thousands commas": CLEAN.replace("1024", '"1,024"'),
    "thousands spaces": GERMAN.replace("1024", "1\u202f024"),
    "declared separator": "sep=;\n" + GERMAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows": ("Größe\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Convergence of run 3, 2024\n\n" + CLEAN,
    "padded title": "Convergence,\n,\n" + CLEAN,
    "title of two words": "Convergence study\n" + CLEAN.replace(",", " "),
    "metadata": "seed,7\n" + CLEAN,
    "rule": CLEAN.replace("error\n", "error\n-------\n"),
    "units": CLEAN.replace("error\n", "error\n[-],[m]\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "footnote": CLEAN + "\nMeasured on Tuesday\n",
    "unicode minus": CLEAN.replace("-", "−"),
    "fortran": CLEAN.replace("e-", "D-"),
    "fraction": CLEAN.replace("0.25", "1/4"),
    "percent": CLEAN.replace("0.25", "25 %"),
    "bars and a summary": CLEAN.replace(",", " | ") + "Overall order: 0.5\n",
    "upper case": CLEAN.upper(),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows": CLEAN.replace("\n", ",\n").replace("error,", "error"),
    "commented header": "# made by a script\n# " + CLEAN.replace(",", " "),
    "markdown": "| n | error |\n|--:|:--|\n| 16 | 0.25 |\n| 256 | 0.0625 |\n| 1024 | 0.03125 |\n",
    "pandas index": ",n,error\n0,16,0.25\n1,256,0.0625\n2,1024,0.03125\n",
    "r row labels": '"n" "error"\n"1" 16 0.25\n"2" 256 0.0625\n"3" 1024 0.03125\n',
    "printed data frame": "      n    error\n0    16  0.25000\n1   256  0.06250\n2  1024  0.03125\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_numbers(write, form):
    table = read_table(write(FORMS[form]))
    assert table.matrix().tolist() == VALUES
    assert table.matrix(["N", "error"]).tolist() == VALUES


def test_aligned_columns_with_gaps_and_long_names(write):
    text = (
        "cells  L2 error  order  H1 error\n   16    0.2500            0.50\n   64    0.0625   1.00    0.25\n"
    )
    table = read_table(write(text + "  256    0.0156   1.00    0.12\n"))
    assert table.names == ("cells", "L2 error", "order", "H1 error")
    assert table.matrix(["H1 error"]).ravel().tolist() == [0.5, 0.25, 0.12]


def test_a_wrapped_name_keeps_the_line_numbers(write):
    table = read_table(write(CLEAN.replace("error", '"mean\nerror"')))
    assert (table.names, table.lines) == (("n", "mean error"), (3, 4, 5))


def test_skipped_text_is_reported(write):
    notes = read_table(write("Title\n" + CLEAN.replace("256", "#256") + "The end\n")).notes
    assert [note.split()[1] for note in notes] == ["1", "4", "6"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("16,O.25\n256,0.06\n1024,0.03\n", "line 1, column 2: 'O.25'"),
        ("x16,0.25\n256,0.06\n1024,0.03\n", "line 1, column 1: 'x16'"),
        (CLEAN.replace("16,0.25", "16x,0.25x"), "line 2, column 'n'"),
        (CLEAN.replace("16,0.25", "n/a,n/a"), "line 2, column 'n'"),
        (CLEAN.replace("16,0.25", "#N/A,0.25"), "line 2, column 'n'"),
        (CLEAN.replace("0.0625", ""), "line 3, column 'error': the empty cell"),
        (CLEAN.replace("0.0625", "nan"), "line 3, column 'error'.*not a finite"),
        (CLEAN.replace("0.0625", "0,0625"), "line 3.*3 cells"),
        (CLEAN.replace("0.0625", "1_0"), "line 3"),
        (CLEAN + "2048\n", "line 5"),
        (CLEAN + "Total,0.34\n", "line 5.*'Total'"),
        (CLEAN + CLEAN, "line 5"),
        ("n;error\n1;1,500\n2;1,250\n", "line 2.*1500 or 1.5"),
        ("n,error\n16,0,25\n32,0,12\n64,0,06\n", "line 2.*3 cells"),
        ("x\n0,5\n1,5\n", "one number or two"),
        ("0,1\n0.5,0.7\n0.2,0.1\n", "column names or data"),
        ("", "no rows of numbers"),
        ("n,error\n", "no rows of numbers"),
        (bytes(range(256)), "not text"),
        (b"PK\x03\x04 cut short", "workbook"),
    ],
)
def test_no_row_is_dropped_or_guessed(write, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(write(text))


@pytest.mark.parametrize("columns", [1, 3, 300])
@pytest.mark.parametrize("form", ["bare", "named", "pandas", "spaces", "decimal commas"])
def test_numeric_tables_come_back_exactly(write, columns, form):
    values = np.random.default_rng(0).standard_normal((70, columns))
    rows = [list(map(repr, row)) for row in values.tolist()]
    if form == "named":
        rows.insert(0, [f"x{j}" for j in range(columns)])
    if form == "pandas":
        rows = [["", *map(str, range(columns))]] + [[str(i), *row] for i, row in enumerate(rows)]
    if form == "decimal commas":
        rows = [[cell.replace(".", ",") for cell in row] + [""] for row in rows]
    delimiter = {"spaces": " ", "decimal commas": ";"}.get(form, ",")
    assert np.array_equal(read_matrix(write("\n".join(map(delimiter.join, rows)))), values)


def test_numbered_columns_are_a_header_only_above_fractions(write):
    assert len(read_matrix(write("0,1,2\n0.5,0.1,0.2\n0.3,0.2,0.1\n"))) == 2
    assert len(read_matrix(write("0,1,2\n5,1,2\n3,2,1\n"))) == 3


def test_columns_by_name_or_position(write):
    table = read_table(write("a,A,b,b\n1,2,3,4\n"))
    assert table.matrix(["A", "a", 4, "3"]).tolist() == [[2, 1, 4, 3]]
    for column, message in [("b", "2 columns called"), ("c", r"choose from 'a' \(1\)"), (0, "no column")]:
        with pytest.raises(InputError, match=message):
            table.matrix([column])


def test_workbooks(tmp_path):
    rows = [["Results"], [], [None, "n", "error"], *([None, *row] for row in VALUES)]
    table = read_table(workbook(tmp_path / "one.xlsx", about=[["Notes"]], data=rows))
    assert (table.matrix().tolist(), table.lines) == (VALUES, (4, 5, 6))
    two = workbook(tmp_path / "two.xlsx", first=[[1, 2], [3, 4]], second=rows)
    assert read_table(two, sheet="Second").matrix().tolist() == VALUES
    with pytest.raises(InputError, match="first, second"):
        read_table(two)


def test_size_limits(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(1 << 33)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * (2 << 20))
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z1000000"] = 1, 2
    book.save(tmp_path / "sparse.xlsx")
    for name in ("huge.csv", "packed.xlsx", "sparse.xlsx"):
        with pytest.raises(InputError, match="limit"):
            read_table(tmp_path / name, max_bytes=1 << 20)


def test_a_row_of_units_with_a_gap_never_hides_the_first_column(tmp_path):
    path, rows = tmp_path / "units.csv", "1990,1.5,10.25\n1995,2.5,12.5\n"
    path.write_text(f"year,size,price\n,-,$\n{rows}")
    assert read_matrix(path).tolist() == [[1990, 1.5, 10.25], [1995, 2.5, 12.5]]
    path.write_text(f"year,size,price\n,m,EUR\n{rows}")
    with pytest.raises(InputError, match="line 2"):
        read_matrix(path)

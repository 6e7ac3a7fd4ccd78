import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rates import fit_rate
from rates.cli import run
from rates.files.records import write_record
from rates.plots.style import figure

SHARED = Path(__file__).parents[3] / "shared" / "data" / "tables"
N = 2 ** np.arange(4, 11)
ERRORS = N**-0.5 * np.random.default_rng(0).lognormal(0, 0.1, (6, len(N)))


@pytest.fixture
def table(tmp_path):
    def table(header, rows):
        with (path := tmp_path / "errors.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([header, *rows] if header else rows)
        return path

    return table


@pytest.fixture
def fit(capsys):
    def fit(*arguments, status=0):
        assert run(["fit", *map(str, arguments), "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status == 2 else json.loads(printed.out)

    return fit


@pytest.mark.skipif(not SHARED.exists(), reason="the published tables are not in this checkout")
@pytest.mark.parametrize(
    ("name", "options", "slope"),
    [
        ("nelsen_burgers_n1000.csv", [], -0.5),
        ("moose_spatial_second.csv", [], 3),
        ("dealii_step10_area_q4.txt", ["--x", "cells", "--y", "error"], -4),
    ],
)
def test_published_tables(fit, name, options, slope):
    assert fit(SHARED / name, *options)["slope"] == pytest.approx(slope, abs=0.1)


@pytest.mark.parametrize(
    ("header", "columns", "slope"),
    [
        (None, [N, 1 / N], -1),
        (["", "error"], [N, 1 / N], -1),
        (["alpha", "beta"], [N, 1 / N], -1),
        (["Error", "Anzahl"], [1 / N, N], -1),
        (["time (s)", "RMSE", "Width"], [N / 7, 1 / N, N], -1),
        (["level", "h", "L2 error", "L2 order"], [range(7), 1 / N, N**-2.0, [""] + [2] * 6], 2),
        (["n", "mean error", "std error"], [N, 1 / N, N**-2.0], -1),
        (["m", "n", "error"], [N, 0 * N + 9, 1 / N], -1),
        (["n", "error", "remark"], [N, 1 / N, ["", "slow", "", "", "", "", ""]], -1),
    ],
)
def test_columns_are_chosen(fit, table, header, columns, slope):
    result = fit(table(header, zip(*columns, strict=True)))
    assert (result["slope"], len(result["used"])) == (pytest.approx(slope), 7)


def test_doubtful_columns_are_asked_for(fit, table):
    path = table(["h", "dofs", "L2", "H1"], zip(1 / N, N**2, N**-2.0, 1 / N, strict=True))
    assert "'h' (1), 'dofs' (2); choose with --x" in fit(path, status=2)
    assert "'L2' (3), 'H1' (4); choose with --y" in fit(path, "--x", "H", status=2)
    series = fit("--x", 2, "--y", "l2", "--y", 4, path)["series"]
    assert {each["name"]: each["slope"] for each in series} == pytest.approx({"L2": -1, "H1": -0.5})


def test_replicates_in_rows_or_columns(fit, table):
    long = [(seed, n, error) for seed, row in enumerate(ERRORS) for n, error in zip(N, row, strict=True)]
    expected = fit_rate(N, ERRORS)
    for header, rows in [
        (["seed", "n", "error"], sorted(long, key=lambda row: row[2])),
        (["n", "error"], [row[1:] for row in long]),
        (["n", *(f"run {i}" for i in range(6))], np.c_[N, ERRORS.T]),
    ]:
        result = fit(table(header, rows))
        assert (result["low"], result["high"]) == pytest.approx((expected.low, expected.high))


def test_series_are_never_averaged_together(fit, table):
    rows = [(order, n, float(n) ** -order) for order in (1, 2) for n in N]
    words = [(f"rule {order}", *rest) for order, *rest in rows]
    for header, body, options in [("degree", rows, []), ("what", words, []), ("nu", rows, ["--group", "nu"])]:
        series = fit(table([header, "n", "error"], body), *options)["series"]
        assert [each["slope"] for each in series] == pytest.approx([-1, -2])
    path = table(["nu", "n", "error"], rows)
    assert "--group" in fit(path, "--y", "error", status=2)
    assert fit(path, "--replicate", "nu")["replicates"] == 2


def test_series_with_different_sizes_are_not_joined(fit, table):
    rows = [(order, n + order, float(n) ** -order) for order in (1, 2) for n in N]
    assert "'order' could tell series apart" in fit(table(["order", "dofs", "error"], rows), status=2)


def test_one_error_is_not_fitted_against_another(fit, table):
    assert "--x" in fit(table(["L2", "H1"], zip(N**-2.0, 1 / N, strict=True)), status=2)


def test_messages_name_lines(fit, table):
    message = fit(table(["n", "error"], [(1, 0.1), (2, 0.05), (4, 0), (8, "nan")]), status=2)
    assert "NaN or infinite in line 5 (size 8) and exactly zero in line 4" in message


def test_a_size_with_a_thousands_point_is_not_read_as_a_fraction(fit, table):
    path = table(["n", "error"], [(256, 0.4), (512, 0.2), ("1.024", 0.1)])
    assert "line 4: the size '1.024' could be 1.024 or 1024" in fit(path, status=2)


def test_expect_sets_the_exit_status(fit, table):
    path = table(["n", "error"], zip(N, N**-0.75, strict=True))
    assert fit(path, "--expect", -0.7)["holds"]
    assert not fit(path, "--expect", -0.5, status=1)["holds"]
    fit(path, "--expect", -0.7, "--tolerance", 0.01, status=1)
    fit(path, "--expect", -0.5, "--at-least")
    fit(path, "--at-least", status=2)


def test_a_saved_sweep(fit, tmp_path):
    errors = np.stack([ERRORS, 2 * ERRORS], axis=2)
    content = {"widths": N, "p": [2, np.inf], "errors": errors, "floor": [0.0, 0.03]}
    write_record(tmp_path / "sweep.json", "rates-sweep", content)
    first, second = fit(tmp_path)["series"]
    assert (first["name"], first["low"]) == ("p = 2", pytest.approx(fit_rate(N, ERRORS).low))
    assert (second["name"], second["used"][-1]) == ("p = inf", 256)
    write_record(tmp_path / "sweep.json", "rates-sweep", content | {"errors": [1]})
    assert "damaged" in fit(tmp_path / "sweep.json", status=2)


def test_names_stay_text_in_every_output(fit, table, tmp_path):
    path = table(["=1+n", r"$\bad_{x$ | 5% <b>"], zip(N, np.maximum(1 / N, 1 / 256), strict=True))
    exports = [f"--export={tmp_path}/out.{suffix}" for suffix in ("csv", "md", "tex")]
    fit(path, *exports, "--figure", tmp_path / "out.svg", "--expect", -1)
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert (rows[0][1], rows[-1][1:5]) == ("'=1+n", ["1024", "0.00390625", "0.0", "floor"])
    assert r"\$\\bad\_{x\$ \| 5% \<b\>" in (tmp_path / "out.md").read_text()
    assert r"\$\textbackslash{}bad\_\{x\$ \textbar{} 5\% \textless{}b" in (tmp_path / "out.tex").read_text()
    assert "left out: floor" in (tmp_path / "out.svg").read_text()


def test_a_refused_output_writes_nothing(fit, table, tmp_path):
    path = table(["n", "error"], zip(N, 1 / N, strict=True))
    before = path.read_bytes()
    assert "also an input" in fit(path, "--export", path, status=2)
    assert "format" in fit(path, "--export", tmp_path / "a.md", "--figure", tmp_path / "a.gif", status=2)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_it_prints_the_orders_without_heavy_imports(table):
    path = table(["n", "error"], zip(N, 1 / N, strict=True))
    code = (
        "import sys, rates.cli, rates.testing; rates.cli.run(['fit', sys.argv[1]]);"
        "sys.exit(bool({'jax', 'matplotlib', 'scipy.stats'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True)
    assert "32  3.1250e-02   -1.000" in done.stdout


def test_logarithmic_ticks_are_plain_text(tmp_path):
    with figure(tmp_path / "ticks.svg") as canvas:
        axes = canvas.subplots()
        axes.set(yscale="log", ylim=(1.5e-12, 4.5e-12), xlim=(0.4, 5))
        axes.set_xscale("log", base=2)
    assert {"2⁻¹", "2⁰", "2²"} <= {label.get_text() for label in axes.get_xticklabels()}
    assert "3×10⁻¹²" in {label.get_text() for label in axes.get_yticklabels(minor=True)}


def test_growth_and_a_table_on_its_side_are_pointed_out(cli, table):
    growing = table(["n", "error"], [[10, 0.1], [20, 0.4], [40, 1.6]])
    assert "The error grows with n" in cli("fit", growing, "--expect", 2).out
    sideways = table(None, [["n", 10, 20, 40, 80], ["error", 0.1, 0.05, 0.025, 0.0125]])
    assert "along a row; transpose it" in cli("fit", sideways).err

"""`rates train` and `rates predict`."""

from pathlib import Path

import numpy as np
import pytest

import rates


@pytest.fixture
def curve(cli):
    """A curve in awkward units, saved as arrays and as a table with a constant column."""
    x = np.linspace(1990, 2020, 61)
    y = 500 + 30 * np.abs(x - 2001)
    np.savez("data.npz", x=x, y=y)
    np.savetxt(
        "data.csv", np.column_stack([x, 0 * x + 3, y]), "%g", ",", header="year,site,price", comments=""
    )
    return x, y


@pytest.mark.parametrize(("model", "norm"), [("model.npz", "strong"), ("model.safetensors", "weak-star")])
def test_train_predict_and_sweep(cli, curve, model, norm):
    done = cli("train", "data.npz", "--out", model, "--norm", norm, "--json", "--figure", "fit.svg")
    assert done.status == 0 and done.json()["certified"] and done.json()["trials"]
    assert "<svg" in Path("fit.svg").read_text("utf-8")
    assert cli("predict", model, "data.npz", "--out", "y.npy").status == 0
    np.testing.assert_allclose(np.load("y.npy")[:, 0], curve[1], rtol=1e-3)
    swept = cli("sweep", "--target", model, "--widths", 8, 16, 32, "--replicates", 4, "--points", 8, "--json")
    assert swept.status == 0 and np.isfinite(swept.json()["errors"]).all()


def test_the_command_standardises_with_a_bias(cli, curve):
    done = cli("train", "data.csv", "--out", "model.npz", "--penalty", 1e-3, "--json")
    assert done.json()["objective"] == pytest.approx(
        rates.train(*curve, 1e-3, bias=True, standardise=True).objective
    )
    assert "Predicting 'price' (3) from 'year' (1), 'site' (2)" in done.err


@pytest.mark.parametrize(
    "table",
    [
        "site,year\n3,2010\n3,1995\n",
        "2010,3\n1995,3\n",
        "2010,3,0\n1995,3,0\n",
        "id,Year,site\na,2010,3\nb,1995,3\n",
    ],
)
def test_predict_finds_the_columns_of_training(cli, curve, table):
    cli("train", "data.csv", "--out", "model.npz", "--penalty", 1e-6)
    Path("new.csv").write_text(table)
    assert cli("predict", "model.npz", "new.csv", "--out", "y.csv").status == 0
    np.testing.assert_allclose(np.loadtxt("y.csv"), [770, 680], rtol=1e-3)


def test_columns_can_be_chosen(cli, curve):
    done = cli(
        "train",
        "data.csv",
        "--out",
        "m.npz",
        "--x",
        "year",
        "--y",
        "price",
        "--y",
        2,
        "--penalty",
        0.1,
        "--json",
    )
    assert (done.json()["inputs"], done.json()["outputs"]) == (1, 2)


def test_stopping_short_is_printed(cli, curve):
    done = cli("train", "data.npz", "--out", "model.npz", "--penalty", 1e-5, "--rounds", 1, "--json")
    assert not done.json()["converged"] and "stopped short" in done.err


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_fit_in_two_dimensions_is_drawn(wavy, loss, tmp_path):
    rates.train(*wavy(labels=True), 1e-2, loss=loss).plot(tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train data.npz --out data.npz", "also an input"),
        ("train data.npz --out data.csv/model.npz", "cannot write"),
        ("train data.npz --out . ", "cannot write"),
        ("train data.npz --out new.npz --figure fit.jpg", ".svg"),
        ("train data.npz --out new.npz --penalty -1", "positive"),
        ("train data.npz --out new.npz --penalty 0", "positive"),
        ("train data.npz --out new.npz --loss hinge", "labels"),
        ("train data.npz --out new.npz --y 1", "not a table"),
        ("train data.csv --out new.npz --y cost", "no column 'cost'"),
        ("train data.csv --out new.npz --y year --x year", "different columns"),
        ("train hole.csv --out new.npz", "line 3"),
        ("train model.npz --out new.npz", "named x and y"),
        ("train absent.npz --out new.npz", "cannot read"),
        ("predict model.npz data.csv --out model.npz", "also an input"),
        ("predict model.npz data.csv --out y.txt", ".npy or .csv"),
        ("predict model.npz data.npz --out y.npy", "takes 2"),
        ("predict model.npz hole.csv --out y.npy", "no column 'year'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(cli, curve, arguments, message):
    cli("train", "data.csv", "--out", "model.npz", "--penalty", 0.1)
    Path("hole.csv").write_text("a,b\n1,2\n2,nan\n3,4\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*arguments.split())
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_column_of_remarks_is_left_out_but_never_taken_for_the_answer(cli):
    rows = [(t, abs(t)) for t in np.linspace(-1, 1, 9)]
    Path("plain.csv").write_text("t,height\n" + "".join(f"{t},{y}\n" for t, y in rows))
    Path("noted.csv").write_text(
        "t,height,remark\n" + "".join(f"{t},{y},{'ok' * bool(t)}\n" for t, y in rows)
    )
    options = "--out", "model.npz", "--penalty", 0.01, "--json"
    unsure = cli("train", "noted.csv", *options)
    assert (unsure.status, "'remark' (3), holds text" in unsure.err) == (2, True)
    noted = cli("train", "noted.csv", "--y", "height", *options)
    assert "Left out, as text and not numbers: column 'remark' (3)" in noted.err
    assert noted.json() == cli("train", "plain.csv", *options).json()
    sweep = "sweep", "--dim", 2, "--widths", 4, "--replicates", 2, "--json", "--inputs"
    assert cli(*sweep, "noted.csv").json()["errors"] == cli(*sweep, "plain.csv").json()["errors"]
    Path("units.csv").write_text("t,mass,height\n" + "".join(f"{t},{y} kg,{y}\n" for t, y in rows))
    assert "'1.0 kg' is not a number" in cli("train", "units.csv", *options).err

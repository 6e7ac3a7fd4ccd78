import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import rates
from tests import plain

SMALL = ["--points", 8, "--widths", 8, 16, 32, "--replicates", 4]


@pytest.fixture
def files(tmp_path):
    w_in, w_out = plain.normal(8, 4).astype(ml_dtypes.bfloat16), plain.normal(4, 8).astype(ml_dtypes.bfloat16)
    tensors = {f"block.{i}.ff.{name}.weight": w for i in (0, 1) for name, w in (("wi", w_in), ("wo", w_out))}
    save_file(tensors, tmp_path / "model.safetensors")
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:-9])
    for name, weights in {
        "atoms": [1, -2, 3],
        "zero": [0, 0, 0],
        "nan": [1, np.nan, 1],
        "short": [1, 2],
    }.items():
        np.savez(tmp_path / name, operators=plain.normal(3, 2, 4), weights=weights)
    x = plain.normal(8, 4)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "xnan.npy", np.where(x == x[3, 1], np.nan, x))
    np.savetxt(tmp_path / "x.csv", x, delimiter=",", header="a,b,c,d", comments="")
    return w_in, w_out, x


def test_a_sweep_prints_a_table_and_saves_numbers_and_a_figure(cli, tmp_path):
    ran = cli("sweep", "--dim", 4, "--outputs", 2, *SMALL, "--p", 2, 16, "inf")
    assert ran.status == 0
    (folder,) = (tmp_path / "results").iterdir()
    saved = rates.load_sweep(folder)
    assert f"{saved.fit(2).slope:.4f}  {saved.fit(2).low:.4f} to {saved.fit(2).high:.4f}" in ran.out
    assert f"{saved.constants[-1, 1]:.4g}*" in ran.out
    assert f"{saved.mean_square.z:+.2f} standard errors" in ran.out
    assert "<svg" in (folder / "sweep.svg").read_text()
    assert saved.settings["dtype"] == "float32"
    assert saved.environment.keys() >= {"jax", "banach-rates", "device"}
    assert "<table>" in saved._repr_html_()
    assert cli("fit", folder, "--json").status == 0


@pytest.mark.parametrize("inputs", ["x.npy", "x.csv"])
def test_json_for_a_checkpoint_has_the_librarys_numbers(cli, files, inputs):
    w_in, w_out, x = files
    ran = cli(
        "sweep",
        "--target",
        "model.safetensors",
        "--layer",
        "block.1",
        "--inputs",
        inputs,
        "--norm",
        "strong",
        *SMALL,
        "--json",
    )
    expected = rates.sweep(
        rates.targets.Layer(w_in, w_out), x, widths=[8, 16, 32], replicates=4, norm="strong"
    )
    assert (ran.json()["widths"], ran.json()["p"]) == ([8, 16, 32], [1, 2, 4, 8])
    np.testing.assert_allclose(ran.json()["errors"], expected.errors, rtol=1e-6)
    np.testing.assert_allclose(ran.json()["constants"], expected.constants, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--inputs x.npy", "4 columns but the network takes 64"),
        ("--target short.npz", "3 operators but 2 weights"),
        ("--target nan.npz", "NaN"),
        ("--target atoms.npz --inputs xnan.npy", "[3, 1]"),
        ("--target zero.npz", "zero mass"),
        ("--p 0.5", "p ≥ 1"),
        ("--p nan", "p ≥ 1"),
        ("--inputs student-t:3 --p 2 3", "no moment of order 3"),
        ("--target spere", "sphere, two-subspaces"),
        ("--inputs gauss", "gaussian, decaying"),
        ("--sampler best", "hahn-jordan, proportional, iid"),
        ("--norm weak", "weak-star, strong"),
        ("--dtype float16", "float32, float64"),
        ("--target absent.npz", "cannot read absent.npz"),
        ("--inputs absent.npy", "cannot read absent.npy"),
        ("--target cut.safetensors", "cut.safetensors is truncated"),
        ("--target model.safetensors --layer decoder", "block.0.ff, block.1.ff"),
        ("--target model.safetensors", "several blocks"),
        ("--target atoms.npz --dim 3", "leave out --dim"),
        ("--target extremal --dim 3", "takes no dim"),
        ("--widths 0 4", "at least 1"),
        ("--widths 4 4", "twice"),
        ("--widths 1 2 --points 8", "the sampler iid"),
        ("--widths many", "--widths"),
        ("--widths 100000000 --points 8", "2^22"),
        ("--replicates 0", "at least 1"),
        ("--replicates 1000000000", "limit of 1,000,000"),
        ("--points 100000000000", "GB"),
        ("--dim 100000000000", "GB"),
        ("--sampler qmc --widths 8 100000000000", "GB"),
        ("--dim 10000000 --outputs 10000000 --points 1 --norm strong", "GB"),
        ("--seed -1", "at least 0"),
        ("--out x.npy/folder --points 8", "cannot write"),
        ("--processes 2", "HOST:PORT"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, files, tmp_path, arguments, cause):
    before = set(tmp_path.rglob("*"))
    ran = cli("sweep", *arguments.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert cause in ran.err
    assert set(tmp_path.rglob("*")) == before


def test_a_trained_model_finds_its_columns_by_name(cli, tmp_path):
    table = plain.normal(8, 3)
    for name, order in {"data.csv": [0, 1, 2], "shuffled.csv": [2, 1, 0]}.items():
        header = ",".join("aby"[k] for k in order)
        np.savetxt(tmp_path / name, table[:, order], delimiter=",", header=header, comments="")
    assert cli("train", "data.csv", "--penalty", 0.05, "--no-bias", "--out", "model.npz").status == 0
    ran = cli("sweep", "--target", "model.npz", "--inputs", "shuffled.csv", *SMALL, "--json")
    expected = rates.sweep(rates.load("model.npz"), table[:, :2], widths=[8, 16, 32], replicates=4)
    assert not expected.exact
    np.testing.assert_allclose(ran.json()["errors"], expected.errors, rtol=1e-6)


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_help_starts_neither_jax_nor_numpy():
    program = """
import sys, rates.cli
rates.cli.run(["sweep", "--help"])
print({"jax", "numpy"} & set(sys.modules))
"""
    assert python(program).endswith("set()\n")


def test_the_library_changes_no_global_setting_and_needs_no_torch():
    program = """
import sys, jax, matplotlib
sys.modules["torch"] = None
import equinox, optax
before = dict(jax.config.values), dict(matplotlib.rcParams)
import rates
[getattr(rates, name) for name in rates.__all__]
rates.sweep(rates.targets.Extremal(), widths=[4], replicates=1, dtype="float64")
print(before == (dict(jax.config.values), dict(matplotlib.rcParams)), jax.numpy.ones(1).dtype)
"""
    assert python(program) == "True float32\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_memory_does_not_grow_with_width_or_replicates():
    program = """
import rates
for widths, replicates in ([16, 2048], 2), ([16, 16381], 256):
    rates.sweep(rates.targets.Sphere(2, 1), points=4096, widths=widths, replicates=replicates, progress=False)
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    small, large = (int(kilobytes) / 1e6 for kilobytes in python(program).split())
    # One replicate's activations alone would be 0.27 GB.
    assert large < min(small + 0.15, 1.5)

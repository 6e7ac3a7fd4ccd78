"""`rates compress` on files."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import rates

GENERATOR = np.random.default_rng(0)
X, SCORING = GENERATOR.normal(size=(2, 400, 8))
QUICK = "--method", "greedy"


def block(prefix, first, second, bias=True, transposed=False, dtype=np.float32, width=64):
    weights = {first: GENERATOR.normal(size=(width, 8)), second: GENERATOR.normal(size=(4, width))}
    tensors = {f"{prefix}{name}.weight": w.T if transposed else w for name, w in weights.items()}
    if bias:
        tensors |= {f"{prefix}{name}.bias": GENERATOR.normal(size=len(w)) for name, w in weights.items()}
    return {name: np.ascontiguousarray(tensor).astype(dtype) for name, tensor in tensors.items()}


def forward(tensors, prefix, first, second, transposed=False):
    """The block on SCORING, with ReLU, straight from the stored tensors."""
    values = SCORING
    for name in (first, second):
        weight = tensors[f"{prefix}{name}.weight"].astype(float)
        values = values @ (weight if transposed else weight.T)
        values = values + np.asarray(tensors.get(f"{prefix}{name}.bias", 0)).astype(float)
        values = np.maximum(values, 0) if name == first else values
    return values


@pytest.fixture
def run(cli):
    np.save("x.npy", X)
    np.save("scoring.npy", SCORING)

    def call(tensors, *options, out="out.safetensors", inputs="x.npy"):
        save_file(tensors, "in.safetensors", {"format": "pt", "note": "é"})
        before = Path("in.safetensors").read_bytes()
        done = cli(
            "compress", "in.safetensors", "--out", out, *(["--inputs", inputs] * bool(inputs)), *options
        )
        assert Path("in.safetensors").read_bytes() == before
        return done

    return call


@pytest.mark.parametrize(
    ("names", "options", "flags"),
    [
        (("wi", "wo"), {"bias": False}, QUICK),
        (("fc1", "fc2"), {"dtype": ml_dtypes.bfloat16}, ()),
        (("c_fc", "c_proj"), {"transposed": True, "dtype": np.float16}, (*QUICK, "--activation", "relu")),
        (("c_fc", "c_proj"), {}, (*QUICK, "--activation", "relu")),
        (
            ("a", "b"),
            {"transposed": True},
            (*QUICK, "--w-in", "m.a.weight", "--w-out", "m.b.weight", "--transposed"),
        ),
    ],
)
def test_the_file_has_the_reported_error_and_keeps_everything_else(run, names, options, flags):
    others = {
        "steps": np.array(7),
        "mask": np.eye(3, dtype=bool),
        "embedding": np.ones(3, ml_dtypes.bfloat16),
    }
    tensors = block("m.", *names, **options) | others
    done = run(tensors, "--width", 16, "--held-out", "scoring.npy", "--json", *flags)
    assert done.status == 0, done.err
    written = load_file("out.safetensors")
    assert {name: t.dtype for name, t in written.items()} == {name: t.dtype for name, t in tensors.items()}
    assert all(np.array_equal(written[name], tensor) for name, tensor in others.items())
    assert safe_open("out.safetensors", "numpy").metadata() == {"format": "pt", "note": "é"}
    assert written[f"m.{names[0]}.weight"].size == 16 * 8
    found, wanted = (forward(t, "m.", *names, options.get("transposed")) for t in (written, tensors))
    assert done.json()["error"] == pytest.approx(
        np.linalg.norm(found - wanted) / np.linalg.norm(wanted), 1e-9
    )
    assert done.json()["error"] < 0.6
    assert "<svg" in Path("out.safetensors.svg").read_text()


def test_several_blocks_each_use_their_own_inputs(run):
    tensors = block("enc.1.", "wi", "wo") | block("enc.2.", "wi", "wo") | block("enc10.", "fc1", "fc2")
    # On a line through 0 a block is far easier to imitate.
    np.savez("each.npz", **{"enc.1": X, "enc.2": X[:, :1] * np.ones(8), "enc10": X})
    done = run(
        tensors, "--layer", "enc", "--tolerance", 0.05, "--json", *QUICK, out="out.npz", inputs="each.npz"
    )
    reports = done.json()["layers"]
    assert list(reports) == ["enc.1", "enc.2"]
    assert reports["enc.2"]["width"] < reports["enc.1"]["width"] / 2
    widths = [rates.load("out.npz", name).width for name in ("enc.1", "enc.2", "enc10")]
    assert widths == [reports["enc.1"]["width"], reports["enc.2"]["width"], 64]
    assert "One set of inputs" in run(tensors, "--layer", "all", "--width", 16, *QUICK).out
    assert rates.load("out.safetensors", "enc10").width == 16


def test_without_inputs_it_says_what_it_assumed(run):
    done = run(block("", "fc1", "fc2", dtype=ml_dtypes.bfloat16, width=8), "--width", 4, *QUICK, inputs=None)
    assert "standard Gaussian" in done.out
    assert "assumed to be relu" in done.out


def test_a_saved_network_keeps_its_activation(cli):
    layer = rates.targets.Layer(X[:64], SCORING[:64, :4].T, activation="gelu")
    rates.save(layer, "in.npz")
    np.savetxt("x.csv", X, delimiter=",")
    done = cli("compress", "in.npz", "--width", 16, "--inputs", "x.csv", "--out", "out.npz", *QUICK)
    assert done.status == 0
    np.testing.assert_allclose(
        rates.load("out.npz")(X), rates.compress(layer, X, width=16, method="greedy")(X)
    )


PLAIN = block("m.", "fc1", "fc2")
TWO = PLAIN | block("n.", "fc1", "fc2", width=8)
GATED = block("m.", "wi_1", "wo") | {"m.wi_0.weight": PLAIN["m.fc1.weight"]}
LLAMA = block("m.", "up_proj", "down_proj") | {"m.gate_proj.weight": PLAIN["m.fc1.weight"]}


@pytest.mark.parametrize(
    ("tensors", "options", "files", "message"),
    [
        (GATED, ("--activation", "gelu"), {}, "m.wi_0.weight gates"),
        (
            LLAMA,
            ("--w-in", "m.up_proj.weight", "--w-out", "m.down_proj.weight"),
            {},
            "m.gate_proj.weight gates",
        ),
        (block("", "0", "2") | {"1.weight": np.ones(64)}, (), {}, "1.weight acts inside"),
        (block("m.", "c_fc", "c_proj", transposed=True), (), {}, "state the activation"),
        (block("m.", "fc1", "fc2", dtype=np.int8), (), {}, "quantised"),
        (TWO, (), {}, "several blocks"),
        (TWO, ("--layer", "all"), {}, "n: width 16 is above"),
        (TWO, ("--layer", "k"), {}, "choose a layer from m, n"),
        (TWO, ("--layer", "m"), {"inputs": "for-n.npz"}, "is for m"),
        (PLAIN, ("--w-in", "m.fc1", "--w-out", "m.fc2.weight"), {}, "nearest are"),
        (PLAIN, ("--w-in", "m.fc1.weight"), {}, "name both weights"),
        (PLAIN, ("--plot", "errors.gif"), {}, "format of errors.gif"),
        (PLAIN, (), {"inputs": "missing.npy"}, "cannot read"),
        (PLAIN, (), {"out": "in.safetensors"}, "also an input"),
        (PLAIN, (), {"out": "for-n.npz", "inputs": "for-n.npz"}, "also an input"),
        (PLAIN, (), {"out": "x.npy/out.safetensors"}, "cannot write"),
        (PLAIN, (), {"out": "out.pt"}, "format of out.pt"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, tensors, options, files, message):
    np.savez("for-n.npz", n=X)
    Path("out.safetensors").write_text("earlier work")
    done = run(tensors, "--width", 16, *options, **files)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert Path("out.safetensors").read_text() == "earlier work"
    assert len(list(Path().iterdir())) == 5


def test_a_config_that_names_another_activation_stops_relu_from_being_assumed(run):
    Path("config.json").write_text(json.dumps({"activation_function": "gelu"}))
    assert "says gelu" in run(PLAIN, "--width", 16).err
    assert run(PLAIN, "--width", 16, "--activation", "gelu", *QUICK).status == 0


def test_a_bias_that_was_not_named_is_not_left_at_the_old_width(cli):
    np.savez("k.npz", W1=X[:64], b1=X[:64, 0], W2=X[:64, :4].T)
    np.save("x.npy", X)
    command = "compress", "k.npz", "--w-in", "W1", "--w-out", "W2", "--inputs", "x.npy", *QUICK, "--width", 8
    refused = cli(*command, "--out", "small.npz")
    assert (refused.status, "b1 may be" in refused.err, Path("small.npz").exists()) == (2, True, False)
    for bias, size in {"b1": 8, "none": 64}.items():
        assert cli(*command, "--b-in", bias, "--out", "small.npz").status == 0
        assert np.load("small.npz")["b1"].shape == (size,)

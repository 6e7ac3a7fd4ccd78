import os
import pickle
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import rates
from rates.files.arrays import read_inputs, write_tensors
from rates.files.atomic import replacing
from rates.targets import Atoms, Layer
from tests import plain


@given(
    suffix=st.sampled_from([".npz", ".safetensors", ".model", ""]),
    dense=st.booleans(),
    bias=st.booleans(),
    leak=st.sampled_from([0, 1 / 3]),
    codomain=st.sampled_from([2, np.inf, rates.spaces.Lip(3)]),
    seed=st.integers(0, 99),
)
def test_networks_reload_bit_for_bit(suffix, dense, bias, leak, codomain, seed):
    options = {"activation": rates.activations.leaky_relu(leak), "codomain": codomain}
    offset = plain.normal(3, seed=seed) if bias else None
    if dense:
        network = Atoms(
            plain.normal(5, 3, 4, seed=seed), plain.normal(5), bias=bias, offset=offset, **options
        )
    else:
        network = Layer(
            plain.normal(5, 4),
            plain.normal(3, 5, seed=seed),
            plain.normal(5) if bias else None,
            offset,
            **options,
        )
    with tempfile.TemporaryDirectory() as folder:
        rates.save(network, path := Path(folder, f"network{suffix}"))
        assert os.listdir(folder) == [path.name]  # noqa: PTH208
        assert rates.load(path) == network


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_low_precision_checkpoints_load_exactly(tmp_path, dtype, suffix):
    w_in, w_out = plain.normal(8, 4).astype(dtype), plain.normal(4, 8).astype(dtype)
    tensors, path = {"ff.wi.weight": w_in, "ff.wo.weight": w_out}, tmp_path / f"model{suffix}"
    np.savez(path, **tensors) if suffix == ".npz" else save_file(tensors, path)
    layer = rates.load(path, "ff")
    np.testing.assert_array_equal(layer.w_in, w_in.astype(float))
    np.testing.assert_array_equal(layer.w_out, w_out.astype(float))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["raw.npz", "raw.npy", "array.npy", "member.npz"])
def test_nothing_is_unpickled(tmp_path, name):
    trap, path = Trap(tmp_path / "sprung"), tmp_path / name
    if name.startswith("raw"):
        path.write_bytes(pickle.dumps(trap))
    elif name == "array.npy":
        np.save(path, np.array([trap]))
    else:
        np.savez(path, operators=np.array([trap]), weights=np.ones(1), x=np.array([trap]))
    for read in (rates.load, read_inputs):
        with pytest.raises(rates.InputError):
            read(path)
    assert not trap.path.exists()


@pytest.mark.parametrize("suffix", [".npz", ".safetensors", ".npy"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.99])
def test_truncated_files_are_named(tmp_path, suffix, kept):
    path, x = tmp_path / f"x{suffix}", plain.normal(50, 4)
    np.save(path, x) if suffix == ".npy" else write_tensors(path, {"x": x}, {})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(rates.InputError, match=f"x{suffix} is truncated"):
        read_inputs(path)


def test_a_float8_tensor_is_refused_by_name(tmp_path):
    save_file({"x": np.ones((2, 2), ml_dtypes.float8_e4m3fn)}, tmp_path / "x.safetensors")
    with pytest.raises(rates.InputError, match="float8"):
        read_inputs(tmp_path / "x.safetensors")


def test_a_later_format_version_is_refused(tmp_path):
    header = {"rates": '{"format": "rates-network", "version": 99}'}
    write_tensors(tmp_path / "new.npz", {"operators": np.ones((1, 1, 1)), "weights": np.ones(1)}, header)
    with pytest.raises(rates.InputError, match="version 99"):
        rates.load(tmp_path / "new.npz")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    path = tmp_path / "model.npz"
    path.touch(mode=0o600)
    rates.save(Layer(np.eye(2), np.eye(2)), path)
    assert (path.stat().st_mode & 0o777, rates.load(path).width) == (0o600, 2)

"""Files that each released format version wrote still open, whole. They are never regenerated."""

import json
from pathlib import Path

import numpy as np

import rates
from rates.files.records import plain

STORED = Path(__file__).with_name("stored")


def test_networks_of_version_1():
    x = [[1.0, -2.0]]
    np.testing.assert_allclose(rates.load(STORED / "atoms-v1.npz")(x), 0.25 * -5 - 2 + 0.5)
    np.testing.assert_allclose(rates.load(STORED / "layer-v1.safetensors")([[-1.0, 2.0]]), 3 * 3.5 + 4 + 1)


def test_a_kernel_model_of_version_1_still_interpolates_its_data():
    model = rates.rkbs.load(STORED / "rkbs-v1.npz")
    np.testing.assert_allclose(model(np.linspace(-1, 1, 5)[:, None]), [1, 0, 0.5, -0.5, 1], atol=1e-5)


def test_a_sweep_of_version_1_keeps_every_field():
    written = json.loads((STORED / "sweep-v1.json").read_bytes())
    read = plain(rates.load_sweep(STORED / "sweep-v1.json").to_dict())
    np.testing.assert_allclose(read.pop("constants"), written.pop("constants"))
    assert read == {name: written[name] for name in written.keys() - {"format", "version", "checksum"}}

"""`rates.compress` on layers in memory."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import erf

import rates
from rates.targets import Layer, Sphere


def random_layer(width=64, dim=8, outputs=4, bias=True, seed=0, **options):
    generator = np.random.default_rng(seed)
    w_in = generator.normal(size=(width, dim)) / np.sqrt(dim)
    w_out = generator.normal(size=(outputs, width)) * generator.lognormal(0, 0.5, width)
    biases = (generator.normal(size=width) / 2, generator.normal(size=outputs)) if bias else ()
    return Layer(w_in, w_out, *biases, **options)


def rows(count, dim=8, seed=1):
    return np.random.default_rng(seed).normal(size=(count, dim)) / np.arange(1, dim + 1) ** 0.3


def hidden(layer, x):
    t = x @ layer.w_in.T + (0 if layer.b_in is None else layer.b_in)
    return t * (1 + erf(t / np.sqrt(2))) / 2 if layer.activation.name == "gelu" else np.maximum(t, 0)


def error(small, layer, x):
    found, wanted = (hidden(f, x) @ f.w_out.T + (0 if f.b_out is None else f.b_out) for f in (small, layer))
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def pruned(layer, x, width):
    kept = np.argsort(-np.linalg.norm(hidden(layer, x), axis=0) * np.linalg.norm(layer.w_out, axis=0))[:width]
    b_in = None if layer.b_in is None else layer.b_in[kept]
    return Layer(layer.w_in[kept], layer.w_out[:, kept], b_in, layer.b_out, activation=layer.activation)


X, FRESH = rows(2000), rows(4000, seed=2)


@pytest.mark.parametrize(("bias", "activation"), [(True, "relu"), (False, "relu"), (True, "gelu")])
def test_the_default_beats_greedy_which_beats_pruning_and_the_report_is_true(bias, activation):
    layer = random_layer(bias=bias, activation=activation)
    best, greedy = (rates.compress(layer, X, width=16, **more) for more in ({}, {"method": "greedy"}))
    assert (best.width, best.b_in is not None, best.b_out is not None) == (16, bias, bias)
    assert error(best, layer, FRESH) < 0.95 * error(greedy, layer, FRESH)
    assert error(greedy, layer, FRESH) < 0.95 * error(pruned(layer, X, 16), layer, FRESH)
    assert abs(best.report.error - error(best, layer, FRESH)) < 4.5 * best.report.stderr < best.report.error


def test_the_report_on_given_held_out_rows(tmp_path):
    layer = random_layer()
    small = rates.compress(layer, X, width=16, method="activation", held_out=FRESH)
    report = small.report
    assert report.error == pytest.approx(error(pruned(layer, X, 16), layer, FRESH))
    assert report.rows == pytest.approx({"fitting": 1750, "validation": 250, "held_out": 4000}, abs=8)
    mass = np.linalg.norm(layer.w_out, axis=0) @ np.linalg.norm(np.c_[layer.w_in, layer.b_in], axis=1)
    radius = np.sqrt(np.sum(FRESH**2) + len(FRESH))
    assert report.bound == pytest.approx(mass * radius / 4 / np.linalg.norm(layer(FRESH)))
    assert report.weight_norm == pytest.approx(small.weight_norm)
    assert "64 → 16" in repr(small)
    rates.save(small, tmp_path / "small.npz")
    np.testing.assert_array_equal(rates.load(tmp_path / "small.npz").w_out, small.w_out)


def test_held_out_rows_do_not_shape_the_layer():
    layer, changed = random_layer(), X.copy()
    changed[np.arange(2000) * 64 // 2000 % 8 == 7] *= -3
    one, other = (rates.compress(layer, x, width=16) for x in (X, changed))
    np.testing.assert_array_equal(one.w_out, other.w_out)
    assert one.report.error != other.report.error


def test_scaling_inputs_and_weights_changes_no_error():
    layer = random_layer()
    scaled = Layer(layer.w_in * 1e-6, layer.w_out * 1e5, layer.b_in, layer.b_out * 1e5)
    one, other = (rates.compress(f, x, width=16).report for f, x in ((layer, X), (scaled, X * 1e6)))
    assert other.error == pytest.approx(one.error, rel=0.05)


@pytest.mark.parametrize("method", ["greedy", "greedy+move", "magnitude"])
def test_a_tolerance_is_met_with_few_neurons_to_spare(method):
    layer = random_layer()
    small = rates.compress(layer, X, tolerance=0.2, method=method)
    assert small.report.error + 2 * small.report.stderr <= 0.2
    assert 0.1 < error(small, layer, FRESH) < 0.2 + 2.5 * small.report.stderr


def test_an_unreachable_tolerance_and_the_full_width_leave_the_layer_alone():
    layer = random_layer()
    for small in (rates.compress(layer, X, tolerance=1e-9), rates.compress(layer, X, width=64)):
        np.testing.assert_array_equal(small.w_out, layer.w_out)
        assert small.report.error == 0


@pytest.mark.parametrize("request_", [{"width": 16}, {"width": 30}, {"tolerance": 1e-6}])
def test_dead_constant_and_duplicate_neurons_cost_nothing(request_):
    base = random_layer(16)
    w_in = np.vstack([base.w_in, 2 * base.w_in, base.w_in, np.zeros((16, 8))])
    b_in = np.concatenate([base.b_in, 2 * base.b_in, np.full(16, -100), np.arange(16) / 7])
    layer = Layer(w_in, random_layer().w_out, b_in, base.b_out)
    small = rates.compress(layer, X, **request_)
    assert small.width == request_.get("width", 16)
    assert error(small, layer, FRESH) < 1e-8


def test_spare_places_keep_neurons_that_the_inputs_never_woke():
    layer = Layer([[1.0, 0], [2, 0], [3, 0], [-1, 0]], [[1.0, 1, 1, 5]])
    small = rates.compress(layer, np.abs(rows(64, 2)), width=2, method="greedy")
    np.testing.assert_allclose(small([[-1.0, 0], [1, 0]]), [[5], [6]])


def test_inputs_that_wake_no_neuron_give_finite_numbers():
    small = rates.compress(random_layer(bias=False), np.zeros((2000, 8)), width=16)
    assert (small.width, small.report.error) == (16, 0)


def test_without_inputs_it_says_what_it_assumed():
    layer = random_layer()
    report = (small := rates.compress(layer, width=16, method="greedy")).report
    assert "standard Gaussian" in repr(report)
    gaussian = np.random.default_rng(0).normal(size=(8000, 8))
    assert abs(report.error - error(small, layer, gaussian)) < 4.5 * report.stderr


def test_memory_does_not_grow_with_the_rows(tmp_path):
    layer, peaks = random_layer(), []
    for count in (32_768, 327_680):
        np.save(tmp_path / "x.npy", rows(count).astype(np.float16).reshape(-1, 128, 8))
        tracemalloc.start()
        rates.compress(layer, np.load(tmp_path / "x.npy", mmap_mode="r"), width=16, method="greedy")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_compilations_do_not_grow_with_the_width(compilations):
    layer, counts = random_layer(600, activation="gelu"), []
    for width in (2, 8, 512):
        rates.compress(layer, X[:640], width=width, method="greedy")
        counts.append(len(compilations))
    assert counts[0] == counts[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"width": 65}, "above the layer's 64"),
        ({"width": 0}, "whole number"),
        ({"width": None}, "either a width or a tolerance"),
        ({"tolerance": 0.1}, "either a width or a tolerance"),
        ({"width": None, "tolerance": float("nan")}, "relative error"),
        ({"x": X[:15]}, "15 calibration rows are too few"),
        ({"x": X[:31], "width": 32}, "at least 32"),
        ({"x": X[:, :7]}, "takes dimension 8"),
        ({"x": X[0]}, "takes dimension 8"),
        ({"x": X * 1j}, "real numbers"),
        ({"x": X.astype(str)}, "real numbers"),
        ({"x": np.where(np.arange(2000)[:, None] == 1234, np.nan, X)}, "first in row 1234"),
        ({"held_out": X.T}, "held-out inputs have shape"),
        ({"method": "best"}, "choose from"),
        ({"dtype": "int8"}, "choose from"),
        ({"layer": Sphere(8, 4)}, "is no Layer"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(rates.InputError, match=message):
        rates.compress(**{"layer": random_layer(), "x": X, "width": 16} | arguments)


def test_a_layer_too_wide_for_memory_is_refused_at_once():
    with pytest.raises(rates.InputError, match="would need"):
        rates.compress(random_layer(10**6, 1, 1), X[:, :1], width=16)


def test_the_real_layer(data):
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(path := hub.try_to_load_from_cache("google-t5/t5-small", "model.safetensors"), str):
        pytest.skip("t5-small has not been downloaded")
    layer = rates.load(path, "encoder.block.2.layer.1.DenseReluDense")
    x = np.load(data / "t5_small_block2_inputs.npy")
    assert error(rates.compress(layer, x[:6144], width=256), layer, x[6144:].astype(float)) <= 0.49

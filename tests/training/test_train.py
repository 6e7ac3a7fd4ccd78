"""`rates.train` as users call it: many dimensions, paths, validation, scaling and bad input."""

import numpy as np
import pytest

import rates
from rates.training.selection import Trial, best_trial, held_out, search_penalties

pytestmark = pytest.mark.filterwarnings("error::rates.StoppedShort")


@pytest.mark.parametrize(
    ("outputs", "options"),
    [(1, {}), (3, {}), (1, {"loss": "huber:0.2"}), (2, {"norm": "weak-star"})],
    ids=str,
)
def test_the_inexact_search_matches_the_exact_one_on_a_plane_in_five_dimensions(wavy, outputs, options):
    x, y = wavy(outputs=outputs)
    plane = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 2)))[0]
    exact, found = rates.train(x, y, 3e-3, **options), rates.train(x @ plane.T, y, 3e-3, **options)
    assert exact.certified and not found.certified
    assert found.objective == pytest.approx(exact.objective, rel=1e-3)
    assert "estimate" in str(found) and "estimate" not in str(exact)


def test_moving_neurons_alone_nearly_solves_the_problem(wavy):
    x, y = wavy(dim=5)
    solved = rates.train(x, y, 3e-2)
    assert solved.history[0, 0] < 1.01 * solved.objective


def test_compilations_do_not_grow_with_rounds_and_a_seed_fixes_the_result(wavy, compilations):
    x, y = wavy(dim=5)
    with pytest.warns(rates.StoppedShort):
        short = rates.train(x, y, 1e-4, rounds=1)
    before = len(compilations)
    first, second = rates.train(x, y, 2e-4), rates.train(x, y, 2e-4)
    assert len(compilations) == before and len(first.history) > len(short.history)
    np.testing.assert_array_equal(first.network.w_in, second.network.w_in)


def test_a_smooth_activation_reports_the_objective_of_its_network(wavy):
    x, y = wavy(dim=3)
    solved = rates.train(x, y, 1e-2, activation="tanh")
    f = np.tanh(x @ solved.network.w_in.T) @ solved.network.w_out.T
    expected = np.mean((f - y) ** 2) / 2 + 1e-2 * np.abs(solved.network.w_out).sum()
    assert solved.objective == pytest.approx(expected)
    grid = np.random.default_rng(0).normal(size=(2000, 3))
    assert (
        0.95
        < solved.objective / rates.train(x, y, 1e-2, activation="tanh", dictionary=grid).objective
        < 1.001
    )


def test_stopping_short_is_reported_and_the_gap_still_holds(wavy):
    x, y = wavy()
    with pytest.warns(rates.StoppedShort, match="stopped short"):
        short = rates.train(x, y, 1e-3, rounds=2)
    assert not short.converged and "stopped short" in str(short)
    assert short.objective - short.gap < rates.train(x, y, 1e-3).objective < short.objective


def test_a_path_matches_separate_solves_in_fewer_rounds(wavy):
    (x, y), penalties = wavy(101), [1e-3, 10, 3e-3, 2e-3, 1.5e-3]
    path, alone = rates.train_path(x, y, penalties), [rates.train(x, y, value) for value in penalties]
    assert [step.objective for step in path] == pytest.approx([step.objective for step in alone], rel=2e-6)
    assert sum(len(step.history) for step in path) < sum(len(step.history) for step in alone)


@pytest.mark.parametrize(("frequency", "noise"), [(3, 0.3), (3, 0), (25, 0.1)])
def test_validation_neither_overfits_nor_stops_on_a_plateau(frequency, noise):
    random = np.random.default_rng(0)
    x, grid = random.uniform(-1, 1, 400), np.linspace(-0.95, 0.95, 200)[:, None]
    # Without noise the chosen penalty is near 1e-9, where the gap levels off at about 1e-6.
    y = np.cos(frequency * x) + noise * random.normal(size=400)
    solved = rates.train(x, y, bias=True, tolerance=None if noise else 1e-5)
    assert np.std(solved.network(grid) - np.cos(frequency * grid)) < max(0.6 * noise, 0.002)


def test_the_search_fills_in_a_penalty_that_it_jumped_over():
    trials = search_penalties(lambda penalty: Trial(penalty, 0, 1 + np.log10(penalty / 10**-1.5) ** 4), 1.0)
    assert best_trial(trials).penalty == pytest.approx(10**-1.5)


def test_repeated_inputs_are_held_out_together():
    held = held_out(np.tile(np.arange(20.0), 3)[:, None], 0).reshape(3, 20)
    assert held.sum() == 12 and (held == held[0]).all()


@pytest.mark.parametrize("norm", ["strong", "weak-star"])
def test_standardising_is_folded_into_the_network(wavy, norm, tmp_path):
    x, y = wavy(dim=1, outputs=2)
    raw_x, raw_y = np.column_stack([np.full(len(x), 0.1), 1e4 + 50 * x]), 1e-3 * y + [7, -2]
    solved = rates.train(raw_x, raw_y, 1e-2, norm=norm, bias=True, standardise=True)
    scale = np.sqrt(raw_y.var(axis=0).sum())
    scaled_x = (x - x.mean()) / x.std()
    plain = rates.train(scaled_x, (raw_y - raw_y.mean(axis=0)) / scale, 1e-2, norm=norm, bias=True)
    assert solved.certified and solved.objective == pytest.approx(plain.objective, rel=2e-6)
    np.testing.assert_allclose((solved.fitted - raw_y.mean(axis=0)) / scale, plain.fitted, atol=2e-3)
    rates.save(solved.network, tmp_path / "model.npz")
    np.testing.assert_array_equal(rates.load(tmp_path / "model.npz")(raw_x), solved.fitted)


@pytest.mark.parametrize("x", [[[5.0]], [[3.0, -4.0]], [[3.0, 0, 0, 4.0]]])
def test_a_single_sample_is_soft_thresholded(x):
    solved = rates.train(x, [-2.0], 0.5)
    assert solved.width == 1
    assert solved.objective == pytest.approx(0.1**2 / 2 + 0.5 * 1.9 / 5, rel=solved.tolerance)
    assert rates.train(x, [-2.0]).fitted.item() == pytest.approx(-2, rel=2e-3)


def test_repeated_and_zero_inputs_change_only_what_they_must(wavy):
    x, y = wavy()
    plain = rates.train(x, y, 2e-3).objective
    assert rates.train(np.tile(x, (3, 1)), np.tile(y, (3, 1)), 2e-3).objective == pytest.approx(
        plain, rel=2e-6
    )
    padded = rates.train(np.vstack([x, 0 * x]), np.vstack([y, np.ones_like(y)]), 1e-3)
    assert padded.objective == pytest.approx(plain / 2 + 1 / 4, rel=2e-6)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "absolute"}, {"norm": "weak-star", "debias": True}], ids=str
)
@pytest.mark.parametrize("case", ["large penalty", "zero x", "zero y"])
@pytest.mark.parametrize("dim", [2, 5])
def test_the_answer_can_be_the_zero_network(wavy, options, case, dim):
    x, y = wavy(dim=dim, outputs=3)
    y[0] = 0
    x, y = x * (case != "zero x"), y * (case != "zero y")
    solved = rates.train(x, y, 50 if case == "large penalty" else None, **options)
    assert solved.width == 0 and solved.converged
    assert not solved.network.weight_norm


def test_constant_outputs_become_the_offset(wavy):
    x, _ = wavy()
    solved = rates.train(x, np.full(len(x), 0.1), bias=True, standardise=True)
    assert solved.width == 0 and (solved.fitted == 0.1).all()


def test_labels_zero_and_one_mean_minus_one_and_one(wavy):
    x, y = wavy(labels=True)
    assert (
        rates.train(x, y > 0, 0.01, loss="hinge").objective == rates.train(x, y, 0.01, loss="hinge").objective
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[1, np.nan], [0, 1], [1, 1]]}, r"x has NaN.*\[0, 1\]"),
        ({"y": [1, np.inf, 0]}, "y has NaN or infinite"),
        ({"y": [1, 2]}, "3 rows but y has 2"),
        ({"x": [[1, 2], [3], [4]]}, "real numbers"),
        ({"x": np.zeros((3, 2, 2))}, "shape"),
        ({"x": np.zeros((0, 2)), "y": []}, "not empty"),
        ({"loss": "logistic"}, "labels -1 and 1, or 0 and 1, but y holds 1, 2, 3"),
        ({"loss": "hinge", "y": [-1, 0, 1]}, "labels"),
        *(({"penalty": value}, "penalty must be a positive") for value in (0, -1, np.nan, np.inf, "1")),
        ({"loss": "l2"}, "choose from squared"),
        ({"loss": "huber:0"}, "threshold"),
        ({"norm": "weak"}, "choose from strong"),
        ({"p": 3}, "weak-star"),
        ({"norm": "weak-star", "p": 0.5}, "at least 1"),
        ({"norm": "weak-star", "loss": "huber"}, "strong norm"),
        ({"norm": "weak-star", "y": np.ones((3, 40))}, "at most 32"),
        ({"norm": "weak-star", "activation": "tanh"}, "homogeneous"),
        ({"dictionary": np.ones((4, 3))}, "give it 2"),
        ({"tolerance": 2}, "below 1"),
        ({"y": [1e200, 0, 0]}, "rescale"),
        ({"x": np.ones((10**6, 1)), "y": np.ones(10**6), "dictionary": np.ones((10**6, 1))}, "GB"),
    ],
)
def test_bad_input_gets_a_clear_error(change, message):
    with pytest.raises(rates.InputError, match=message):
        rates.train(**{"x": np.eye(3, 2), "y": [1, 2, 3], "penalty": 0.1, **change})


def test_a_third_of_burgers_beats_ridge_regression_tenfold(data):
    fit, test = (np.load(data / f"burgers_{part}.npz") for part in ("train", "test"))
    with pytest.warns(rates.StoppedShort):
        solved = rates.train(fit["x"][:300], fit["y"][:300], 1e-5, bias=True, standardise=True, rounds=1)
    assert np.linalg.norm(solved.network(test["x"]) - test["y"]) < 0.0406 * np.linalg.norm(test["y"])

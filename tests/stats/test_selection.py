import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.benchmarks.fitting import SHAPES, WIDTHS, noise
from rates import InputError, fit_rate

H = 2.0 ** -np.arange(1, 11)


def sample(shape, replicates=32):
    return SHAPES[shape] * next(noise("vector", "nested", replicates, 1, "selection"))


@pytest.mark.parametrize("replicates", [False, True])
@pytest.mark.parametrize(
    ("shape", "left_out"),
    [
        ("straight", {}),
        ("hard floor", {1024: "floor", 2048: "floor", 4096: "floor"}),
        ("soft floor", {2048: "floor", 4096: "floor"}),
        ("flat start", {16: "slow start", 32: "slow start"}),
        ("slow start", {16: "slow start", 32: "slow start"}),
        ("start and floor", {16: "slow start", 32: "slow start", 2048: "floor", 4096: "floor"}),
    ],
)
def test_bends_are_left_out_with_their_reason(shape, left_out, replicates):
    fit = fit_rate(WIDTHS, sample(shape, 128) if replicates else SHAPES[shape])
    assert left_out.items() <= fit.excluded.items()
    assert set(fit.excluded.values()) == set(left_out.values())
    assert fit.slope == pytest.approx(-0.5, abs=0.035)


def test_round_off_that_grows_again_is_a_floor():
    h = 10.0 ** -np.arange(1, 15)
    fit = fit_rate(h, abs((np.sin(1 + h) - np.sin(1 - h)) / (2 * h) - np.cos(1)))
    assert fit.slope == pytest.approx(2, abs=0.05)
    assert fit.excluded[1e-7] == fit.excluded[1e-14] == "floor"


def test_round_off_with_exact_zeros_is_a_floor():
    fit = fit_rate(2 ** np.arange(7), [1e-2, 1e-6, 1e-10, 1e-14, 0, 2e-16, 0])
    assert fit.used.tolist() == [1, 2, 4, 8]


@pytest.mark.parametrize("last", [1e-15, 1e-13])
def test_one_last_point_of_round_off_is_found(last):
    assert fit_rate([1, 10, 100, 1000], [1.05e-5, 1.01e-9, 1e-13, last]).excluded == {1000: "floor"}


def test_a_slower_final_rate_is_not_mistaken_for_a_floor():
    fit = fit_rate(H, 30 * H**2 + H)
    assert set(fit.excluded.values()) == {"fast start"}
    assert fit.low <= 1 < fit.slope < 1.15


def test_a_negligible_bend_costs_no_points():
    assert not fit_rate(H, H**2 * (1 + 0.05 * H)).excluded


def test_the_user_has_the_last_word():
    errors = sample("hard floor")
    assert fit_rate(WIDTHS, errors, span=(64, 4096)).used.tolist() == WIDTHS[2:].tolist()
    assert not fit_rate(WIDTHS, errors, trim=False).excluded


def test_a_stated_floor_is_kept_clear_of_and_allowed_for():
    errors = np.sqrt(1 / WIDTHS + 0.01**2)
    fit = fit_rate(WIDTHS, errors, floor=0.01, trim=False)
    assert fit.excluded == dict.fromkeys([1024, 2048, 4096], "near the stated floor")
    assert fit.low <= -0.5 < fit.slope


def test_many_sizes():
    n = np.arange(1, 5001)
    fit = fit_rate(n, np.maximum(1.0 / n, 1e-3) * np.random.default_rng(0).lognormal(0, 0.05, len(n)))
    assert 500 < fit.used[-1] < 1100
    assert fit.slope == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize(
    ("shape", "kind", "replicates"),
    [("straight", "scalar", 8), ("straight", "lognormal", 32), ("hard floor", "vector", 32)],
)
def test_coverage_of_nested_skewed_errors(shape, kind, replicates):
    trials = 250
    fits = [
        fit_rate(WIDTHS, SHAPES[shape] * each) for each in noise(kind, "nested", replicates, trials, "test")
    ]
    covered = np.mean([fit.low <= -0.5 <= fit.high for fit in fits])
    assert abs(covered - 0.95) < 3 * np.sqrt(0.95 * 0.05 / trials)
    if shape == "straight":
        assert np.mean([bool(fit.excluded) for fit in fits]) < 0.01 + 3 * np.sqrt(0.01 / trials)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data(), st.lists(st.floats(1e-12, 1e12), min_size=3, max_size=9, unique=True), st.integers(1, 3))
def test_any_errors_give_a_finite_fit_or_a_message(data, n, replicates):
    row = st.lists(st.floats(0, 1e100) | st.sampled_from([0.5, 1.0]), min_size=len(n), max_size=len(n))
    errors = data.draw(st.lists(row, min_size=replicates, max_size=replicates))
    try:
        fit = fit_rate(n, errors)
    except InputError as error:
        assert "zero" in str(error) or "round-off" in str(error)
    else:
        assert -np.inf < fit.low <= fit.slope <= fit.high < np.inf
        assert sorted([*fit.used, *fit.excluded]) == sorted(n)
        assert str(fit).startswith("slope")

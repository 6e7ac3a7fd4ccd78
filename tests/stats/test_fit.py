import numpy as np
import pytest
from scipy import stats

import rates
from rates import InputError, fit_rate

N = 2 ** np.arange(4, 13)


def noisy(seed=0, replicates=16, spread=0.2):
    return 3 * N**-0.5 * np.random.default_rng(seed).lognormal(0, spread, (replicates, len(N)))


def test_an_exact_power_law_is_recovered():
    fit = fit_rate(N, 3 * N**-0.75)
    assert (fit.slope, fit.low, fit.high, fit.constant) == pytest.approx((-0.75, -0.75, -0.75, 3))
    assert fit.used.tolist() == N.tolist()
    assert fit.orders[1:] == pytest.approx(-0.75)
    assert fit.predict(10_000) == pytest.approx(3e-3)


def test_without_replicates_it_is_the_textbook_regression_and_says_so():
    errors = noisy()[0]
    fit = fit_rate(N, errors, trim=False, level=0.9)
    line, t = stats.linregress(np.log(N), np.log(errors)), stats.t.ppf(0.95, len(N) - 2)
    assert (fit.low, fit.high) == pytest.approx((line.slope - t * line.stderr, line.slope + t * line.stderr))
    assert fit.constant_high == pytest.approx(np.exp(line.intercept + t * line.intercept_stderr))
    assert fit.method == "residuals"
    assert "residuals" in str(fit)


@pytest.mark.parametrize("moment", [1, 2, 7.5, np.inf])
def test_the_standard_error_is_that_of_a_plain_jackknife(moment):
    errors = noisy()

    def slope(rows):
        mean = rows.max(axis=0) if moment == np.inf else (rows**moment).mean(axis=0) ** (1 / moment)
        return np.polyfit(np.log(N), np.log(mean), 1)[0]

    left_out = [slope(np.delete(errors, i, axis=0)) for i in range(len(errors))]
    fit = fit_rate(N, errors, moment=moment, trim=False)
    assert fit.slope == pytest.approx(slope(errors))
    assert fit.stderr == pytest.approx(np.sqrt((len(errors) - 1) * np.var(left_out)))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_high_moments_neither_overflow_nor_underflow(scale):
    plain, scaled = (fit_rate(N, noisy() * factor, moment=64) for factor in (1, scale))
    assert (scaled.slope, scaled.low) == pytest.approx((plain.slope, plain.low))
    assert scaled.constant / scale == pytest.approx(plain.constant)


def test_the_order_of_sizes_and_the_shape_of_the_input_do_not_matter():
    errors = noisy()
    expected = fit_rate(N, errors)
    rng = np.random.default_rng(1)
    columns, rows = rng.permutation(len(N)), rng.permutation(errors.size)
    sizes, labels = np.tile(N, len(errors)), np.repeat(np.arange(len(errors)), len(N))
    for fit in (
        fit_rate(N[columns], errors[:, columns]),
        fit_rate(sizes.tolist(), errors.ravel().tolist()),
        fit_rate(np.repeat(N, len(errors)), errors.T.ravel()),
        fit_rate(sizes[rows], errors.ravel()[rows], replicate=labels[rows]),
    ):
        assert (fit.slope, fit.low, fit.high) == pytest.approx((expected.slope, expected.low, expected.high))


def test_sizes_may_have_different_numbers_of_replicates():
    columns = [column[: 16 - i] for i, column in enumerate(noisy().T)]
    fit = fit_rate(np.repeat(N, [len(column) for column in columns]), np.concatenate(columns))
    assert fit.errors == pytest.approx([np.sqrt(np.mean(column**2)) for column in columns])
    assert fit.replicates == 8


def test_identical_replicates_do_not_give_false_certainty():
    errors = noisy()[0]
    assert fit_rate(N, [errors] * 5).low == pytest.approx(fit_rate(N, errors).low)


def test_wiggles_beyond_the_noise_widen_the_interval():
    fit = fit_rate(N, noisy(spread=1e-3) * np.exp(0.2 * (-1) ** np.arange(9)))
    assert fit.high - fit.low > 0.1
    assert "stray" in str(fit)


def test_a_zero_replicate_is_an_ordinary_value():
    errors = noisy()
    errors[0] = 0
    assert fit_rate(N, errors).slope == pytest.approx(fit_rate(N, errors[1:]).slope)


def test_final_zeros_are_left_out_and_named():
    fit = fit_rate([1, 2, 4, 8, 16], [1, 0.25, 0.0625, 0, 0])
    assert fit.slope == pytest.approx(-2)
    assert fit.excluded == {8: "exactly zero", 16: "exactly zero"}


def test_a_bad_value_outside_the_span_does_not_matter():
    fit = fit_rate([1, 2, 4, 8], [np.nan, 0.5, 0.25, 0.125], span=(2, None))
    assert fit.slope == pytest.approx(-1)
    assert fit.to_dict()["points"][0]["error"] is None


@pytest.mark.parametrize(
    ("n", "errors", "options", "message"),
    [
        ([1, 2, 4, 8], [0.1, 0.05, 0, np.nan], {}, r"NaN.* row 3 \(size 8\).* zero in row 2 \(size 4\)"),
        ([1, 2, 4], [[1, 1, 1], [1, np.inf, 1]], {}, r"row 1 \(size 2\), replicate 1"),
        ([1, 2, 4], [1, -0.5, 0.2], {}, "negative in row 1"),
        ([1, 2, 4], np.ma.array([1, 0.5, 0.2], mask=[0, 1, 0]), {}, "NaN or infinite in row 1"),
        ([1, 2, 4], [0, 0, 0], {}, "exact and has no slope"),
        ([1, 2, 4, 8, 16], [1, 0.5, 0, 0.12, 0.06], {}, "zero in row 2"),
        ([1, 2, 4], [1, 0.5, 0], {}, "three different sizes.*exactly zero: row 2"),
        ([1, 2], [1, 0.5], {}, "three different sizes.*row 0.*row 1"),
        ([1, 2, 2, 4], [1, 0.5, 0.4, 0.2], {}, "repeated in row 1 .*, row 2"),
        ([1, 2, 2], np.ones((2, 3)), {}, "repeated in row 1"),
        ([1, 1, 2, 2, 4, 4], np.ones(6), {"replicate": [0, 0, 0, 1, 0, 1]}, "twice in row 0"),
        ([0, 1, 2], [1, 1, 1], {}, "positive and finite, unlike row 0"),
        ([1, 2, 4], np.ones((3, 5)), {}, r"\(replicates, sizes\)"),
        ([1, 2, 4], [1j, 1, 1], {}, "real numbers"),
        ([1, 2, 4], [1, 1, 1], {"level": 95}, "level"),
        ([1, 2, 4], [1, 1, 1], {"moment": 0}, "moment"),
        ([1, 2, 4], [1, 1, 1], {"floor": -1}, "floor"),
        ([1, 2, 4], [1, 1, 1], {"span": (2, 4)}, "outside the chosen range: row 0"),
    ],
)
def test_bad_input_is_named(n, errors, options, message):
    with pytest.raises(InputError, match=message):
        rates.fit_rate(n, errors, **options)

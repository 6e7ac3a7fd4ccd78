import re

import numpy as np
import pytest

from experiments.benchmarks.fitting import WIDTHS as N
from experiments.benchmarks.fitting import noise
from rates import InputError
from rates.testing import Inconclusive, assert_bound, assert_constant, assert_rate


def errors(slope=-0.5, replicates=128, kind="vector"):
    return N**slope * next(noise(kind, "nested", replicates, 1, "checks"))


def outcome(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except Inconclusive:
        return "inconclusive"
    except AssertionError:
        return "fails"
    return "holds"


def test_false_alarms_and_power_on_the_noisiest_errors():
    trials = 200
    draws = list(noise("scalar", "nested", 128, trials, "test"))
    refused = [
        np.mean([outcome(assert_rate, N, e * N**true, -0.5) != "holds" for e in draws])
        for true in (-0.5, -0.4)
    ]
    assert refused[0] <= 0.01 + 3 * np.sqrt(0.01 / trials)
    assert refused[1] >= 0.95


def test_a_failure_shows_the_table():
    with pytest.raises(
        AssertionError, match=r"(?s)99\.5% interval.*excludes the claimed -0\.75.*order.*4096"
    ):
        assert_rate(N, errors(), slope=-0.75)


@pytest.mark.parametrize("replicated", [True, False])
@pytest.mark.parametrize("mesh", [True, False])
@pytest.mark.parametrize(
    ("true", "at_least", "expected"),
    [(-0.5, False, "holds"), (-0.75, False, "fails"), (-0.75, True, "holds"), (-0.3, True, "fails")],
)
def test_equal_or_at_least_as_fast(true, at_least, expected, mesh, replicated):
    sizes, claim = (1 / N, 0.5) if mesh else (N, -0.5)
    measured = errors(true) if replicated else N**true
    assert outcome(assert_rate, sizes, measured, claim, at_least=at_least) == expected


def test_an_order_of_the_wrong_sign_does_not_pass_as_faster():
    assert outcome(assert_rate, N, N**-1.0, 2, at_least=True) == "fails"


def test_without_replicates_the_distance_decides():
    assert outcome(assert_rate, N, N**-0.6, -0.5) == "holds"
    assert outcome(assert_rate, N, N**-0.6, -0.5, tolerance=0.05) == "fails"


def test_replicates_that_differ_only_in_scale_pass():
    assert outcome(assert_rate, N, np.outer([1, 2, 3], N**-0.5).astype(np.float32), -0.5) == "holds"


def test_the_advised_number_of_replicates_settles_an_inconclusive_check():
    outcomes = []
    for few in noise("scalar", "nested", 8, 30, "advice"):
        try:
            assert_rate(N, few * N**-0.5, -0.5)
        except AssertionError as error:
            if advice := re.search(r"inconclusive.*about (\d+) replicates", str(error)):
                more = next(noise("scalar", "nested", int(advice[1]), 1, f"advice {len(outcomes)}"))
                outcomes.append(outcome(assert_rate, N, more * N**-0.5, -0.5))
    assert len(outcomes) > 20
    assert outcomes.count("holds") > 0.7 * len(outcomes)


def test_round_off_is_excused_but_an_early_stall_is_not():
    assert outcome(assert_rate, N, np.maximum(N**-8.0, 1e-16), -8) == "holds"
    with pytest.raises(Inconclusive, match="stops falling"):
        assert_rate(N, np.maximum(N**-2.0, 1e-4), -2)


@pytest.mark.parametrize(
    ("measured", "claimed", "expected"),
    [
        (errors(), 1.0, "holds"),
        (errors(), 1.05, "fails"),
        (errors(replicates=8, kind="scalar"), 1.0, "inconclusive"),
        (N**-0.5, 1.05, "holds"),
        (N**-0.5, 1.2, "fails"),
    ],
)
def test_constants(measured, claimed, expected):
    assert outcome(assert_constant, N, measured, claimed, slope=-0.5) == expected


@pytest.mark.parametrize(
    ("measured", "bound", "expected"),
    [
        (errors(), lambda n: n**-0.5, "holds"),
        (errors(), 0.9 * N**-0.5, "fails"),
        (errors(replicates=8, kind="scalar"), N**-0.5, "inconclusive"),
        (errors(replicates=8, kind="scalar"), 100, "holds"),
        (N**-0.5, 0.25, "holds"),
        (N**-0.5, 0.249, "fails"),
        (np.maximum(N**-0.5, 0.03), N**-0.5, "fails"),
        (0 * N, 0, "holds"),
        (N**-0.5, 0, "fails"),
    ],
)
def test_bounds(measured, bound, expected):
    assert outcome(assert_bound, N, measured, bound) == expected


def test_nothing_passes_on_nan():
    for call in (
        lambda: assert_rate(N, N * np.nan, -0.5),
        lambda: assert_rate(N, errors(), np.nan),
        lambda: assert_rate(N, errors(), -0.5, tolerance=np.nan),
        lambda: assert_constant(N, errors(), np.nan, slope=-0.5),
        lambda: assert_bound(N, errors(), np.nan),
    ):
        with pytest.raises(InputError):
            call()


def test_an_order_with_the_wrong_sign_is_pointed_out(recwarn):
    n = np.array([8, 16, 32, 64])
    with pytest.raises(AssertionError, match="may be meant as -2"):
        assert_rate(n, n**-2.0, 2)
    assert_rate(n, n**2.0, 2, mesh=True)
    assert_rate(1 / n, n**-2.0, 2)
    assert not recwarn
    with pytest.warns(UserWarning, match="the error grows with n"):
        assert_rate(n, n**2.0, 2)

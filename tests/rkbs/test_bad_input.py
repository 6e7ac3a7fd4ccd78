"""Data that nothing interpolates, repeated points, and arguments that make no sense."""

import math

import numpy as np
import pytest

from rates import InputError, rkbs
from rates.rkbs import Discrete, Lp, Normal, Sum, Uniform

RNG = np.random.default_rng(3)
X, Y = RNG.normal(size=(7, 3)), RNG.normal(size=7)
cases = pytest.mark.parametrize(("p", "dim"), [(p, dim) for p in (1, 1.5, 2) for dim in (2, 3)])


@cases
def test_unreachable_data_have_an_infinite_norm(p, dim):
    x = X[:, :dim]
    # Every function of the space is positively homogeneous, and its odd part is linear.
    for extra, values in [(x[:1], Y[:1] + 1), (3.3 * x[:1], Y[:1]), (0 * x[:1], [1]), (-x, Y**2)]:
        assert rkbs.norm(np.vstack([x, extra]), [*Y, *values], p) == math.inf
    assert rkbs.norm(0 * x, Y, p) == math.inf


@cases
def test_repeated_and_implied_points_change_nothing(p, dim):
    x, options = X[:, :dim], {"p": p, "tolerance": 1e-3}
    more = rkbs.norm(np.vstack([x, x, 3 * x[:1], 0 * x[:1]]), [*Y, *Y, 3 * Y[0], 0], **options)
    assert more == pytest.approx(rkbs.norm(x, Y, **options), rel=1e-3)
    assert rkbs.norm(1e-20 * x, 1e200 * Y, **options) == pytest.approx(1e220 * more, rel=1e-3)
    assert rkbs.norm(x, 0 * Y, p) == 0


def test_the_reason_names_a_row_and_there_is_no_function():
    found = rkbs.interpolate(np.vstack([X, -X[2]]), [*Y, Y[2]], "tanh")
    assert found.lower == math.inf and ("row 2" in found.reason or "row 7" in found.reason)
    with pytest.raises(InputError, match="no function of tanh"):
        found(X)


def test_a_slight_contradiction_is_never_a_large_number():
    with pytest.raises(InputError, match="no function"):
        rkbs.norm(np.vstack([X, X[0]]), [*Y, Y[0] + 1e-4])


def test_an_atom_spans_one_function_whatever_the_round_off():
    atom = Discrete([[math.cos(math.pi / 2), 1]])
    assert rkbs.norm([[1, 0]], [1], measure=atom) == math.inf
    assert rkbs.norm([[1, 2], [1, 4]], [3, 6], measure=atom) == pytest.approx(1.5)


def test_a_norm_that_float64_cannot_resolve_is_refused():
    x = RNG.normal(size=(150, 2)) / 2
    assert rkbs.norm(x, RNG.normal(size=150), activation="cosine") == math.inf
    # One neuron has weight in every mode, and the kernel matrix resolves only the first few.
    with pytest.raises(InputError, match="float64"):
        rkbs.norm(x, np.cos(x[:, 0]), activation="cosine")


def test_a_missed_tolerance_gives_the_bounds_and_no_number(monkeypatch):
    monkeypatch.setattr("rates.rkbs.refinement._MOST_NODES", 1024)
    assert not rkbs.interpolate(X, Y, Lp(1.5), tolerance=1e-9).converged
    with pytest.raises(InputError, match="lie between"):
        rkbs.norm(X, Y, 1.5, tolerance=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *((lambda p=p: rkbs.norm(X, Y, p), "at least 1") for p in (0.5, 0, -1, math.inf, math.nan, "2")),
        (lambda: Sum([Lp()], 0.9), "at least 1"),
        (lambda: Sum([]), "at least one space"),
        (lambda: rkbs.norm(X, Y[:3]), "7 rows and y has 3"),
        (lambda: rkbs.norm(X, X), "3 outputs"),
        (lambda: rkbs.norm(X, Y * np.nan), "NaN"),
        (lambda: rkbs.norm(X * 1e200, Y), "rescale"),
        (lambda: rkbs.norm(X, Y, 2, space=Lp()), "its own p"),
        (lambda: rkbs.norm(X, Y, activation=lambda t: t + np.nan), "must be continuous"),
        (lambda: rkbs.norm(X, Y, activation=np.sum), "each entry"),
        (lambda: rkbs.norm(X, Y, measure=Discrete([[1, 0]])), "give them 3"),
        (lambda: rkbs.norm(X, Y, measure=Uniform(1, [3])), "numbered 0 to 2"),
        (lambda: rkbs.norm(np.ones((20_001, 2)), np.ones(20_001)), "limit of 20,000"),
        (lambda: rkbs.norm(np.ones((2001, 2)), np.ones(2001), 1), "limit of 2,000"),
        (lambda: rkbs.interpolate(X, Y, nodes=10**13), "GB"),
        (lambda: rkbs.interpolate(X, Y, nodes=4), "4 nodes"),
        (lambda: rkbs.interpolate(X, Y, "relu,size=2"), "unknown setting"),
        (lambda: rkbs.interpolate(X, Y, "relu,scale=big"), "cannot read"),
        (lambda: rkbs.interpolate(X, Y)(X[:, :2]), "2 columns"),
        (lambda: rkbs.fit(X, Y, penalty=0), "penalty"),
        (lambda: rkbs.fit(X, Y, penalty=1, loss="hinge"), "labels"),
        (lambda: Lp(1, "relu", Normal()), "bounded"),
        (lambda: Lp(2, "tanh").kernel(X), "no closed form"),
        (lambda: Uniform(-1), "positive"),
        (lambda: Discrete(X, np.ones(7)), "sum 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()

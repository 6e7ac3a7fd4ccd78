"""Bounds and exact moments against their closed forms, rational arithmetic and enumeration."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, stats

import rates
from rates import theory
from rates.targets import TwoSubspaces


def plan(sampler, widths, positive):
    return theory.plan_for(TwoSubspaces(2, 1, positive=positive), widths, sampler)


@pytest.mark.parametrize("θ", [0.03, 0.25, 0.4, 0.5, 0.9])
def test_sharp_constants_have_their_closed_forms(θ):
    n, t = 16, min(θ, 1 - θ)
    plus = min(max(round(n * θ), 1), n - 1)
    expected = {
        "hahn-jordan": math.sqrt((θ**2 + (1 - θ) ** 2) / 2),
        "proportional": math.sqrt(1 + (n * θ - plus) ** 2 / (plus * (n - plus))) / 2,
        "iid": 2 * math.sqrt(t * (1 - t)) if t >= 1 / 4 else math.sqrt(1 / 4 + 2 * t),
    }
    for sampler, constant in expected.items():
        assert theory.sharp_constant(plan(sampler, [n], θ), 2) == pytest.approx(constant)


@pytest.mark.parametrize(("θ", "leak"), [(0.05, 0), (0.3, 0), (0.5, 0), (0.05, 0.3), (0.3, 0.3)])
def test_the_iid_bound_is_the_largest_variance_of_a_signed_draw(θ, leak):
    """A neuron does its worst with the two values 1 and −λ, so a grid over their chances finds it."""
    plus, minus = np.meshgrid(*[np.linspace(0, 1, 401)] * 2)
    chances = np.array([θ * plus, θ * (1 - plus), (1 - θ) * minus, (1 - θ) * (1 - minus)]).T
    values = np.array([1, -leak, -1, leak])
    largest = np.max(chances @ values**2 - (chances @ values) ** 2)
    assert theory.sharp_constant(plan("iid", [5], θ), 2, leak) ** 2 == pytest.approx(largest, rel=1e-4)


def test_rounding_costs_proportional_sampling_at_most_one_neuron():
    widths = np.arange(2, 40)
    shares = [1e-9, *np.linspace(0.01, 0.99, 99)]
    largest = np.max([theory.sharp_constant(plan("proportional", widths, θ), 2) for θ in shares], axis=0)
    np.testing.assert_allclose(largest, np.sqrt(widths / (widths - 1)) / 2, rtol=1e-6)


@pytest.mark.parametrize("p", [1, 2.5, 8])
def test_gaussian_moments_match_quadrature(p):
    moment = 2 * integrate.quad(lambda t: t**p * stats.norm.pdf(t), 0, np.inf)[0]
    assert theory.gaussian_moment(p) == pytest.approx(moment ** (1 / p))


@pytest.mark.parametrize("p", [1, 2, 3, 4, 4.5, 5, 16, 64])
def test_no_binomial_outgrows_the_moment_bound(p):
    cases = itertools.product([1, 2, 5, 64, 4096], [0.01, 0.2, 0.35, 0.5])
    ratio = max(2 * math.sqrt(n) * theory.binomial_moment(n, q, p) for n, q in cases) / theory.moment_growth(
        p
    )
    # Between 2 and 5 the bound is interpolated, and so not quite attained.
    assert (0.97 if p in (3, 4.5) else 0.99) < ratio <= 1 + 1e-9


def test_binomial_sums_match_rational_arithmetic():
    def fair(n):
        return [(Fraction(math.comb(n, k), 2**n), Fraction(k, n) - Fraction(1, 2)) for k in range(n + 1)]

    # Three quarters of the mass on each side of a half-and-half split, and then in proportion.
    for sampler, plus in {"hahn-jordan": 10, "proportional": 15}.items():
        pairs = itertools.product(fair(plus), fair(20 - plus))
        moment = sum(a * b * ((3 * s - t) / 4) ** 64 for (a, s), (b, t) in pairs)
        assert theory.extremal_constant(sampler, 20, 64, 0.75) == pytest.approx(20**0.5 * moment ** (1 / 64))
    moment = sum(chance * (2 * error) ** 32 for chance, error in fair(256))
    assert theory.extremal_constant("iid", 256, 32) == pytest.approx(16 * moment ** (1 / 32))


@pytest.mark.parametrize("sampler", ["hahn-jordan", "iid"])
def test_the_mean_square_matches_an_enumeration_of_all_networks(sampler):
    # Two atoms of each sign, with these values at one input; the positive share is 0.7.
    values, chances = np.array([[0.9, 0.2], [0.0, 0.6]]), np.array([[0.25, 0.75], [0.5, 0.5]])
    masses = np.array([[0.7], [-0.3]])
    if sampler == "iid":
        draws = [
            zip((abs(masses) * chances).flat, (np.sign(masses) * values / 2).flat, strict=True) for _ in "ab"
        ]
    else:
        draws = [zip(*sign, strict=True) for sign in zip(chances, masses * values, strict=True)]
    f = np.sum(masses * chances * values)
    expected = sum(a * b * (s + t - f) ** 2 for (a, s), (b, t) in itertools.product(*draws))
    means = np.sum(chances * values, axis=1)
    spreads = np.sum(chances * values**2, axis=1) - means**2
    found = theory.mean_square(plan(sampler, [2], 0.7), means[:, None, None], spreads, np.ones(1))
    assert found == pytest.approx(expected)


def test_the_uniform_bound_is_below_the_paper_s_constant():
    expected = {"hahn-jordan": 2 * math.sqrt(2 * (0.75**2 + 0.25**2)), "proportional": 2, "iid": 2.5}
    for sampler, constant in expected.items():
        assert theory.uniform_constant(plan(sampler, [64], 0.75)) == pytest.approx(constant)
    assert theory.uniform_constant(plan("proportional", [64], 0.75), leak=0.4) == pytest.approx(2)


def test_the_cube_bound_passes_the_paper_s_constant():
    assert theory.cube_constant(256, 1024) == 3
    assert theory.cube_constant(1024, 4096, 8e5) == pytest.approx(4 * 0.7325 * 0.01 ** (4096 / 8e5))
    assert (
        theory.cube_constant(1024, 4096, 8e5) > theory.PAPER_CONSTANT > theory.cube_constant(1024, 4096, 4e5)
    )
    assert theory.cube_constant(64, 16) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.extremal_constant("hahn-jordan", 10**7, 2), "GB"),
        (lambda: theory.binomial_moment(8, 0.5, math.inf), "finite p"),
        (lambda: theory.binomial_moment(8, 1.5, 2), "chance"),
        (lambda: theory.cube_constant(4, 16, 100, margin=0.5), "margin"),
        (lambda: plan("iid", [8, 4], 0.5), "sort"),
        (lambda: plan(lambda key, target, n: target, [4], 0.5), "independent neurons"),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(rates.InputError, match=cause):
        call()

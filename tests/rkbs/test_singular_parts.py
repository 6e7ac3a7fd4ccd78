"""Targets of mutually singular parts, and the sampler that stratifies over them."""

import itertools
import math

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rates
from rates.claims import Z_LIMIT
from rates.samplers.neyman import allot
from rates.targets import SingularParts, Subsphere, Target, dirac

X = np.random.default_rng(0).normal(size=(37, 3))


def counts(target, n, sampler=None):
    plan = (sampler or rates.samplers.Neyman()).plan(target, target.components(), np.array([n]), None)
    return plan.counts[0].tolist()


def test_the_example_has_its_closed_form():
    f = 0.5 * np.maximum(X[:, 2], 0) + 0.3 * np.hypot(*X.T[:2]) / math.pi + 0.05 * np.linalg.norm(X, axis=1)
    np.testing.assert_allclose(SingularParts()(X)[:, 0], f, rtol=1e-13)
    assert SingularParts().minimal and not SingularParts(masses=(1, -1, 1)).minimal


def test_neyman_matches_its_formula_at_a_third_of_iid():
    assert counts(SingularParts(), 64) == [1, 37, 26]
    options = {"widths": [64], "p": 2, "replicates": 400, "norm": "strong", "progress": False}
    neyman, iid = (rates.sweep(SingularParts(), X, sampler=name, **options) for name in ("neyman", "iid"))
    equator = np.mean(X[:, 0] ** 2 + X[:, 1] ** 2) * (1 / 4 - 1 / math.pi**2)
    exact = 0.3**2 * equator / 37 + 0.2**2 * np.mean(np.sum(X**2, axis=1)) * (1 / 6 - 1 / 16) / 26
    squares = neyman.errors[:, 0, 0] ** 2
    assert neyman.expected_squares[0] == pytest.approx(exact, rel=1e-10)
    assert abs(squares.mean() - exact) < Z_LIMIT * squares.std() / 20
    assert 2.5 < iid.expected_squares[0] / exact < 3.5


def test_an_atom_costs_one_neuron_at_any_width():
    assert counts(SingularParts(), 2**40)[0] == 1
    network = rates.sample(SingularParts(), 64, sampler="neyman")
    on_pole = np.isclose(network.operators[:, 0, 2], 1)
    assert network.width == 64 and network.weights[on_pole].tolist() == [0.5]


def test_counts_follow_the_inputs_given():
    # On the polar axis every neuron of the equator is zero.
    assert counts(SingularParts(), 64, rates.samplers.Neyman(np.array([[0, 0, 1.0]]))) == [1, 1, 62]


def test_laws_without_moments_are_sampled_for_their_variance():
    parts = [(0.5, lambda key: jnp.array([[0.6, 0, 0.8]])), (-0.5, Subsphere(np.eye(3)).draw)]
    assert counts(Target(parts), 50) == [1, 49]


def test_atoms_alone_are_exact():
    target = Target([(2.0, dirac([[1.0, 0, 0]])), (-1.0, dirac([[0, 0.6, 0.8]]))])
    np.testing.assert_allclose(rates.sample(target, 5, sampler="neyman")(X), target(X), atol=1e-14)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=3).filter(any), st.integers(3, 14))
def test_counts_are_optimal_and_never_fall(shares, n):
    shares = np.array(shares, float)
    splits = [c for c in itertools.product(range(1, n), repeat=len(shares)) if sum(c) == n]
    found = allot(shares, n)
    assert found.sum() == n and (allot(shares, n + 1) >= found).all()
    assert (shares**2 / found).sum() == pytest.approx((shares**2 / np.array(splits)).sum(axis=1).min())


def test_a_tilted_subsphere_has_the_moments_of_its_density():
    law = Subsphere([[1, 1, 0], [0, 0, 2]], tilt=[0.5, 0.5, -0.6])
    target = Target(law, activation="leaky-relu:0.25")
    angles = np.linspace(0, 2 * math.pi, 20_000, endpoint=False)
    w = np.outer(np.cos(angles), [0.5**0.5, 0.5**0.5, 0]) + np.outer(np.sin(angles), [0, 0, 1])
    values, density = np.maximum(X @ w.T, 0.25 * X @ w.T), (1 + w @ [0.5, 0.5, -0.6]) / len(w)
    np.testing.assert_allclose(target(X)[:, 0], values @ density, atol=1e-7)
    result = rates.sweep(target, X, widths=[256], p=2, replicates=200, norm="strong", progress=False)
    variance = np.mean(values**2 @ density - (values @ density) ** 2)
    assert result.expected_squares[0] == pytest.approx(variance / 256, rel=1e-6)
    assert abs(result.mean_square.z) < Z_LIMIT


def test_the_command_line_sweeps_it(cli):
    options = "--outputs", 2, "--widths", 8, 16, "--replicates", 3, "--points", 16, "--json"
    done = cli("sweep", "--target", "singular-parts", "--sampler", "neyman", *options)
    assert done.status == 0 and np.min(done.json()["errors"]) > 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rates.sample(SingularParts(), 2, sampler="neyman"), "at least 3"),
        (lambda: SingularParts(dim=2), "raise dim"),
        (lambda: SingularParts(masses=[1, 2]), "three masses"),
        (lambda: Subsphere([[1, 0], [2, 0]]), "dependent"),
        (lambda: Subsphere(np.eye(2), tilt=[1, 1]), "at most 1"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(rates.InputError, match=message):
        build()

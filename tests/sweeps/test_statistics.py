"""Sweeps against exact expectations."""

import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rates
from rates.randomness import key_for
from rates.samplers import Plan
from rates.targets import Atoms, Extremal, Law, Layer, Sphere, Target, TwoSubspaces
from tests import plain

SAMPLERS = ["hahn-jordan", "proportional", "iid"]


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    "build",
    [
        lambda: Sphere(3, 2),
        lambda: TwoSubspaces(5, 3, positive=0.9),
        lambda: TwoSubspaces(5, 3, positive=0),
        lambda: Atoms(plain.normal(7, 2, 3), plain.normal(7), activation="leaky-relu:0.3"),
        lambda: Layer(plain.normal(7, 3), plain.normal(2, 7), plain.normal(7)),
    ],
)
def test_mean_square_has_its_exact_expectation_at_every_width(build, sampler):
    result = rates.sweep(build(), points=16, widths=[2, 3, 7, 33], p=2, replicates=400, sampler=sampler)
    assert result.expectation_is_exact
    assert plain.standard_errors(result.squares, result.expected_squares).max() < 4.5
    assert abs(result.mean_square.z) < 4.5
    assert result.mean_square.stderr < 0.06


def test_expected_squares_follow_from_the_variance_of_each_sign():
    # Rows uniform on a circle give E relu = r/π and E relu² = r²/4, at an input of radius r in its plane.
    target, x = TwoSubspaces(4, 1, positive=0.75), np.array([[1, 2, 2, 4]]) / 5
    masses, squares = np.array([0.75, 0.25]), np.array([0.2, 0.8])
    variances, f = squares * (1 / 4 - 1 / np.pi**2), (masses * [1, -1]) @ np.sqrt(squares) / np.pi
    exact = {
        "hahn-jordan": masses**2 @ (variances / [5, 4]),
        "proportional": masses**2 @ (variances / [7, 2]),
        "iid": (masses @ squares / 4 - f**2) / 9,
    }
    for sampler, expected in exact.items():
        result = rates.sweep(target, x, widths=[9], p=2, replicates=1, sampler=sampler, norm="strong")
        assert result.expected_squares[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("sampler", "share", "constant"),
    [("hahn-jordan", 0.5, 0.5), ("hahn-jordan", 0.999, 0.7064), ("proportional", 0.75, 0.5), ("iid", 0.5, 1)],
)
def test_extremal_targets_attain_the_sharp_constants(sampler, share, constant):
    target = Extremal(share, iid=sampler == "iid")
    result = rates.sweep(target, widths=[4, 64, 2**30], p=2, replicates=2000, sampler=sampler)
    np.testing.assert_allclose(result.sharp_constants, constant, rtol=1e-4)
    np.testing.assert_allclose(result.widths * result.expected_squares, constant**2, rtol=2e-4)
    assert rates.theory.extremal_constant(sampler, 64, 2, share) == pytest.approx(constant, rel=1e-4)
    assert plain.standard_errors(result.normalised**2, constant**2).max() < 4.5


@settings(max_examples=6)
@given(sampler=st.sampled_from(SAMPLERS), n=st.integers(2, 9), seed=st.integers(0, 999))
def test_networks_are_unbiased(sampler, n, seed):
    target = Atoms(plain.normal(5, 1, 2, seed=seed), [3, -1, 0.2, -0.4, 1])
    chosen = rates.samplers.as_sampler(sampler)
    x = plain.normal(4, 2)
    values = np.array([plain.evaluate(chosen(key_for(seed, "network", r), target, n), x) for r in range(300)])
    assert (np.abs(values.mean(axis=0) - target(x)) <= 4.5 * values.std(axis=0) / np.sqrt(300) + 1e-12).all()


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    "target", [lambda: Atoms([[[0.3, 0.7]]], [-0.1]), lambda: Layer([[0.3, 0.7]], [[0.1], [2]])]
)
def test_one_atom_is_exact_and_has_no_slope(target, sampler):
    result = rates.sweep(target(), widths=[1, 3, 49, 10**6], replicates=2, points=9, sampler=sampler)
    assert result.exact
    assert not result.constants.any()
    assert "exactly 0" in str(result)
    assert "nan" not in str(result).lower()
    with pytest.raises(rates.InputError, match="exact"):
        result.fit()


def test_a_network_against_itself_slightly_scaled_has_a_small_error():
    layer, x = Layer(plain.normal(7, 3), plain.normal(2, 7)), plain.normal(9, 3)

    def scaled(key, target, n):
        return Layer(target.w_in, target.w_out * (1 + 1e-5))

    result = rates.sweep(layer, x, widths=[7], p=2, replicates=1, sampler=scaled, norm="strong")
    assert result.errors.item() == pytest.approx(
        1e-5 * plain.bochner(plain.pointwise(layer(x), 2), 2), rel=1e-6
    )


def test_atoms_of_zero_weight_are_never_drawn_among_millions():
    masses = np.repeat([1.0, 0.0, 1.0, 0.0], [2_500_000, 1_000_000, 2_500_000, 1_000_000])
    plan = Plan(masses, np.zeros(len(masses), int), np.array([[200_000]]), in_bulk=True)
    tally = plan.tally(key_for(0, "network"))
    assert masses[tally.items].all()
    assert abs(tally.counts[0, tally.items < 3_000_000].sum() - 100_000) < 4.5 * np.sqrt(200_000 / 4)


def test_a_weight_of_1e_10_is_drawn_at_its_rate():
    target = Atoms([[[1.0, 0]], [[0, 1.0]], [[-1.0, 0]]], [1, 1e-10, 0])
    result = rates.sweep(target, [[0, 1.0]], widths=[16, 10**12], p=2, replicates=400, norm="strong")
    np.testing.assert_allclose(result.errors[:, 0], 1e-10, rtol=1e-5)
    assert plain.standard_errors(result.squares[:, 1], 1e-10 / 10**12) < 4.5


def random_signs(key):
    first, second = jr.split(key)
    return jr.rademacher(first, (2, 3)) * jr.bernoulli(second, 1.0) / 3


def test_a_law_without_an_exact_f_states_its_floor():
    x = np.eye(3)
    exact = Law(random_signs, lambda x: jnp.full((len(x), 2), 1 / 6), lambda x: jnp.full((len(x), 2), 1 / 36))
    options = {"widths": [8, 32, 128, 512], "p": 2, "replicates": 64}
    known, unknown = (rates.sweep(Target(law, domain=np.inf), x, **options) for law in (exact, random_signs))
    assert known.floor is None
    assert not unknown.expectation_is_exact
    assert "floor" in str(unknown)
    # The reference has 65,536 neurons, each of standard deviation 1/6, and the weights of d* sum to 3/4.
    scale = 0.75 / 6 / np.sqrt(65_536)
    assert 0.1 * scale < unknown.floor[0] < 3 * scale
    assert np.abs(unknown.errors - known.errors).max() < 3 * scale
    np.testing.assert_allclose(unknown.expected_squares, known.expected_squares, rtol=0.01)


def test_an_unknown_variance_is_estimated_over_all_the_inputs():
    # Each group of inputs meets its own draws, and here the sizes of the groups differ.
    x = plain.normal(1027, 3) * (1 + np.arange(1027) % 8)[:, None]
    (_, law), options = Sphere(3, 2).components()[0], {"widths": [4], "replicates": 1, "norm": "l2"}
    found = rates.sweep(Target(Law(law.draw, Sphere(3, 2))), x, **options).expected_squares
    # For a unit x, (σ − 1/4)² has mean 5/48 and deviation below 0.13. Each input meets 8,192 rows.
    assert found[0] / np.mean(np.sum(x * x, axis=1)) / (2 / 4) == pytest.approx(
        5 / 48, abs=4 * 0.13 / 8192**0.5
    )


def test_asking_for_an_interval_adds_replicates_until_it_is_that_narrow():
    options = {"widths": [16, 64, 256, 1024], "p": 2}
    result = rates.sweep(Extremal(), interval=0.04, replicates=2, **options)
    assert 0.02 < result.fit().high - result.fit().low <= 0.04
    np.testing.assert_allclose(
        result.errors, rates.sweep(Extremal(), replicates=result.replicates, **options).errors, rtol=1e-6
    )
    with pytest.raises(rates.InputError, match="past the limit"):
        rates.sweep(Extremal(), interval=1e-6, **options)


def test_a_wrong_mean_is_pointed_out():
    def report(mean):
        law = Law(
            random_signs, lambda x: jnp.full((len(x), 2), mean), lambda x: jnp.full((len(x), 2), 1 / 36)
        )
        return str(rates.sweep(Target(law, domain=np.inf), np.eye(3), widths=[8, 32, 128, 512], p=2))

    assert ["Check that" in report(mean) for mean in (1 / 6, 1 / 3)] == [False, True]

"""Covariances and Gaussian limits against draws of the laws themselves."""

import math

import numpy as np
import pytest

import rates
from rates import theory
from rates.claims import Z_LIMIT
from rates.targets import Coordinates, Extremal, Haar, Law, Layer, Lipschitz, Target, TwoSubspaces, Zonal

X = np.array([[1, -2, 2, 4]]) / 5
LEAKY = {"activation": "leaky-relu:0.5"}
TARGETS = {
    "two subspaces": lambda: TwoSubspaces(4, 3, **LEAKY),
    "haar": lambda: Haar(4, 3, **LEAKY),
    "lipschitz": lambda: Lipschitz(4, 3, **LEAKY),
    "zonal": lambda: Zonal(4, 3, density="absolute", **LEAKY),
    "coordinates": lambda: Coordinates(4, 3, **LEAKY),
    "layer": lambda: Layer(np.sin(np.arange(20)).reshape(5, 4), np.cos(np.arange(15)).reshape(3, 5), **LEAKY),
}


@pytest.mark.parametrize("name", TARGETS)
def test_f_and_the_covariance_are_those_of_the_draws(name):
    target, n = TARGETS[name](), 2**15
    network = rates.sample(target, n, sampler="iid")
    atoms, weights = network.neurons()
    products = np.asarray(atoms.matrices()) @ X[0]
    if name == "layer":
        hidden = network.w_in @ X[0]
        draws = n * network.w_out.T * np.maximum(hidden, 0.5 * hidden)[:, None]
    else:
        draws = n * weights[:, None] * np.maximum(products, 0.5 * products)
    centred = draws - target(X)
    excess = centred[:, :, None] * centred[:, None, :] - theory.limit_covariance(target, X, "iid")
    for sample in centred, excess:
        assert (np.abs(sample.mean(axis=0)) < Z_LIMIT * sample.std(axis=0) / math.sqrt(n)).all()


def test_splitting_by_sign_removes_the_variance_of_the_sign():
    """On a circle of radius r, a ReLU has mean r/π and mean square r²/4."""
    variances = np.array([0.2, 0.8]) * (1 / 4 - 1 / math.pi**2)
    for sampler, weights in {"hahn-jordan": [9 / 8, 1 / 8], "proportional": [3 / 4, 1 / 4]}.items():
        covariance = theory.limit_covariance(TwoSubspaces(4, 3), X, sampler)[0]
        np.testing.assert_allclose(covariance, variances @ weights * np.eye(3), atol=1e-12)


@pytest.mark.parametrize("p", [1, 2, 4])
def test_the_limit_on_the_extremal_target_is_a_gaussian_moment(p):
    limit = theory.limit_constant(Extremal(0.75), [[3, 0]], p, "proportional")
    assert limit == pytest.approx(theory.gaussian_moment(p) / 2, rel=1e-9 if p <= 2 else 0.01)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_limit_matches_gaussian_draws_with_correlated_outputs(p):
    target = TARGETS["haar"]()
    covariance = theory.limit_covariance(target, X)[0]
    draws = np.random.default_rng(1).multivariate_normal(np.zeros(3), covariance, 10**5)
    powers = (np.abs(draws) @ [1 / 2, 1 / 4, 1 / 8]) ** p
    assert abs(theory.limit_constant(target, X, p) ** p - powers.mean()) < Z_LIMIT * powers.std() / 10**2.5


def test_what_is_not_known_is_refused():
    def draw(key):
        return np.eye(2)

    known = Target(Law(draw, lambda x: abs(x), lambda x: x * x), shape=(2, 2))
    assert theory.limit_constant(known, [[1, 0]], 1) == pytest.approx(math.sqrt(2 / math.pi) / 2)
    for target, p, cause in [
        (known, 2, "only p = 1"),
        (known, 64, "1 to 8"),
        (Target(draw, shape=(2, 2)), 1, "exact"),
    ]:
        with pytest.raises(rates.InputError, match=cause):
            theory.limit_constant(target, [[1, 0]], p)

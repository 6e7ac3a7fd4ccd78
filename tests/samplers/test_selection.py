"""Greedy selection and refitting, against least squares done the slow way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rates.solvers import greedy
from rates.solvers.refit import eighths, pulled, solve


def by_trying_each(features, y, width):
    order = []
    for _ in range(width):

        def error(j):
            chosen = features[:, [*order, j]]
            return np.linalg.norm(chosen @ np.linalg.lstsq(chosen, y)[0] - y)

        order.append(min(set(range(features.shape[1])) - set(order), key=error))
    return order


@given(seed=st.integers(0, 99), outputs=st.integers(1, 4), shortlist=st.sampled_from([1, 3, 96]))
def test_each_step_takes_the_best_feature_whatever_the_shortlist(seed, outputs, shortlist):
    generator = np.random.default_rng(seed)
    features, y = generator.normal(1, 1, size=(41, 17)), generator.normal(size=(41, outputs))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(greedy, "_SHORTLIST", shortlist)
        found = greedy.select(features.T @ features, features.T @ y, 11)
    assert found.order.tolist() == by_trying_each(features, y, 11)
    np.testing.assert_allclose(
        found.weights(7), np.linalg.lstsq(features[:, found.order[:7]], y)[0], atol=1e-10
    )


def test_the_choices_stay_right_after_the_error_has_fallen_by_ten_orders():
    sizes = np.random.default_rng(0).permutation(np.logspace(0, -11, 300))
    features = np.linalg.qr(np.random.default_rng(1).normal(size=(300, 300)))[0] + 1e-3 * np.eye(300)
    gram = features.T @ features
    assert set(greedy.select(gram, gram @ sizes[:, None], 280).order[:270]) <= set(np.argsort(-sizes)[:280])


def test_zero_and_dependent_features_are_never_chosen():
    generator = np.random.default_rng(0)
    base = generator.normal(size=(41, 5))
    features = np.column_stack([base, 3 * base, np.zeros(41)])
    found = greedy.select(features.T @ features, features.T @ generator.normal(size=(41, 2)), 11)
    assert sorted(found.order % 5) == [0, 1, 2, 3, 4]
    assert 10 not in found.order


def test_the_ridge_pulls_towards_the_prior_and_a_silent_feature_keeps_it():
    generator = np.random.default_rng(0)
    features, y, prior = (generator.normal(size=shape) for shape in [(41, 7), (41, 2), (7, 2)])
    root = np.diag(np.sqrt(0.3 * np.sum(features**2, axis=0)))
    wanted = np.linalg.lstsq(np.vstack([features, root]), np.vstack([y, root @ prior]))[0]
    gram, cross = features.T @ features, features.T @ y
    np.testing.assert_allclose(solve(gram, cross, prior, 0.3), wanted)
    found = greedy.select(gram, pulled(gram, cross, prior, 0.3), 7, 0.3)
    np.testing.assert_allclose(found.weights(7), wanted[found.order])
    gram[0], gram[:, 0], cross[0] = 0, 0, 0
    np.testing.assert_array_equal(solve(gram, cross, prior, 0.3)[0], prior[0])


@given(points=st.integers(8, 5000))
def test_every_eighth_gets_rows(points):
    shares = np.bincount(eighths(points)) / points
    assert len(shares) == 8
    assert 1 / 16 <= shares.min() <= shares.max() <= 1 / 4

import jax
import jax.random as jr
import numpy as np
import pytest
from scipy import stats

import rates
from rates.precision import computing_in
from rates.randomness import key_for, normal_rows, unit_rows


@pytest.fixture(scope="module")
def normals():
    """Rows come from neighbouring keys, as neurons do, and columns from neighbouring counters."""
    draw = jax.vmap(lambda i: normal_rows(jr.fold_in(key_for(0, "network"), i), 8, 32).ravel())
    return np.asarray(jax.jit(draw)(np.arange(16384)), float)


def test_normals_are_normal_in_the_bulk_and_in_the_tails(normals):
    assert stats.kstest(normals.ravel()[:1_000_000], "norm").pvalue > 1e-4
    for level in (1, 3, 4):
        assert (
            stats.binomtest(
                int((np.abs(normals) > level).sum()), normals.size, 2 * stats.norm.sf(level)
            ).pvalue
            > 1e-4
        )


@pytest.mark.parametrize("transform", [np.positive, np.square, np.sign])
def test_normals_are_independent_within_a_key_and_between_keys(normals, transform):
    values = stats.zscore(transform(normals))
    within = (values.T @ values / np.sqrt(len(values)))[np.triu_indices(values.shape[1], 1)]
    between = (values[1:].T @ values[:-1] / np.sqrt(len(values))).ravel()
    for z in (within, between):
        assert np.abs(z).max() < stats.norm.isf(1e-4 / len(z))
        assert abs(np.mean(z**2) - 1) < 4 * np.sqrt(2 / len(z))


def test_fewer_rows_are_a_prefix_and_float64_draws_the_same():
    key = key_for(1, "network")
    narrow = jax.jit(unit_rows, static_argnums=(1, 2))(key, 3, 5)
    with computing_in("float64"):
        wide = np.asarray(jax.jit(unit_rows, static_argnums=(1, 2))(key, 7, 5))
    np.testing.assert_allclose(np.linalg.norm(wide, axis=1), 1, rtol=1e-14)
    np.testing.assert_allclose(narrow, wide[:3], rtol=1e-5)


def test_keys_differ_by_seed_purpose_and_replicate():
    keys = [
        key_for(s, purpose, r)
        for s in (0, 1, 2**32, 2**70)
        for purpose in ("network", "inputs")
        for r in (0, 1)
    ]
    assert len({tuple(np.asarray(jr.key_data(key))) for key in keys}) == len(keys)


@pytest.mark.parametrize(
    ("name", "statistic", "law"),
    [
        ("sphere", lambda x: x[:, 0], stats.uniform(-1, 2)),
        ("gaussian", lambda x: (x**2).sum(axis=1), stats.chi2(3)),
        ("decaying:2", lambda x: x[:, 2], stats.norm(0, 1 / 9)),
        ("cube", lambda x: x[:, 1], stats.uniform(-1, 2)),
        ("student-t:3", lambda x: (x**2).mean(axis=1), stats.f(3, 3)),
    ],
)
def test_input_measures_have_their_laws(name, statistic, law):
    x = jax.jit(rates.inputs.named(name).sample, static_argnums=(1, 2))(key_for(0, "inputs"), 20_000, 3)
    assert stats.kstest(statistic(np.asarray(x, float)), law.cdf).pvalue > 1e-4

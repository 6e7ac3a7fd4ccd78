import itertools
import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rates
from rates.precision import computing_in
from rates.spaces import Lip, Lq, bochner_norm, operator_norm, weak_star
from tests import plain

NORMS = [weak_star, Lq(1), Lq(1.5), Lq(2), Lq(7), Lq(math.inf), Lip(7)]
vectors = arrays(float, 7, elements=st.floats(-1e3, 1e3).map(lambda value: round(value, 6)))


@pytest.mark.parametrize("norm", NORMS, ids=lambda norm: norm.name)
@given(y=vectors, z=vectors, scale=st.integers(-50, 50))
def test_norm_axioms(norm, y, z, scale):
    with computing_in("float64"):
        of_y, of_z, of_sum, of_scaled = np.asarray(jax.jit(norm)(np.array([y, z, y + z, scale / 7 * y])))
    assert (of_y > 0) == y.any()
    assert of_sum <= (of_y + of_z) * (1 + 1e-12)
    assert of_scaled == pytest.approx(abs(scale) / 7 * of_y, rel=1e-12)


@pytest.mark.parametrize("q", [1, 1.5, 2, 7, math.inf])
def test_lq_agrees_with_numpy(q):
    y = plain.normal(5, 11)
    np.testing.assert_allclose(jax.jit(Lq(q))(y), np.linalg.norm(y, q, axis=1), rtol=2e-6)


@pytest.mark.parametrize("norm", NORMS, ids=lambda norm: norm.name)
def test_numpy_stays_numpy_and_agrees_with_jax(norm):
    y = np.vstack([plain.normal(5, 7), np.zeros(7), np.eye(1, 7) * 1e300 + 1e-300])
    with computing_in("float64"):
        traced = np.asarray(jax.jit(norm)(y))
    assert isinstance(norm(y), np.ndarray)
    np.testing.assert_allclose(norm(y), traced, rtol=1e-13)


def test_weak_star_weights_start_at_one_half():
    assert weak_star(np.array([-3.0])) == 1.5
    assert weak_star(np.array([1.0, -2.0, 4.0])) == 1.5


@pytest.mark.parametrize(
    ("size", "p"), [(1e-3, 64), (10, 39), (1e-30, 2), (1e30, 2), (3, 1e6), (3, math.inf)]
)
def test_bochner_norm_neither_overflows_nor_underflows_in_float32(size, p):
    norms = np.array([size, size / 2, 0], np.float32)
    assert float(bochner_norm(norms, p)) == pytest.approx(
        size * ((1 + 0.5**p) / 3) ** (1 / p), rel=1e-5, abs=0
    )


@pytest.mark.parametrize("norm", NORMS, ids=lambda norm: norm.name)
def test_zero_has_norm_zero_and_a_finite_gradient(norm):
    value, gradient = jax.jit(jax.value_and_grad(norm))(np.zeros(7))
    assert value == 0
    assert np.isfinite(gradient).all()


def test_lip_norm_is_the_larger_of_height_and_slope():
    space = Lip(9)
    assert space.points == (0, 1, 1 / 2, 1 / 4, 3 / 4, 1 / 8, 3 / 8, 5 / 8, 7 / 8)
    t = np.array(space.points)
    assert space(3 * np.abs(t - 0.5)) == 3
    assert space(5 + t) == 6


@pytest.mark.parametrize(("r", "q"), [(1, 1.5), (1, math.inf), (math.inf, math.inf), (2, math.inf), (2, 2)])
def test_operator_norm_is_the_largest_stretch(r, q):
    operator = plain.normal(4, 3)
    corners = np.array([corner for corner in itertools.product([-1, 0, 1], repeat=3) if any(corner)])
    x = np.vstack([corners, plain.normal(50_000, 3)])
    stretch = np.linalg.norm(x @ operator.T, q, axis=1) / np.linalg.norm(x, r, axis=1)
    assert float(operator_norm(operator, Lq(r), Lq(q))) == pytest.approx(stretch.max(), rel=1e-3)


def test_spaces_without_a_norm_are_refused():
    with pytest.raises(rates.InputError, match="q ≥ 1"):
        Lq(0.5)
    with pytest.raises(rates.InputError, match="no closed form"):
        operator_norm(np.ones((3, 3)), Lq(3), Lq(2))

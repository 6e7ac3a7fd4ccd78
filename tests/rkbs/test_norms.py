"""Least norms, against closed forms and against cvxpy on the primal program."""

import math

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rates import rkbs
from rates.rkbs import Discrete, Integral, Lp, Normal, Sum, Uniform, refinement
from rates.rkbs.search import GreatCircles

X = np.column_stack([[-1, -0.5, 0, 0.5, 1], np.ones(5)])
Y = np.array([1, 0, 0.5, -0.5, 1])


def circle(count):
    angles = 2 * math.pi * (np.arange(count) + 0.3) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def sphere(count, dim, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, dim))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_the_default_is_the_arc_cosine_norm():
    lengths = np.linalg.norm(X, axis=1)
    t = np.arccos(np.clip(X @ X.T / np.outer(lengths, lengths), -1, 1))
    kernel = np.outer(lengths, lengths) * (np.sin(t) + (math.pi - t) * np.cos(t)) / (4 * math.pi)
    exact = math.sqrt(Y @ np.linalg.solve(kernel, Y))
    assert type(rkbs.norm(X, Y)) is float and rkbs.norm(X, Y) == pytest.approx(exact, rel=1e-10)
    assert rkbs.norm(X[:, :1], Y, bias=True) == pytest.approx(exact, rel=1e-10)
    assert rkbs.interpolate(X, Y, nodes=256).norm == pytest.approx(exact, rel=1e-9)


@pytest.mark.parametrize("p", [1.02, 1.5, 2, 3, 10])
@pytest.mark.parametrize("dim", [2, 3, 7])
def test_one_point_has_a_closed_form_between_the_bounds(p, dim):
    q, x = p / (p - 1), 2 * sphere(1, dim)
    log_moment = math.lgamma((q + 1) / 2) + math.lgamma(dim / 2) - math.lgamma((q + dim) / 2)
    exact = 3 / 2 / (math.exp(log_moment) / (2 * math.sqrt(math.pi))) ** (1 / q)
    found = rkbs.interpolate(x, [3], Lp(p), tolerance=1e-6 if dim == 2 else 0.02)
    assert found.converged and found.lower * (1 - 1e-12) <= exact <= found.upper * (1 + 1e-12)


@pytest.mark.parametrize(
    "space",
    [
        Lp(2, "leaky-relu:0.3"),
        Lp(2, "relu", Normal(2, [0, 2]), bias=True),
        Lp(2, "cosine", Uniform(3)),
        Lp(2, "cosine", Normal(2), bias=True),
    ],
    ids=str,
)
def test_quadrature_brackets_each_exact_kernel(space):
    x, y = sphere(9, 3) * np.linspace(1, 2, 9)[:, None], np.sin(np.arange(9))
    exact, sampled = rkbs.interpolate(x, y, space), rkbs.interpolate(x, y, space, nodes=8192)
    assert exact.certified and not sampled.certified and sampled.quadrature_error > 0
    assert sampled.lower <= exact.norm <= sampled.upper < 1.1 * sampled.lower
    np.testing.assert_allclose([exact(x), sampled(x)], [y, y], atol=1e-9)


def test_the_bounds_cover_the_norm_and_close_to_a_tolerance():
    x, y = sphere(30, 5), np.cos(np.arange(30))
    exact = rkbs.norm(x, y)
    rough = [rkbs.interpolate(x, y, nodes=512, seed=seed) for seed in range(20)]
    assert all(found.lower <= exact <= found.upper for found in rough)
    # The rule's own optimum is too large; the estimate removes most of that.
    own = [math.sqrt(np.mean(found.parts[0].density ** 2)) for found in rough]
    assert abs(np.mean([found.norm for found in rough]) - exact) < (np.mean(own) - exact) / 2
    fine = rkbs.interpolate(x, y, Lp(2 + 1e-9), tolerance=5e-3)
    assert fine.nodes > 1024 and fine.lower <= exact <= fine.upper <= fine.lower + 5e-3 * fine.norm


def test_streamed_features_give_the_stored_answer(monkeypatch):
    x, y = sphere(40, 4), np.cos(np.arange(40))
    stored = rkbs.interpolate(x, y, Lp(1.5), tolerance=0.5)
    monkeypatch.setattr(refinement, "_LARGE", 0)
    monkeypatch.setattr(refinement, "solve_on", None)
    streamed = rkbs.interpolate(x, y, Lp(1.5), tolerance=0.5)
    assert streamed.norm == pytest.approx(stored.norm, rel=1e-4)
    np.testing.assert_allclose(streamed(x), y, atol=1e-4)


@pytest.mark.parametrize(("inner", "outer"), [((1.5,), 1), ((1,), 1), ((2, 2, 2), 1), ((1, 3, 1.25), 2)])
def test_sums_agree_with_cvxpy_on_the_direct_sum_of_features(inner, outer):
    nodes, chances = 3 * circle(41), np.linspace(1, 2, 41) / 61.5
    functions = {"relu": lambda t: t.clip(0), "tanh": np.tanh, "cosine": np.cos}
    leaves = [Lp(p, name, Discrete(nodes, chances)) for p, name in zip(inner, functions, strict=False)]
    found = rkbs.interpolate(X, Y, Sum(leaves, outer))
    h = [cp.Variable(41) for _ in inner]
    f = sum(σ(X @ nodes.T) * chances @ part for σ, part in zip(functions.values(), h, strict=False))
    norms = [cp.pnorm(cp.multiply(chances ** (1 / p), part), p) for p, part in zip(inner, h, strict=True)]
    sizes = cp.Variable(len(inner))
    best = cp.Problem(cp.Minimize(cp.pnorm(sizes, outer)), [f == Y, cp.hstack(norms) <= sizes]).solve()
    assert found.certified and found.norm == pytest.approx(best, rel=2e-6)
    np.testing.assert_allclose(found.part_norms, sizes.value, atol=2e-3 * best)
    np.testing.assert_allclose(sum(part(X) for part in found.parts), Y, atol=1e-9)


def test_each_part_of_the_split_has_the_norm_reported():
    leaves = [Lp(1.5), Lp(2, "cosine", Uniform(4)), Integral("leaky-relu:0.5", Uniform(0.5))]
    found = rkbs.interpolate(X, Y, Sum([leaves[0] + leaves[2], leaves[1]], 2))
    for leaf, part, norm in zip(found.space.leaves(), found.parts, found.part_norms, strict=True):
        assert rkbs.norm(X, part(X), space=leaf) == pytest.approx(norm, rel=1e-4, abs=1e-9)


def test_the_l2_sum_has_the_sum_of_the_kernels():
    leaves = [Lp(), Lp(2, "cosine", Normal(3))]
    exact = math.sqrt(Y @ np.linalg.solve(leaves[0].kernel(X) + leaves[1].kernel(X), Y))
    assert rkbs.norm(X, Y, space=Sum(leaves, 2)) == pytest.approx(exact, rel=1e-6)


def test_the_f1_norm_is_proved_on_the_circle():
    found = rkbs.interpolate(X, Y, Integral())
    atoms = found.parts[0]
    assert found.certified and found.norm == pytest.approx(3 + 4 * math.sqrt(5), rel=1e-6)
    assert len(atoms.weights) <= 5 and np.abs(atoms.weights).sum() == pytest.approx(found.norm)
    assert np.abs((circle(5000) @ X.T).clip(0) @ found.certificate).max() <= 1 + 1e-9
    assert found.certificate @ Y == pytest.approx(found.lower)
    np.testing.assert_allclose(atoms.network(X)[:, 0], Y, atol=1e-9)


@pytest.mark.parametrize(("dim", "slack"), [(3, 1e-6), (4, 1e-3)])
def test_one_neuron_has_f1_norm_one(dim, slack):
    x = sphere(12, dim)
    found = rkbs.interpolate(x, (x @ x[0]).clip(0), Integral())
    assert found.certified == (dim == 3) and found.norm == pytest.approx(1, rel=slack)


@pytest.mark.parametrize("leak", [0, 0.4])
def test_the_search_in_three_dimensions_beats_a_fine_net(leak):
    net, rng = sphere(40_000, 3), np.random.default_rng(1)
    for count in (1, 2, 5, 11, 23):
        x = rng.normal(size=(count, 3))
        x = np.vstack([x, -2 * x[:1], x[:1], 0 * x[:1], [[0, 0, 1]]])
        v = rng.normal(size=(len(x), 1)) + count % 2
        w, scores = GreatCircles(x, Lp(1, f"leaky-relu:{leak}").activation).search(v, x[:0])
        best, reached = (np.abs(np.maximum(t, leak * t) @ v).max() / len(x) for t in (net @ x.T, w @ x.T))
        assert best <= reached == pytest.approx(np.abs(scores).max())
        np.testing.assert_allclose(np.linalg.norm(w, axis=1), 1)


def test_a_users_function_may_be_numpy_or_jax():
    named = rkbs.norm(X, Y, 1.5, activation="tanh", measure=Uniform(4))
    for function in (lambda t: np.tanh(4 * t), lambda t: jnp.tanh(4 * t)):
        assert rkbs.norm(X, Y, 1.5, activation=function) == pytest.approx(named, rel=2e-6)
    assert not jax.config.jax_enable_x64


def test_a_users_measure_is_sampled():
    measure = rkbs.Sampled(lambda rng, count, dim: rng.normal(size=(count, dim)))
    found = rkbs.interpolate(X, Y, Lp(2, "relu", measure), nodes=4096)
    assert found.lower <= rkbs.norm(X, Y, measure=Normal()) <= found.upper


def test_close_points_on_the_circle_keep_their_accuracy():
    # The norm of a step over a gap grows like 1/gap, long after the kernel matrix has lost it.
    norms = [rkbs.norm(np.vstack([X, [gap, 1]]), [*Y, 1.5]) * gap for gap in (1e-6, 1e-9)]
    assert norms[1] == pytest.approx(norms[0], rel=1e-4)

"""The parts that other solvers build on: losses, searches and the optax loop."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rates.activations import leaky_relu
from rates.precision import computing_in
from rates.samplers.points import on_circle
from rates.solvers.losses import NAMED, Huber, WeakStarPower
from rates.solvers.moving import move
from rates.solvers.oracles import Circle, Multistart
from rates.solvers.threads import one_blas_pool

NONE = np.zeros((0, 2))


@pytest.mark.parametrize(
    "loss", [*NAMED.values(), Huber(0.3), WeakStarPower(1), WeakStarPower(2.5)], ids=repr
)
def test_each_loss_agrees_with_its_derivative_and_conjugate(wavy, loss):
    f, y = wavy(dim=3, outputs=3, labels=loss.classifies)
    with computing_in("float64"):
        gradient = jax.jit(jax.grad(loss.mean))(f, y)
    v = -loss.derivative(f, y)
    np.testing.assert_allclose(-v / len(y), gradient, atol=1e-12)
    # Fenchel and Young: equality at the derivative, and a lower bound everywhere else.
    assert loss.mean(f, y) + np.sum(v * f) / len(y) == pytest.approx(loss.dual_mean(v, y))
    assert loss.mean(f[::-1], y) + np.sum(v * f[::-1]) / len(y) > loss.dual_mean(v, y)


@pytest.mark.parametrize("loss", NAMED.values(), ids=repr)
def test_the_conjugates_derivatives_match_differences(wavy, loss):
    _, y = wavy(labels=True)
    low, high = (edge.clip(-2, 2) for edge in loss.box(y))
    v, step = low + 0.3 * (high - low), 1e-4
    below, at, above = (loss.conjugate(v + k * step, y) for k in (-1, 0, 1))
    slope, curvature = loss.conjugate_derivatives(v, y)
    np.testing.assert_allclose(slope, (above - below) / (2 * step), atol=1e-6)
    np.testing.assert_allclose(curvature, (above - 2 * at + below) / step**2, atol=1e-5)


@pytest.mark.parametrize(("outputs", "signed"), [(1, False), (1, True), (3, False)])
@pytest.mark.parametrize("leak", [0, 0.4])
@pytest.mark.parametrize("samples", [1, 2, 31])
def test_the_circle_search_is_never_beaten_by_a_fine_grid(wavy, outputs, signed, leak, samples):
    x, dual = wavy(samples, outputs=outputs, seed=samples)
    found = Circle(x, leaky_relu(leak)).search(dual, NONE, signed)

    def scores(neurons):
        return np.maximum(neurons @ x.T, leak * neurons @ x.T) @ dual / samples

    def best(values):
        return values.max() if signed else np.linalg.norm(values, axis=1).max()

    np.testing.assert_allclose(np.linalg.norm(found.neurons, axis=1), 1)
    np.testing.assert_allclose(found.scores, scores(found.neurons), atol=1e-13)
    assert best(found.scores) >= best(scores(on_circle(np.linspace(0, 2 * np.pi, 20001)))) - 1e-13


def test_the_multistart_finds_what_the_exact_search_does(wavy):
    x, dual = wavy(31)
    exact, found = (np.abs(kind(x).search(dual, NONE).scores).max() for kind in (Circle, Multistart))
    assert found == pytest.approx(exact, rel=1e-4)


def distance(point, goal, key):
    return jnp.sum((point["at"] - goal) ** 2)


def test_moving_reaches_the_minimum_and_compiles_once(compilations):
    goal, start = np.array([1.0, -2.0]), {"at": np.zeros(2)}
    with computing_in("float64"):
        short = move(distance, start, goal, steps=3, rate=0.01)
        before = len(compilations)
        long = move(distance, start, goal, steps=500, rate={"at": 0.1})
    assert len(compilations) == before and np.abs(short["at"]).max() < 0.03
    np.testing.assert_allclose(long["at"], goal, atol=1e-5)


def test_thread_limits_are_restored_whichever_call_ends_first():
    def threads():
        return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before, first, second = threads(), one_blas_pool(), one_blas_pool()
        first.__enter__()
        second.__enter__()
        assert all(
            count == (1 if "scipy.libs" in path else before[path]) for path, count in threads().items()
        )
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert threads() == before

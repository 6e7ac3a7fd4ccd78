"""The worst input against closed forms and brute force, and the linear program against its own promise."""

import math

import numpy as np
import pytest

import rates
from rates.spaces import Lip
from rates.targets import Atoms, Coordinates, Layer, Lipschitz, Sphere, Target


def by_hand(network, x):
    products = np.einsum("mjd,pd->pjm", network.operators, x)
    return np.maximum(products, network.activation.leak * products) @ network.weights


def circle(count):
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("n", [16, 63])
def test_equispaced_neurons_have_the_known_largest_error(n):
    lines = n * (1 + n % 2)
    found = rates.worst_input(Sphere(2, 1), Atoms(circle(n)[:, None], np.full(n, 1 / n)), norm="strong")
    expected = 1 / math.pi - 1 / math.tan(math.pi / lines) / lines
    assert found.exact and found.error - 1e-15 <= expected <= found.upper + 1e-15 < found.error + 3e-10
    assert found.constant == pytest.approx(math.sqrt(n) * expected, rel=1e-5)


def test_a_spike_between_any_usual_grid_is_found_on_the_circle():
    """A second difference of three neurons is a tent that is 2e-5 wide, and zero elsewhere."""
    angles = 1 + np.array([-1e-5, 0, 1e-5])
    rows = np.column_stack([np.cos(angles), np.sin(angles)])[:, None]
    found = rates.worst_input(Atoms(rows[1:2], [2 * math.cos(1e-5)]), Atoms(rows[::2], [1, 1]), norm="strong")
    assert found.error == pytest.approx(math.sin(1e-5), abs=4e-10)
    assert "exact" in repr(found)


def test_the_bracket_holds_in_the_lipschitz_norm():
    target = Lipschitz(2, 5, activation="leaky-relu:0.1")
    network, x = rates.sample(target, 7, sampler="iid"), circle(4096)
    errors = (by_hand(network, x) - target(x))[:, np.argsort(Lip(5).points)]
    grid = max(np.abs(errors).max(), 4 * np.abs(np.diff(errors)).max())
    found = rates.worst_input(target, network, norm="strong")
    assert grid <= found.upper <= grid * 1.001


def test_the_circle_of_l1_has_corners():
    found = rates.worst_input(Atoms([[[1, 0.5]]], [2], domain=1), Atoms([[[1, 0]]], [0], domain=1))
    np.testing.assert_allclose([*found.x, found.error], [1, 0, 1], atol=1e-9)


def test_ascent_matches_a_fine_grid_on_the_sphere():
    target = Sphere(3, 1)
    network = rates.sample(target, 32)
    x = np.random.default_rng(0).normal(size=(40_000, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    grid = np.abs(by_hand(network, x) - 1 / 4).max() / 2
    found = rates.worst_input(target, network)
    assert grid <= found.error <= 1.02 * grid and np.linalg.norm(found.x) == pytest.approx(1)
    assert not found.exact and "lower bound" in repr(found)


def test_ascent_on_the_cube_finds_the_coordinates_that_were_never_drawn():
    target = Coordinates(64)
    network = rates.sample(target, 16)
    missed = 1 - network.operators.any(axis=(0, 1)).mean()
    assert rates.worst_input(target, network, norm="strong").error == pytest.approx(missed, rel=1e-4)


def test_with_biases_the_worst_input_may_be_inside_the_ball():
    """tanh(4s + 1) − tanh(4s − 1) peaks at s = 0."""
    one, other = (Layer([[4, 0]], [[1]], [bias], activation="tanh") for bias in (1, -1))
    found = rates.worst_input(one, other, norm="strong")
    assert found.error == pytest.approx(2 * math.tanh(1), rel=1e-6) and found.constant is None


def test_a_network_is_at_no_distance_from_itself():
    network = Atoms(circle(16)[:, None], np.linspace(-1, 2, 16))
    assert rates.worst_input(network, network).error == 0


def test_every_narrow_network_is_blind_to_a_vertex():
    random = np.random.default_rng(0)
    w_in = random.normal(size=(13, 53)) * np.logspace(-12, 3, 13)[:, None]
    network = Layer(np.vstack([w_in, w_in[:2], 0 * w_in[:1]]), np.ones((3, 16)), np.ones(16))
    v = rates.blind_spot(network)
    assert np.abs(v).max() == 1 and (np.abs(v) == 1).sum() >= 53 - 13
    assert (np.abs(w_in @ v) < 1e-7 * np.abs(w_in).max(axis=1)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rates.blind_spot(Layer(np.eye(3), np.ones((1, 3)))), "span all 3"),
        (lambda: rates.blind_spot(Layer(np.ones((1024, 1025)), np.ones((1, 1024)))), "past the limit"),
        (lambda: rates.blind_spot(Sphere()), "finite network"),
        (lambda: rates.worst_input(Sphere(3, 1), Sphere(3, 1)), "finite network"),
        (lambda: rates.worst_input(Sphere(3, 2), Layer(np.eye(3), np.ones((1, 3)))), "same shape"),
        (lambda: rates.worst_input(Sphere(3, 1), Layer(np.eye(3), np.ones((1, 3))), starts=10**12), "GB"),
        (
            lambda: rates.worst_input(Target(lambda key: [[1.0]], shape=(1, 1)), Layer([[1]], [[1]])),
            "mean",
        ),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(rates.InputError, match=cause):
        call()

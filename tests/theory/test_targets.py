"""What the built-in targets say about their own norm."""

import numpy as np
import pytest
from scipy.optimize import linprog

import rates
from rates.targets import Atoms, Lipschitz, catalogue


@pytest.mark.parametrize("name", [name for name in catalogue.NAMED if name != "singular-parts"])
def test_no_lighter_measure_gives_a_minimal_target(name):
    """The least mass that fits the first output on the circle of inputs is a lower bound on the F₁ norm."""
    target = catalogue.named(name, outputs=2, **({} if "extremal" in name else {"dim": 2}))
    angles = np.arange(96) * 2 * np.pi / 96
    x = np.column_stack([np.cos(angles), np.sin(angles)])
    rows = x / np.linalg.norm(x, target.domain.dual.q, axis=1, keepdims=True)
    features = np.maximum(x @ rows.T, 0)
    lightest = linprog(np.ones(192), A_eq=np.hstack([features, -features]), b_eq=target(x)[:, 0])
    # Each of the four jumps of the step density hides one cell of the grid.
    assert target.minimal and lightest.fun == pytest.approx(
        target.mass, rel=5 / 96 if name == "zonal-step" else 0.005
    )


def test_other_targets_say_that_their_mass_is_an_upper_bound():
    fast = Lipschitz(4, 65, frequency=8)
    order, x = np.argsort(fast.codomain.points), np.eye(4)
    assert not fast.minimal and 0 < 64 * np.abs(np.diff(fast(x)[:, order])).max() <= 0.75 / np.pi
    assert not Atoms([[[1.0, 0.0]]], [1.0]).minimal


def test_lipschitz_operators_have_norm_one_and_meshes_nest():
    coarse, fine = (Lipschitz(5, outputs, bias=True) for outputs in (5, 33))
    network = rates.sample(fine, 64, dtype="float64")
    curves = network.operators[:, np.argsort(fine.codomain.points)]
    assert network.weight_norm == pytest.approx(1)
    np.testing.assert_allclose(np.linalg.norm(curves, axis=2).max(axis=1), 1)
    assert 0.5 < 32 * np.linalg.norm(np.diff(curves, axis=1), axis=2).max() <= 1
    x = np.random.default_rng(0).normal(size=(7, 5))
    np.testing.assert_allclose(fine(x)[:, :5], coarse(x), atol=1e-14)


@pytest.mark.parametrize("options", [{"dim": 1}, {"outputs": 1}])
def test_a_lipschitz_target_needs_two_coordinates_and_two_points(options):
    with pytest.raises(rates.InputError, match="two"):
        Lipschitz(**options)

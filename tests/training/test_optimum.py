"""The objective, the gap and the network, against cvxpy and against plain formulas."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rates
from experiments.benchmarks.training_peers import cone_program, data_term, group_lasso
from rates.samplers.points import on_circle
from rates.training.source import CircleSource

pytestmark = pytest.mark.filterwarnings("error::rates.StoppedShort")
LOSSES = ["squared", "absolute", "huber:0.2", "logistic", "hinge"]


def optimum(program):
    return program.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-9)


def check(solved, best, x, y, loss="squared", p=None):
    """The gap brackets the optimum, and the objective is that of the network that came back."""
    assert solved.certified and solved.converged
    assert solved.objective == pytest.approx(best, rel=1e-6)
    assert solved.objective - solved.gap <= best * (1 + 3e-8)
    recomputed = data_term(solved.network(x), y, loss, p).value + solved.penalty * solved.network.weight_norm
    assert solved.objective == pytest.approx(recomputed, rel=1e-7)
    assert solved.width <= y.size


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("bias", [False, True])
def test_every_scalar_loss_matches_the_cone_program(wavy, loss, bias):
    x, y = wavy(dim=2 - bias, labels=loss in LOSSES[3:])
    lifted = np.column_stack([x, np.ones(len(x))]) if bias else x
    solved = rates.train(x, y[:, 0], 3e-3, loss=loss, bias=bias)
    assert isinstance(solved.network, rates.targets.Layer)
    check(solved, optimum(cone_program(lifted, y, 3e-3, loss)), x, y, loss)


@pytest.mark.parametrize("p", [1, 1.25, 2, 4])
@pytest.mark.parametrize("outputs", [1, 3])
def test_weak_star_matches_the_cone_program(wavy, p, outputs):
    x, y = wavy(17, outputs=outputs)
    solved = rates.train(x, y, 2e-3, norm="weak-star", p=p)
    assert isinstance(solved.network, rates.targets.Atoms)
    check(solved, optimum(cone_program(x, y, 2e-3, p=p)), x, y, p=p)


def test_leaky_relu_matches_the_cone_program(wavy):
    x, y = wavy()
    check(
        rates.train(x, y, 1e-3, activation="leaky-relu:0.3"),
        optimum(cone_program(x, y, 1e-3, leak=0.3)),
        x,
        y,
    )


@pytest.mark.parametrize(("loss", "outputs"), [*((loss, 3) for loss in LOSSES), ("squared", 1)])
def test_the_group_lasso_matches_cvxpy_on_a_dictionary(wavy, loss, outputs):
    x, y = wavy(29, 5, outputs, labels=loss in LOSSES[3:])
    neurons = np.random.default_rng(1).normal(size=(61, 5))
    features = np.maximum(x @ neurons.T, 0) / np.linalg.norm(neurons, axis=1)
    solved = rates.train(x, y, 1e-2, loss=loss, dictionary=neurons)
    check(solved, optimum(group_lasso(features, y, 1e-2, loss)), x, y, loss)
    assert solved.width < len(neurons)


def test_vector_outputs_on_the_circle_beat_every_grid(wavy):
    x, y = wavy(13, outputs=3)
    solved = rates.train(x, y, 1e-2)
    grid = on_circle(np.linspace(0, 2 * np.pi, 400))
    with_its_neurons = np.vstack([grid, solved.network.w_in])
    check(solved, optimum(group_lasso(np.maximum(x @ with_its_neurons.T, 0), y, 1e-2)), x, y)


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from(LOSSES), st.integers(1, 2), st.floats(-5, 0))
def test_the_certificate_proves_the_gap_on_awkward_data(seed, samples, loss, outputs, exponent):
    """Small whole numbers give repeated, zero, parallel and opposite inputs."""
    random = np.random.default_rng(seed)
    x, y = random.integers(-2, 3, (samples, 2)), random.choice([-1.0, 1.0], (samples, outputs))
    with warnings.catch_warnings(record=True, action="always", category=rates.StoppedShort) as warned:
        solved = rates.train(x, y, 10**exponent, loss=loss)
    grid = on_circle(np.linspace(0, 2 * np.pi, 2001))
    # A known limit: round-off can stop a piecewise linear loss short on degenerate data at a tiny penalty.
    degenerate = loss in ("absolute", "hinge") and exponent < -3
    assert solved.converged or (degenerate and warned and solved.relative_gap < 1e-3)
    assert solved.width <= y.size
    assert np.linalg.norm(solved.certificate(grid), axis=1).max() <= 1 + 1e-9


def test_the_certificate_is_the_sign_of_each_neuron(wavy):
    solved = rates.train(*wavy(), 1e-3, tolerance=1e-9)
    signs = np.sign(solved.network.w_out.T)
    np.testing.assert_allclose(solved.certificate(solved.network.w_in), signs, atol=1e-5)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_units_do_not_matter(wavy, scale, loss):
    x, y = wavy()
    power = 2 if loss == "squared" else 1
    scaled = rates.train(x * 1e3, y * scale, 1e-2 * 1e3 * scale ** (power - 1), loss=loss)
    plain = rates.train(x, y, 1e-2, loss=loss)
    assert scaled.objective / scale**power == pytest.approx(plain.objective, rel=2e-6)


@pytest.mark.parametrize("norm", ["strong", "weak-star"])
def test_debiasing_undoes_the_shrinkage_of_the_closed_form(norm):
    """For |x₁| − |x₂| on the circle, the minimiser is the target times 1 − λ/κ."""
    x = on_circle(np.linspace(0, 2 * np.pi, 1024, endpoint=False))
    y, kappa = np.abs(x) @ [[1], [-1]], 1 / 4 - 1 / (2 * np.pi)
    solved = rates.train(
        x, y, 0.02 / (4 if norm == "weak-star" else 1), norm=norm, debias=True, tolerance=1e-9
    )
    assert solved.width == 4
    np.testing.assert_allclose(solved.penalised(x), (1 - 0.02 / kappa) * y, atol=1e-4)
    np.testing.assert_allclose(solved.network(x), y, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "absolute"}, {"loss": "logistic"}, {"norm": "weak-star"}], ids=str
)
def test_debiasing_fits_better_at_bregman_distance_zero(wavy, options):
    loss, p = options.get("loss", "squared"), 2 if "norm" in options else None
    x, y = wavy(outputs=2, labels=loss == "logistic")
    solved = rates.train(x, y, 1e-2, debias=True, tolerance=1e-7, **options)
    before, after = (
        data_term(network(x), y, loss, p).value for network in (solved.penalised, solved.network)
    )
    assert after < 0.99 * before
    pairing = np.mean(np.sum(solved.dual * solved.network(x), axis=1)) / solved.penalty
    assert pairing == pytest.approx(solved.network.weight_norm, rel=1e-3)


@pytest.mark.parametrize("phases", [(0.0,), (0.0, 0.4, 1.1)])
def test_the_source_target_is_recovered_exactly_for_p_one(phases):
    source, x = CircleSource(phases), on_circle(np.linspace(0, 2 * np.pi, 4000, endpoint=False))
    operators = np.random.default_rng(0).normal(size=(5, len(phases), 2))
    integrals = np.einsum("kji,ij->k", np.maximum(operators @ x.T, 0), source.omega(x)) / len(x)
    np.testing.assert_allclose(source.zeta(operators), integrals, atol=1e-5)

    # Exact recovery is degenerate: the solver can stop short of 1e-6 there, as docs/training.md says.
    solved = rates.train(x[7::50], source.target(x[7::50]), 5e-3, norm="weak-star", p=1, tolerance=1e-4)
    assert solved.norm == pytest.approx(2.5, rel=1e-3)
    assert 0 <= source.bregman(solved.network) + 1e-12 < 1e-2
    assert source.bregman(rates.targets.Atoms(on_circle([np.add(phases, np.pi / 4)]), [3])) == pytest.approx(
        3
    )


def test_one_sample_with_two_signs_needs_two_operators():
    solved = rates.train([[1.0, 0.0]], [[1.0, -1.0]], 1e-2, norm="weak-star", p=1)
    assert solved.width == 2 and solved.norm == pytest.approx(2, rel=1e-5)

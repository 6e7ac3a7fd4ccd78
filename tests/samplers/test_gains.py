"""The rates and gains of the better samplers, against closed forms and theory."""

import math

import numpy as np
import pytest
from scipy.stats import kstest

import rates
from rates.samplers import Greedy, Importance, Move, Refit, as_sampler, points
from rates.targets import Layer, Sphere, TwoSubspaces, Zonal

WIDTHS = [16, 32, 64, 128, 256, 512]


def swept(target, sampler, widths=WIDTHS, replicates=4, **options):
    options = {"p": 2, "norm": "strong", "progress": False} | options
    return rates.sweep(target, widths=widths, sampler=sampler, replicates=replicates, **options)


@pytest.mark.parametrize(("n", "cells"), [(16, 16), (63, 126), (512, 512)])
def test_the_lattice_on_the_circle_has_its_exact_worst_error(n, cells):
    angles = np.linspace(0, 2 * math.pi / cells, 4001)
    x = np.column_stack([np.cos(angles), np.sin(angles)])
    worst = np.abs(rates.sample(Sphere(2, 1), n, sampler="qmc")(x) - 1 / math.pi).max()
    assert worst == pytest.approx(1 / math.pi - 1 / math.tan(math.pi / cells) / cells, rel=2e-3)


@pytest.mark.parametrize(("dim", "slope"), [(2, -1.9), (3, -1.2)])
@pytest.mark.parametrize(("kind", "outputs"), [(Sphere, 1), (Sphere, 3), (Zonal, 1)])
def test_qmc_reaches_the_optimal_rate(kind, outputs, dim, slope):
    assert swept(kind(dim, outputs), "qmc").fit(trim=False).slope <= slope


@pytest.mark.parametrize(("dim", "slope"), [(2, -1.9), (3, -1.2)])
def test_greedy_reaches_the_optimal_rate_with_default_settings(dim, slope):
    result = swept(Zonal(dim), "greedy", replicates=2)
    assert result.fit(trim=False).slope <= slope
    assert result.weight_norms.max() < 1.5 * result.mass


def test_stratifying_the_circle_gives_the_predicted_mean_square():
    # A cell of length h adds (h · slope)²/12 to n² times the variance, and the mean squared slope is 1/4.
    scaled = swept(Sphere(2, 1), "stratified", [64], 64).errors[:, 0, 0] ** 2 * 64**3
    assert abs(scaled.mean() - math.pi**2 / 12) < 4 * scaled.std(ddof=1) / 8


@pytest.mark.parametrize("name", ["stratified", "qmc"])
def test_spreading_helps_on_a_table_of_atoms(name):
    table = rates.sample(Sphere(2, 1), 2000, sampler="iid")
    spread, plain = (swept(table, sampler, [128], 8).squares.mean() for sampler in (name, "iid"))
    assert spread < plain / 10


@pytest.mark.parametrize("n", [1, 100, 300, 1000])
def test_sobol_points_are_new_each_time_complete_and_inside_the_cube(n):
    generator = np.random.default_rng(0)
    first, second = (points.sobol(generator, n, 2, 5) for _ in range(2))
    assert first.shape == (n, 2, 5)
    assert (first != second).all()
    assert 0 < first.min() <= first.max() < 1
    # Only a sequence with no point skipped puts one of its first 2^k points in each of 2^k intervals.
    power = 2 ** (n.bit_length() - 1)
    assert (np.sort(np.floor(first[:power] * power), axis=0) == np.arange(power)[:, None, None]).all()


@pytest.mark.parametrize("make", [points.cells, points.sobol])
def test_groups_are_uniform_and_independent_at_an_awkward_size(make):
    generator = np.random.default_rng(0)
    u = np.array([make(generator, 7, 2, 3)[generator.integers(7)] for _ in range(1000)]).reshape(1000, 6)
    assert min(kstest(column, "uniform").pvalue for column in u.T) > 1e-4
    assert np.abs(np.corrcoef(u.T) - np.eye(6)).max() < 4 / math.sqrt(1000)


def test_importance_sampling_passes_over_neurons_that_hardly_fire():
    generator = np.random.default_rng(0)
    w_in, w_out = generator.normal(size=(400, 5)), generator.uniform(size=(1, 400))
    layer = Layer(w_in, w_out, np.where(np.arange(400) < 40, 0, -3.0) * np.linalg.norm(w_in, axis=1))
    weighted, plain = (swept(layer, name, [32], 16).squares.mean() for name in ("importance", "iid"))
    assert weighted < plain / 10


def test_each_step_improves_the_same_draws_and_is_scored_on_other_inputs():
    samplers = "iid", Refit("iid", points=2048), Move("iid", points=2048)
    plain, refitted, moved = (swept(Zonal(3), sampler, [16], 2) for sampler in samplers)
    assert (moved.errors < refitted.errors).all()
    assert (refitted.errors < plain.errors).all()
    assert refitted.weight_norms[0, 0] != pytest.approx(plain.weight_norms[0, 0])
    before, after = (rates.sample(Zonal(3), 16, sampler=sampler) for sampler in samplers[:2])
    np.testing.assert_allclose(after.operators, before.operators, atol=1e-12)
    # Greedy interpolates 16 inputs with 16 neurons, so an error scored on those would be 0.
    assert swept(Zonal(3), Greedy(candidates=64, points=16), [16], 1).errors.min() > 1e-4


def test_steps_chain_by_name():
    assert as_sampler("qmc+move+refit") == Refit(Move("qmc"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rates.sample(Sphere(2, 1), 4, sampler="greedy", x=np.ones((3, 2))), "at least 8 inputs"),
        (lambda: rates.sample(TwoSubspaces(8, 1), 1, sampler="qmc"), "a neuron for each"),
        (lambda: swept(Sphere(2, 1), "qmc", [2**39]), "would need"),
        (lambda: swept(Sphere(2, 1), Greedy(points=8), [2**18]), "would need"),
        (lambda: Greedy(ridge=-1), "ridge"),
        (lambda: Importance(defensive=0), "defensive"),
        (lambda: Move("iid", steps=0), "steps"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(rates.InputError, match=message):
        call()

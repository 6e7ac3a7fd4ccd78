"""What every sampler in the catalogue must do, with and without a step after it."""

import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

import rates
from rates.randomness import key_for
from rates.samplers import Greedy, Importance, Move, Refit, as_sampler
from rates.samplers.catalogue import NAMED, STEPS
from rates.targets import Atoms, Layer, Target, TwoSubspaces, Zonal

# The same code on fewer inputs and candidates, to keep the tests quick.
LIGHT = {
    "greedy": Greedy(candidates=128, points=256),
    "importance": Importance(points=256),
    "iid+refit": Refit("iid", points=256),
    "iid+move": Move("iid", points=256, steps=20),
}
NAMES = [*NAMED, *(f"iid+{step}" for step in STEPS)]
BIASED = {"greedy", "iid+refit", "iid+move"}
GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(256, 5))


def skewed_draw(key):
    return jnp.tanh(jr.normal(key, (3, 5)) + 0.5) / np.sqrt(5)


TARGETS = {
    "atoms": Atoms(GENERATOR.normal(size=(37, 3, 5)), GENERATOR.normal(size=37) ** 3 + 0.2),
    "layer": Layer(*(GENERATOR.normal(size=shape) for shape in [(37, 5), (3, 37), 37, 3])),
    "small spheres": TwoSubspaces(5, 3, positive=0.8, activation="leaky-relu:0.2"),
    "signed density": Zonal(5, 3),
}


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def sampler(name):
    return LIGHT.get(name) or as_sampler(name)


def drawn(sampler, target, n, replicate=0):
    return rates.sample(target, n, sampler=sampler, replicate=replicate, x=X)


def test_names_resolve_to_samplers_that_bear_them(name, sampler):
    assert as_sampler(name).name == sampler.name == name


@pytest.mark.parametrize("kind", TARGETS)
def test_a_sweep_measures_the_network_that_sample_returns(sampler, kind):
    target = TARGETS[kind]
    result = rates.sweep(target, X, widths=[7, 13], p=2, replicates=1, sampler=sampler, norm="l2")
    fitting, scoring = (X[:192], X[192:]) if sampler.fitting_points else (None, X)
    network = rates.sample(target, 13, sampler=sampler, x=fitting)
    assert 0 < network.width <= 13
    for field in ("dim", "outputs", "bias", "activation", "domain", "codomain"):
        assert getattr(network, field) == getattr(target, field)
    error = np.sqrt(np.mean(np.sum((network(scoring) - target(scoring)) ** 2, axis=1)))
    assert result.errors[0, 1, 0] == pytest.approx(error, rel=1e-4)
    assert result.weight_norms[0, 1] == pytest.approx(network.weight_norm, rel=1e-4)


def test_the_key_fixes_the_network_and_replicates_differ(sampler):
    first, again, other = (drawn(sampler, TARGETS["signed density"], 13, r)(X) for r in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-6


def values_of(network, x):
    """A plain evaluation, which also spares these tests thousands of calls into JAX."""
    leak = network.activation.leak
    if isinstance(network, Layer):
        t = x @ network.w_in.T + network.b_in
        return np.maximum(t, leak * t) @ network.w_out.T + network.b_out
    t = np.einsum("mjd,pd->mpj", network.operators, x)
    return np.tensordot(network.weights, np.maximum(t, leak * t), 1)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("name", [name for name in NAMES if name not in BIASED])
def test_unbiased_samplers_are_unbiased_away_from_their_fitting_inputs(sampler, kind):
    target, x, count = TARGETS[kind], -np.abs(X[:4]), 100
    keys = (key_for(0, "network", r) for r in range(count))
    values = np.array([values_of(sampler(key, target, 29, np.abs(X)), x) for key in keys])
    stderr = values.std(axis=0, ddof=1) / np.sqrt(count)
    assert (np.abs(values.mean(axis=0) - target(x)) <= 4.5 * stderr).all()


@pytest.mark.parametrize("kind", ["atoms", "small spheres"])
def test_wider_networks_are_better(sampler, kind):
    target = TARGETS[kind]
    narrow, wide = (
        np.mean([np.mean((drawn(sampler, target, n, r)(X) - target(X)) ** 2) for r in range(3)])
        for n in (3, 59)
    )
    assert wide < narrow / 3


def test_one_negative_atom_is_exact_and_massless_atoms_are_never_used(sampler):
    target = Atoms(TARGETS["atoms"].operators[:3], [0, -2.5, 0])
    network = drawn(sampler, target, 7)
    np.testing.assert_allclose(network(X), target(X), atol=1e-9)
    np.testing.assert_allclose(network.operators - target.operators[1], 0, atol=1e-6)


def test_zero_duplicate_and_inactive_neurons_give_finite_networks(sampler):
    whole = TARGETS["layer"]
    w_in, b_in = whole.w_in.copy(), whole.b_in.copy()
    w_in[0], b_in[0], b_in[1] = 0, 0, -100
    w_in[3], b_in[3] = w_in[2], b_in[2]
    assert np.isfinite(drawn(sampler, Layer(w_in, whole.w_out, b_in, whole.b_out), 59)(X)).all()


def test_a_law_that_only_draws_is_enough(sampler):
    target = Target(skewed_draw)
    operators = np.tanh(np.random.default_rng(1).normal(size=(20000, 3, 5)) + 0.5) / np.sqrt(5)
    f = np.maximum(np.einsum("mjd,pd->mpj", operators, X[:32]), 0).mean(axis=0)
    # A neuron is at most ‖x‖, so independent draws have a root mean square error below half of this.
    bound = 2 * np.sqrt(np.mean(X[:32] ** 2) / 59)
    assert np.sqrt(np.mean((drawn(sampler, target, 59)(X[:32]) - f) ** 2)) < bound < np.sqrt(np.mean(f**2))


def test_more_widths_need_no_more_compilations(name, sampler, compilations):
    if "move" in name:
        pytest.skip("Adam is compiled for each width")
    key, target = key_for(0, "network"), TARGETS["signed density"]
    list(sampler.networks(key, target, [5], X))
    before = len(compilations)
    assert len(list(sampler.networks(key, target, range(6, 30), X))) == 24
    assert len(compilations) == before


@pytest.mark.parametrize("wrong", ["sobol", "iid+polish", "refit", "iid+", 3])
def test_unknown_names_list_the_choices(wrong):
    with pytest.raises(rates.InputError, match="choose from"):
        as_sampler(wrong)

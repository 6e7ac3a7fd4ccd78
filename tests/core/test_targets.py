import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

import rates
from rates.spaces import operator_norm
from rates.targets import Atoms, Extremal, Haar, Law, Layer, Sphere, Target, TwoSubspaces
from tests import plain

X, NUMPY = plain.normal(3, 5), np.random.default_rng(0)
TARGETS = {
    "sphere": lambda: Sphere(5, 3),
    "sphere, leaky, bias": lambda: Sphere(5, 3, activation="leaky-relu:0.3", bias=True),
    "two subspaces": lambda: TwoSubspaces(5, 3, positive=0.3, activation="leaky-relu:0.1"),
    "haar": lambda: Haar(5, 3),
    "atoms": lambda: Atoms(plain.normal(7, 3, 5), plain.normal(7), domain=1),
    "layer": lambda: Layer(
        plain.normal(7, 5), plain.normal(3, 7), plain.normal(7), activation="leaky-relu:0.2"
    ),
}


@pytest.mark.parametrize("name", TARGETS)
def test_exact_mean_and_variance_match_draws_of_norm_at_most_one(name):
    target, draws = TARGETS[name](), 40_000
    parts, leak = target.components(), target.activation.leak
    chosen = np.random.default_rng(0).multinomial(draws, [abs(mass) / target.mass for mass, _ in parts])
    neurons = []
    for c, ((mass, law), count) in enumerate(zip(parts, chosen, strict=True)):
        operators = np.asarray(jax.jit(jax.vmap(law.draw))(jr.split(jr.key(c), draws)))[:count]
        assert jax.jit(operator_norm)(operators[:500], target.domain, target.codomain).max() < 1 + 1e-5
        t = np.einsum("njd,pd->npj", operators, target.lift(X))
        neurons.append(np.sign(mass) * target.mass * np.where(t > 0, t, leak * t))
    neurons = np.concatenate(neurons)
    assert plain.standard_errors(neurons, target(X)).max() < 4.5
    assert plain.standard_errors((neurons - target(X)) ** 2, target.variance(X)).max() < 4.5


def test_sphere_has_the_f_of_its_defining_integral():
    # In dimension 4, the angle between a uniform row and x has a density in proportion to sin².
    moments = [
        integrate.quad(lambda a, k=k: np.cos(a) ** k * np.sin(a) ** 2 * 2 / np.pi, 0, np.pi / 2)[0]
        for k in (1, 2)
    ]
    x = np.array([[1, 2, 2, 4]]) / 5
    np.testing.assert_allclose(Sphere(4, 3)(x), moments[0], rtol=1e-12)
    np.testing.assert_allclose(Sphere(4, 3).variance(x), moments[1] - moments[0] ** 2, rtol=1e-12)


def test_extremal_targets_have_their_closed_forms():
    x = plain.normal(5, 2)
    plus, minus = x[:, :1] + x[:, 1:], x[:, :1] - x[:, 1:]
    np.testing.assert_allclose(Extremal(0.75, 1)(x), (0.75 * np.abs(plus) - 0.25 * np.abs(minus)) / 2)
    np.testing.assert_allclose(Extremal(outputs=1, iid=True)(x), (plus.clip(0) - minus.clip(0)) / 2)


@pytest.mark.parametrize("name", ["atoms", "layer"])
def test_networks_match_a_plain_loop_in_and_out_of_jit(name):
    network = TARGETS[name]()
    np.testing.assert_allclose(network(X), plain.evaluate(network, X), rtol=1e-12)
    np.testing.assert_allclose(jax.jit(lambda x: network(x))(X), plain.evaluate(network, X), rtol=1e-4)
    np.testing.assert_allclose(jax.jit(lambda net: net(X))(network), plain.evaluate(network, X), rtol=1e-4)
    np.testing.assert_allclose(jax.jit(lambda: network(X) + jnp.zeros(()))(), network(X), rtol=1e-6)
    np.testing.assert_allclose(network(X[0]), network(X)[0], rtol=1e-12)


def test_evaluation_in_uneven_blocks():
    layer, x = Layer(plain.normal(601, 3), plain.normal(2, 601), b_out=[1, 2]), plain.normal(5003, 3)
    np.testing.assert_allclose(layer(x), plain.evaluate(layer, x), atol=1e-11)


@pytest.mark.parametrize("name", ["sphere", "two subspaces", "atoms"])
@given(scale=st.floats(1e-6, 1e6))
def test_positive_homogeneity(name, scale):
    target = TARGETS[name]()
    np.testing.assert_allclose(target(scale * X), scale * target(X), rtol=1e-11)


def test_norms_move_into_weights_and_equal_atoms_merge():
    operator = np.array([[3.0, 4.0], [0.0, 1.0]])
    atoms = Atoms([operator, 3 * operator, -operator, 0 * operator], [4, -1, -2, 9])
    np.testing.assert_allclose(atoms.weights, [20, -15, -10, 0])
    np.testing.assert_allclose([mass for mass, _ in atoms.components()], [5, -10])
    assert (atoms.mass, atoms.weight_norm) == pytest.approx((15, 45))


def test_a_layer_splits_each_neuron_by_the_sign_of_its_outputs():
    layer = Layer([[0.0, 2.0]], [[3.0], [4.0], [-1.0]])
    np.testing.assert_allclose([mass for mass, _ in layer.components()], [10, -2])
    assert layer.weight_norm == pytest.approx(2 * np.sqrt(26))


def test_zero_duplicate_and_inactive_neurons_give_finite_values_and_gradients():
    layer = Layer([[0, 0], [1, 1], [1, 1], [-1, -1]], [[1, 2, 2, 3], [0, 0, 0, 0]])
    x = np.array([[1.0, 2.0], [0.0, 0.0]])
    assert layer.mass == pytest.approx(7 * np.sqrt(2))
    for target in (layer, Sphere(2, 2)):
        assert np.isfinite(jax.jit(jax.grad(lambda x, target=target: target(x).sum()))(x)).all()
    assert np.isfinite(rates.sweep(layer, x, widths=[2, 4], replicates=2).errors).all()


def test_arrays_changed_later_do_not_change_the_network():
    w_in, w_out = np.ones((2, 2)), np.ones((1, 2))
    layer = Layer(w_in, w_out)
    w_in[:] = 0
    assert layer([[1.0, 1.0]]) == 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Atoms(np.ones((3, 2)), np.ones(3)), r"shape \(atoms, outputs, dim\)"),
        (lambda: Atoms(np.ones((3, 2, 2)), np.ones(4)), "3 operators but 4 weights"),
        (lambda: Atoms(np.ones((3, 2, 2)), [1, np.nan, 1]), r"weights has NaN .* \[1\]"),
        (lambda: Atoms(np.ones((3, 2, 2)) * 1j, np.ones(3)), "real numbers"),
        (lambda: Atoms(np.ones((3, 2, 2)), np.ones(3), activation="gelu"), "not positively homogeneous"),
        (lambda: Layer(np.ones((3, 2)), np.ones((3, 2))), "transposing"),
        (lambda: Layer(np.ones((3, 2)), np.ones((2, 3)), np.ones(2)), "b_in has 2 entries"),
        (lambda: Sphere(0), "dim must be"),
        (lambda: Sphere(activation="swish"), "choose from relu"),
        (lambda: Sphere(activation="leaky-relu:2"), r"in \[0, 1\)"),
        (lambda: Sphere(3, 2)(np.ones((4, 5))), "5 columns but the network takes 3"),
        (lambda: Haar(2, 3), "do not fit"),
        (lambda: Target(lambda key: jr.normal(key, (2, 9))), "operator of norm"),
        (lambda: Target(lambda key: jr.uniform(key, (2,))), "outputs, dim"),
        (lambda: Target(Law(lambda key: jnp.eye(2), mean=lambda x: x[:, 0])), "mean has shape"),
        (lambda: Target(lambda key: jnp.eye(2))(np.ones((1, 2))), "mean is not known"),
    ],
)
def test_bad_targets_are_refused(build, message):
    with pytest.raises(rates.InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (lambda key: np.eye(2)[NUMPY.integers(2)][None], "as np.random would"),
        (lambda key: jr.uniform(key, (1, 1)) * NUMPY.random(), "as np.random would"),
        (lambda key: np.linalg.norm(jr.normal(key, (1, 2))), "using jax.random and jax.numpy"),
        (lambda key: jnp.eye(2) if jr.uniform(key) < 0.5 else -jnp.eye(2), "jnp.where in place of"),
        (jnp.sin, "must take a key"),
        (lambda key: jnp.zeros(5), r"shape \(5,\); return a matrix"),
        (Law(lambda key: jnp.eye(1), mean=lambda x: np.maximum(x, 0)), "mean and variance must be written"),
    ],
)
def test_a_newcomers_mistakes_in_a_law_are_named(law, message):
    with pytest.raises(rates.InputError, match=message):
        Target(law)


def test_a_constant_law_and_one_with_a_key_of_its_own_are_accepted():
    fixed = jr.key(3)
    assert repr(Target(lambda key: np.eye(1, 3))) == "Target(3 → 1, l2 → linf, relu)"
    assert Target(lambda key: jr.uniform(fixed, (2, 1)) * jr.uniform(key)).outputs == 2


def test_a_class_or_a_result_in_place_of_its_value_is_named():
    with pytest.raises(rates.InputError, match=r"call it, as in Sphere\(...\)"):
        rates.sweep(Sphere)
    with pytest.raises(rates.InputError, match=r"call it, as in IID\(...\)"):
        rates.sweep(Sphere(), sampler=rates.samplers.IID)
    solved = rates.train([0.0, 1, 2], [0.0, 1, 2], 1e-6)
    assert solved([[3.0]]).item() == pytest.approx(3, rel=1e-4)
    with pytest.raises(rates.InputError, match="give its `network`"):
        rates.sweep(solved)

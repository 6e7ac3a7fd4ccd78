"""The engine against a plain float64 evaluation of the very networks that it drew."""

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rates
from rates.engine import stream
from rates.sweeps import job
from rates.targets import Atoms, Haar, Law, Layer, Lipschitz, Sphere, Target, TwoSubspaces, Zonal
from rates.targets.laws import draw_each
from tests import plain

P = [1, 2.5, 64, np.inf]


def atoms(count, outputs=3, dim=5, **options):
    return Atoms(plain.normal(count, outputs, dim), plain.normal(count) + 0.5, **options)


def layer(width, **options):
    return Layer(
        plain.normal(width, 5), plain.normal(3, width), plain.normal(width), plain.normal(3), **options
    )


def mixture():
    (_, table), *_ = atoms(4).components()
    (_, first), (_, second) = TwoSubspaces(5, 3).components()
    return Target([(2.0, table), (0.5, first), (-1.0, second)])


def own_sampler(key, target, n):
    index = np.asarray(jr.permutation(key, target.width))[:n]
    return Layer(target.w_in[index], target.w_out[:, index], target.b_in[index])


CASES = {
    "fused loop": (lambda: Sphere(5, 3), "hahn-jordan", "weak-star"),
    "matrix product": (lambda: Sphere(37, 7, activation="leaky-relu:0.2", bias=True), "iid", np.inf),
    "scalar": (lambda: TwoSubspaces(2, 1), "hahn-jordan", "weak-star"),
    "signed": (lambda: TwoSubspaces(17, 3, positive=0.2), "proportional", 1.5),
    "signed, iid, cut short": (lambda: TwoSubspaces(5, 41), "iid", "weak-star"),
    "unused columns": (lambda: TwoSubspaces(41, 3), "iid", 2),
    "repeated rows, cut short": (lambda: Zonal(14, 29), "hahn-jordan", "weak-star"),
    "functions as values": (lambda: Lipschitz(30, 5), "proportional", 1),
    "haar, cut short": (lambda: Haar(31, 29), "hahn-jordan", "weak-star"),
    "atoms and densities": (mixture, "hahn-jordan", "weak-star"),
    "few atoms": (lambda: atoms(7, 41, bias=True), "hahn-jordan", "weak-star"),
    "two tiles of atoms": (lambda: atoms(523, activation="leaky-relu:0.2"), "iid", 2),
    "more atoms than draws": (lambda: atoms(2003), "proportional", "weak-star"),
    "small layer": (lambda: layer(7), "iid", "weak-star"),
    "layer": (lambda: layer(211, activation="leaky-relu:0.2"), "hahn-jordan", 2),
    "neurons that share rows": (
        lambda: Layer(plain.normal(40, 5)[np.arange(61) ** 2 % 40], plain.normal(3, 61)),
        "iid",
        2,
    ),
    "layer wider than draws": (lambda: layer(1009), "iid", 1),
    "own sampler": (lambda: layer(211), own_sampler, 2),
}


@pytest.mark.parametrize("name", CASES)
def test_errors_are_those_of_the_drawn_networks(name):
    build, sampler, norm = CASES[name]
    target, widths = build(), [150, 3, 37, 38]
    x = 3 * plain.normal(53, target.dim)
    named = norm if norm == "weak-star" else f"l{norm}"
    result = rates.sweep(target, x, widths=widths, p=P, replicates=3, seed=5, sampler=sampler, norm=named)
    weights = 0.5 ** np.arange(1, target.outputs + 1) if norm == "weak-star" else np.ones(target.outputs)
    for replicate in (0, 2):
        for column, n in enumerate(widths):
            network = rates.sample(target, n, sampler=sampler, seed=5, replicate=replicate)
            assert network.width == n
            error = plain.evaluate(network, x) - target(x)
            expected = [plain.bochner(plain.pointwise(error, norm), p) for p in P]
            np.testing.assert_allclose(result.errors[replicate, column], expected, rtol=1e-4)
            np.testing.assert_allclose(
                result.squares[replicate, column], np.mean(error**2 @ weights), rtol=1e-4
            )
    radii = np.linalg.norm(np.column_stack([x, np.full(len(x), target.bias)]), axis=1)
    for k, p in enumerate(P):
        typical = np.array([plain.bochner(errors, p) for errors in result.errors[:, :, k].T])
        np.testing.assert_allclose(
            result.constants[:, k], np.sqrt(widths) * typical / target.mass / plain.bochner(radii, p)
        )


@pytest.mark.parametrize("build", [lambda: TwoSubspaces(29, 16), lambda: atoms(61), lambda: layer(211)])
def test_float64_reaches_round_off(build):
    # Enough inputs for several strips, the last of them padded.
    target, x = build(), plain.normal(2111, build().dim)
    result = rates.sweep(target, x, widths=[20, 60], p=2, replicates=1, dtype="float64")
    error = plain.evaluate(rates.sample(target, 60, dtype="float64"), x) - target(x)
    assert result.errors[0, 1, 0] == pytest.approx(
        plain.bochner(plain.pointwise(error, "weak-star"), 2), rel=1e-11
    )


@pytest.mark.parametrize("build", [lambda: TwoSubspaces(17, 3), lambda: atoms(61), lambda: layer(211)])
@settings(max_examples=3)
@given(scale=st.sampled_from([2**-7, 0.03, 64]), extra=st.integers(2, 19))
def test_tiles_other_widths_and_other_replicates_change_no_draw(build, scale, extra):
    target, x = build(), plain.normal(301, build().dim)
    usual = rates.sweep(target, x, widths=[20, 61], replicates=2, sampler="iid")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "tile_scale", lambda: scale)
        other = rates.sweep(target, x, widths=[20, 61, extra], replicates=3, sampler="iid")
    np.testing.assert_allclose(other.errors[:2, :2], usual.errors, rtol=1e-4)


def test_coordinates_below_round_off_are_not_computed_and_the_tail_is_bounded():
    huge = rates.sweep(Sphere(5, 10**7), points=8, widths=[16, 32], replicates=2)
    short = rates.sweep(Sphere(5, 24), points=8, widths=[16, 32], replicates=2)
    np.testing.assert_array_equal(huge.errors, short.errors)
    assert (huge.tail, short.tail) == (pytest.approx(2 * 2.0**-24), 0)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_extreme_masses_and_inputs_only_scale_the_errors(scale):
    target, x = atoms(7), plain.normal(9, 5)
    usual = rates.sweep(target, x, widths=[4, 8], p=P, replicates=2)
    scaled = rates.sweep(
        Atoms(target.operators, target.weights * scale), x * scale, widths=[4, 8], p=P, replicates=2
    )
    np.testing.assert_allclose(scaled.errors, usual.errors * scale**2, rtol=1e-5)
    np.testing.assert_allclose(scaled.constants, usual.constants, rtol=1e-5)


@pytest.mark.parametrize(
    ("build", "sampler"),
    [(lambda: Sphere(6, 2), "iid"), (lambda: atoms(9, 2), "iid"), (lambda: layer(211), own_sampler)],
)
def test_compilations_do_not_grow_with_the_widths(compilations, build, sampler):
    target, counts = build(), []
    for widths in ([70, 100, 200], [70, 71, 72, 200], [*range(70, 119), 200]):
        compilations.clear()
        rates.sweep(target, points=13, widths=widths, replicates=2, sampler=sampler)
        counts.append(len(compilations))
    assert counts[2] <= max(counts[1], 2)


def test_matrix_products_are_pinned_to_full_precision(monkeypatch):
    lowered, kernel = [], stream._replicates

    def recording(*arguments):
        lowered.append(kernel.lower(*arguments).as_text())
        return kernel(*arguments)

    monkeypatch.setattr(stream, "_replicates", recording)
    rates.sweep(Sphere(37, 7), points=5, widths=[4], replicates=1)
    products = [line for line in lowered[0].splitlines() if "dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


def test_laws_that_factorise_matrices_are_not_batched_on_a_cpu():
    # Two batched factorisations at once deadlock XLA's thread pool.
    law = Law(lambda key: jr.orthogonal(key, 3))
    program = str(jax.make_jaxpr(lambda keys: draw_each(law, keys))(jr.split(jr.key(0), 5)))
    assert "f32[3,3] = qr" in program or jax.default_backend() != "cpu"


def test_a_callers_float64_flag_changes_no_draw():
    target = Target(
        Law(lambda key: jr.uniform(key, (1, 1)), mean=lambda x: jax.nn.relu(x) / 2, variance=jnp.square)
    )
    usual = rates.sweep(target, [[1.0]], widths=[8], replicates=2)
    with jax.enable_x64(True):
        np.testing.assert_array_equal(
            rates.sweep(target, [[1.0]], widths=[8], replicates=2).errors, usual.errors
        )

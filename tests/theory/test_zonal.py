"""Zonal targets against Funk–Hecke, adaptive quadrature of the defining integrals, and their own draws."""

import math

import jax
import numpy as np
import pytest
from scipy import integrate, special, stats

import rates
from rates.claims import Z_LIMIT
from rates.targets import Zonal
from rates.targets.evaluation import exact_moments


def mean_abs(dim):
    return 2 / (dim - 1) / special.beta(0.5, (dim - 1) / 2)


def heights(density, t, dim):
    return {
        "degree-2": (dim * t**2 - 1) / (dim - 1),
        "absolute": np.abs(t) - mean_abs(dim),
        "step": np.sign(np.abs(t) - dim**-0.5),
    }[density]


def meridian(dim, cosines):
    x = np.zeros((len(cosines), dim))
    x[:, 0], x[:, -1] = cosines, np.sqrt(1 - cosines**2)
    return x


@pytest.mark.parametrize("dim", [2, 3, 4096])
def test_f_matches_the_closed_forms(dim):
    c = np.cos(np.linspace(0, np.pi, 211))
    x, b = 3 * meridian(dim, c), mean_abs(dim)
    funk_hecke = b * heights("degree-2", c, dim) / (2 * (dim + 1))
    arc_cosine = (np.sqrt(1 - c**2) + c * np.arcsin(c)) / (np.pi * dim) - b**2 / 2
    for density, expected in {"degree-2": funk_hecke, "absolute": arc_cosine}.items():
        f = Zonal(dim, density=density, activation="leaky-relu:0.25")(x)[:, 0]
        np.testing.assert_allclose(f, 3 * 0.75 * expected, atol=1e-10 * expected.max(), rtol=0)


@pytest.mark.parametrize("density", ["degree-2", "absolute", "step"])
def test_each_law_matches_quadrature_on_the_sphere(density):
    """On S² the height t is uniform, and the integral of |a + b cos φ| over a parallel is elementary."""
    target, c = Zonal(3, density=density), 0.9
    root = 0.5 if density == "absolute" else 3**-0.5

    def parallel(t, power):
        a, b = t * c, math.sqrt((1 - t * t) * (1 - c * c))
        if power == 1 and a < b:
            return (a * math.asin(a / b) + math.sqrt(b * b - a * a)) / math.pi
        return [1, a / 2, (a * a + b * b / 2) / 2][power]

    for (mass, law), ends in zip(target.components(), [(root, 1), (0, root)], strict=True):
        total, first, second = (
            integrate.quad(lambda t, k=k: heights(density, t, 3) * parallel(t, k), *ends, epsabs=1e-13)[0]
            for k in range(3)
        )
        mean, variance = exact_moments(law, meridian(3, np.array([c])), target.activation)
        expected = [total, first / total, second / total - (first / total) ** 2]
        np.testing.assert_allclose([mass, mean.item(), variance.item()], expected, rtol=1e-8)


@pytest.mark.parametrize("dim", [2, 500])
def test_draws_follow_the_density(dim):
    network = rates.sample(Zonal(dim), 8000, seed=dim)
    w = network.operators[:, 0]
    assert (np.sign(network.weights) == np.sign(heights("degree-2", w[:, 0], dim))).all()

    def integral(square):
        return stats.beta.cdf(square, 1.5, (dim - 1) / 2) - stats.beta.cdf(square, 0.5, (dim - 1) / 2)

    # The integral of h falls from 0 to its least value at the root, and then climbs back to 0.
    assert stats.kstest(integral(w[:, 0] ** 2) / integral(1 / dim), "uniform").pvalue > 1e-4
    assert np.abs(np.sign(w[:, [0, -1]]).mean(axis=0)).max() < Z_LIMIT / math.sqrt(len(w))


@pytest.mark.parametrize("density", ["degree-2", "absolute", "step"])
def test_masses_times_densities_give_back_h(density):
    w = meridian(5, np.linspace(-1, 1, 41))
    parts = [mass * law.density(w) for mass, law in Zonal(5, density=density).components()]
    np.testing.assert_allclose(sum(parts), heights(density, w[:, 0], 5), atol=1e-12)
    assert (parts[0] >= 0).all() and (parts[0] * parts[1] == 0).all()


def test_uniform_numbers_map_to_the_law():
    """A product grid of midpoints is a quadrature rule for E w wᵀ, whose first entry is known."""
    _, law = Zonal(3).components()[1]
    grid = np.stack(np.meshgrid(*[(np.arange(200) + 0.5) / 200] * 2), axis=-1).reshape(-1, 1, 2)
    w = np.asarray(jax.jit(jax.vmap(law.from_uniform))(grid))[:, 0]
    # The density is proportional to 1 − 3t² for t² < 1/3.
    np.testing.assert_allclose(w.T.astype(float) @ w / len(w), np.diag([1, 7, 7]) / 15, atol=2e-4)


def test_gradient_is_right_on_the_axis_and_finite_at_zero():
    target = Zonal(3)
    x = np.array([[0.6, 0, 0.8], [1, 0, 0], [0, 1, 0], [0, 0, 0]], np.float32)
    gradients = np.asarray(jax.jit(jax.grad(lambda x: target(x).sum()))(x))
    # f = (3x₁²/‖x‖ − ‖x‖)/32
    expected = (6 * x * [1, 0, 0] - (3 * x[:, :1] ** 2 + 1) * x) / 32
    np.testing.assert_allclose(gradients[:3], expected[:3], atol=1e-6)
    assert np.isfinite(gradients).all()


def test_the_command_line_sweeps_it(cli):
    options = "--dim 3 --outputs 2 --bias --points 64 --widths 16 64 256 --p 2 --replicates 128 --json"
    result = cli("sweep", "--target", "zonal-step", *options.split()).json()
    assert result["minimal"] and result["expectation_is_exact"]
    assert abs(result["mean_square"]["z"]) < Z_LIMIT


@pytest.mark.parametrize(("options", "cause"), [({"dim": 1}, "circle"), ({"density": "odd"}, "degree-2")])
def test_bad_options_are_refused(options, cause):
    with pytest.raises(rates.InputError, match=cause):
        Zonal(**options)

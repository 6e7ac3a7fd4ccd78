"""Regularised fitting, multiple-kernel learning and model files."""

import json

import cvxpy as cp
import numpy as np
import pytest

import rates
from rates import InputError, rkbs
from rates.files.arrays import Tensors, write_tensors
from rates.rkbs import Discrete, Integral, Lp, Normal, Sum, Uniform

RNG = np.random.default_rng(5)
X, NODES = RNG.normal(size=(17, 3)), RNG.normal(size=(29, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1]
LOSSES = {
    "squared": lambda f, y: cp.sum_squares(f - y) / 2,
    "absolute": lambda f, y: cp.norm1(f - y),
    "huber:0.3": lambda f, y: cp.sum(cp.huber(f - y, 0.3)) / 2,
    "hinge": lambda f, y: cp.sum(cp.pos(1 - cp.multiply(y, f))),
    "logistic": lambda f, y: cp.sum(cp.logistic(-cp.multiply(y, f))),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("p", "q", "outer"), [(1, 1, 1), (1.5, 2, 1), (3, 1, 2)])
def test_every_loss_agrees_with_cvxpy(loss, p, q, outer):
    y = np.sign(Y) if loss in ("hinge", "logistic") else Y
    space = Sum([Lp(p, "relu", Discrete(NODES)), Lp(q, "cosine", Discrete(NODES))], outer)
    found = rkbs.fit(X, y, space, penalty=0.01, loss=loss)
    g, h, sizes = cp.Variable(29), cp.Variable(29), cp.Variable(2)
    f = ((X @ NODES.T).clip(0) @ g + np.cos(X @ NODES.T) @ h) / 29
    limits = [cp.pnorm(g, p) / 29 ** (1 / p) <= sizes[0], cp.pnorm(h, q) / 29 ** (1 / q) <= sizes[1]]
    program = cp.Problem(cp.Minimize(LOSSES[loss](f, y) + 0.17 * cp.pnorm(sizes, outer)), limits)
    best = program.solve("CLARABEL", tol_feas=1e-9) / 17
    assert found.certified and found.converged and found.objective == pytest.approx(best, rel=3e-6)
    assert found.lower <= best * (1 + 1e-7)
    assert LOSSES[loss](found(X), y).value / 17 + 0.01 * found.norm == pytest.approx(found.objective)


def test_a_kernel_fit_is_ridge_regression_at_another_penalty():
    found, kernel = rkbs.fit(X, Y, penalty=0.01, tolerance=1e-10), Lp().kernel(X)
    ridge = kernel @ np.linalg.solve(kernel + 17 * 0.01 / found.norm * np.eye(17), Y)
    np.testing.assert_allclose(found(X), ridge, atol=1e-4)
    sampled = rkbs.fit(X, Y, penalty=0.01, nodes=2048)
    assert sampled.lower <= found.objective <= sampled.upper < 1.05 * sampled.lower


def test_the_integral_space_is_what_train_fits():
    x = X[:, :2]
    trained = rates.train(x, Y, penalty=0.01).objective
    # The second space is too dear to be used, but it takes the problem away from the lasso solver.
    for space in (Integral(), Integral() + Lp(2, "relu", Uniform(1e-3))):
        found = rkbs.fit(x, Y, space, penalty=0.01)
        assert found.certified and found.objective == pytest.approx(trained, rel=2e-6)


@pytest.mark.parametrize("space", [Lp(), Lp(1.5), Integral(), ["relu", "tanh"]], ids=str)
def test_nothing_to_fit_gives_the_zero_function(space):
    for x, y, penalty in [(X, Y, 1e3), (X, 0 * Y, 0.1), (0 * X, Y, 0.1)]:
        found = rkbs.fit(x, y, space, penalty=penalty)
        assert found.norm == 0 and not found(X).any() and found.objective == pytest.approx(np.mean(y**2) / 2)


def planted(count, seed):
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    return x, 2 * np.abs(x[:, 0]), np.cos(9 * x[:, 1])


CANDIDATES = [
    Lp(2, name, Uniform(scale, [k])) for k in range(3) for name, scale in [("relu", 1), ("cosine", 9)]
]


def test_learning_recovers_the_parts_of_a_planted_mixture():
    (x, kink, wave), (z, *truth) = planted(120, 0), planted(200, 1)
    learned = rkbs.learn(x, kink + wave + 0.02 * RNG.normal(size=120), CANDIDATES, penalty=0.003)
    assert learned.chosen == ("relu,inputs=0", "cosine,scale=9,inputs=1")
    # The densities are 4 on w = ±1, and 1 on w = ±9.
    np.testing.assert_allclose(learned.solution.part_norms[[0, 3]], [4, 1], rtol=0.03)
    np.testing.assert_allclose(learned.model.split(z)[[0, 3]], truth, atol=0.06)


def test_the_defaults_keep_short_waves_from_overfitting():
    (x, kink, wave), (z, *truth) = planted(120, 0), planted(200, 1)
    rough = ["relu,measure=normal", "cosine,measure=normal,scale=3", "cosine,measure=normal,scale=9"]
    default, offered = (
        rkbs.learn(x[:, :2], kink + wave, spaces, standardise=True) for spaces in (None, rough)
    )
    errors = [np.std(learned(z[:, :2]) - sum(truth)) for learned in (default, offered)]
    assert len(default.trials) > 2 and errors[0] < errors[1] / 2


def test_standardising_ignores_units():
    options = {"spaces": ["relu", "cosine,scale=3"], "penalty": 0.01, "standardise": True}
    plain, scaled = rkbs.learn(X, Y, **options), rkbs.learn(X * [1e4, 1, 1e-3] + 7, 50 * Y - 9, **options)
    np.testing.assert_allclose(scaled(NODES * [1e4, 1, 1e-3] + 7), 50 * plain(NODES) - 9, atol=1e-3)


@pytest.mark.parametrize("loss", ["absolute", "hinge"])
def test_unused_spaces_are_exactly_zero_with_kinked_losses(loss):
    learned = rkbs.learn(X, np.sign(Y), ["relu", "relu,scale=0.5", "relu,scale=0.1"], penalty=1e-3, loss=loss)
    assert learned.chosen == ("relu",)


def test_the_command_line_trains_and_predicts(cli, tmp_path):
    x, kink, wave = planted(60, 0)
    np.savetxt("data.csv", np.column_stack([kink + wave, x]), delimiter=",", header="y,a,b,c", comments="")
    np.savetxt("new.csv", x[:, ::-1], delimiter=",", header="c,b,a", comments="")
    spaces = [word for space in CANDIDATES for word in ("--space", space.name)]
    options = "--no-bias", "--no-standardise", "--penalty", 0.003, "--json"
    report = cli("train", "data.csv", "--out", "model.npz", *spaces, *options).json()
    chosen = [part["space"] for part in report["spaces"] if part["share"]]
    assert chosen == ["relu,inputs=0", "cosine,scale=9,inputs=1"]
    assert cli("predict", "model.npz", "new.csv", "--out", "f.npy").status == 0
    np.testing.assert_allclose(np.load("f.npy"), (kink + wave)[:, None], atol=0.05)
    assert "measure=normal" in cli("train", "data.csv", "--out", "model.npz", "--kernels", "--penalty", 1).out
    for extra, message in [(("--debias",), "--debias"), (("--y", "y", "--y", "a"), "2 outputs")]:
        done = cli("train", "data.csv", "--out", "other.npz", "--kernels", *extra)
        assert done.status == 2 and message in done.err and not (tmp_path / "other.npz").exists()


@pytest.mark.parametrize("name", ["model.npz", "model.safetensors"])
def test_a_saved_model_predicts_the_same(tmp_path, name):
    spaces = [Lp(2, "cosine", Normal(2, [0, 2]), bias=True), Lp(1.5, "tanh"), Lp(2, "relu", Uniform(1e-9))]
    learned = rkbs.learn(X + 3, Y, Sum(spaces, 1), penalty=0.01, standardise=True, tolerance=0.1)
    rkbs.save(learned, tmp_path / name)
    np.testing.assert_array_equal(rkbs.load(tmp_path / name)(NODES), learned(NODES))


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    rkbs.save(rkbs.interpolate(X, Y), path)
    arrays, header = dict(Tensors(path)), json.loads(Tensors(path).metadata["rates"])
    for changed, text, message in [
        (arrays, header | {"version": 99}, "version 99"),
        (arrays, {}, "not a rates-rkbs-model"),
        (arrays | {"0.weights": np.ones(3)}, header, "damaged"),
        ({"centre": arrays["centre"]}, header, "damaged"),
    ]:
        write_tensors(path, changed, {"rates": json.dumps(text)})
        with pytest.raises(InputError, match=message):
            rkbs.load(path)
    with pytest.raises(InputError, match="custom activation"):
        rkbs.save(rkbs.fit(X, Y, Lp(2, np.sin), penalty=0.1, nodes=64), path)

import numpy as np
import pytest

from rates.activations import as_activation
from rates.solvers import refit
from rates.solvers.refit import Regression
from rates.targets.tables import Dense, Factored

random = np.random.default_rng(0)
INPUTS = {
    "line": random.normal(size=(4097, 1)),
    "plane": random.normal(size=(4097, 2)),
    "space": random.normal(size=(5000, 3)),
    "bias": np.column_stack([random.uniform(-1, 1, (4500, 2)), np.ones(4500)]),
    "zeros and repeats": random.integers(-1, 2, (4200, 3)).astype(float),
    # The first neuron below is nearly orthogonal to this plane, so its features are tiny.
    "flat": random.normal(size=(4100, 2)) @ np.array([[1, -1, 0], [1, 0, -1]]),
}


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize(("leak", "dense"), [(0, True), (0.2, False)])
def test_inner_products_in_few_dimensions_are_the_plain_ones(name, leak, dense, monkeypatch):
    x, normal = INPUTS[name], np.random.default_rng(1).normal
    w, y = normal(size=(520, x.shape[1])), normal(size=(len(x), 1 if dense else 3))
    w[0] = 1 + 1e-5 * w[0]
    atoms = Dense(w[:, None]) if dense else Factored(np.ones((len(w), 3)), w)
    monkeypatch.delattr(refit, "features")

    gram, cross = Regression(atoms, x, y, as_activation(f"leaky-relu:{leak}")).inner_products()

    plain = np.maximum(x @ w.T, leak * x @ w.T)
    sizes = np.linalg.norm(plain, axis=0)
    assert (np.abs(gram - plain.T @ plain) <= 1e-10 * np.outer(sizes, sizes)).all()
    assert (np.abs(cross - plain.T @ y) <= 1e-9 * sizes[:, None]).all()

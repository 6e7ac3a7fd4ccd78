"""Samplers, fits, training and compression as one would write them with NumPy, SciPy, scikit-learn or torch.

The samplers are for the uniform law on S², whose f is ‖x‖/4. Each returns neurons and their weights.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy.linalg import cho_factor, cho_solve, solve
from scipy.spatial.transform import Rotation
from scipy.stats import bootstrap
from sklearn.linear_model import RidgeCV, orthogonal_mp_gram

from experiments.benchmarks.selection import recurrent

Generator = np.random.Generator
Networks = Iterator[tuple[np.ndarray, np.ndarray]]


def _on_sphere(turns: np.ndarray, shares: np.ndarray) -> np.ndarray:
    angle, height = 2 * np.pi * turns, 1 - 2 * shares
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def _uniform(random: Generator, n: int) -> np.ndarray:
    return _on_sphere(*random.random((2, n)))


def _lattice(random: Generator, n: int) -> np.ndarray:
    steps = np.arange(n)
    return Rotation.random(rng=random).apply(_on_sphere(steps * (3 - 5**0.5) / 2, (steps + 0.5) / n))


def _features(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    inner = x @ w.T
    return np.maximum(inner, 0, out=inner)


def qmc(random: Generator, widths: Sequence[int]) -> Networks:
    return ((_lattice(random, n), np.full(n, 1 / n)) for n in widths)


def stratified(random: Generator, widths: Sequence[int]) -> Networks:
    for n in widths:
        rows = next(k for k in range(int(n**0.5), 0, -1) if n % k == 0)
        cells = np.array(np.divmod(np.arange(n), rows)) + random.random((2, n))
        yield _on_sphere(cells[0] * rows / n, cells[1] / rows), np.full(n, 1 / n)


def importance(random: Generator, widths: Sequence[int]) -> Networks:
    x = _uniform(random, 1024).astype(np.float32)
    for n in widths:
        pool = _uniform(random, 8 * n)
        sizes = np.linalg.norm(_features(x, pool.astype(np.float32)), axis=0).astype(float)
        chances = 0.1 / len(pool) + 0.9 * sizes / sizes.sum()
        chosen = np.searchsorted(chances.cumsum()[:-1], (np.arange(n) + random.random()) / n)
        yield pool[chosen], 1 / (len(pool) * n * chances[chosen])


def _ridge(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    ridges = 10.0 ** np.arange(-10, 3, 1.5)
    return RidgeCV(ridges, fit_intercept=False).fit(_features(x, w), np.full(len(x), 0.25)).coef_


def refit(random: Generator, widths: Sequence[int]) -> Networks:
    x, w = _uniform(random, 8192), _uniform(random, widths[-1])
    return ((w[:n], _ridge(x, w[:n])) for n in widths)


def move(random: Generator, widths: Sequence[int]) -> Networks:
    x, first = _uniform(random, 8192), _uniform(random, widths[-1])
    for n in widths:
        w = adam(first[:n], np.full((1, n), 1 / n), x, np.full((len(x), 1), 0.25), 400, (0.02, 0.02 / n))[0]
        yield w, _ridge(x, w)


def greedy(random: Generator, widths: Sequence[int]) -> Networks:
    x, w = _uniform(random, 16384), _lattice(random, max(2048, min(4 * widths[-1], 4096)))
    features = _features(x, w)
    gram, cross = features.T @ features, features.sum(axis=0) / 4
    sizes = np.sqrt(gram.diagonal())
    scaled = gram / np.outer(sizes, sizes)
    path = orthogonal_mp_gram(scaled, cross / sizes, n_nonzero_coefs=widths[-1], return_path=True)
    for weights in path.T[np.array(widths) - 1] / sizes:
        yield w[weights != 0], weights[weights != 0]


def sampler_errors(
    sampler: Callable[..., Networks], x: np.ndarray, widths: Sequence[int], replicates: int
) -> np.ndarray:
    """In L² and d*, at unit inputs."""
    networks = (sampler(np.random.default_rng(seed), widths) for seed in range(replicates))
    errors = np.array([[_features(x, w) @ a - 0.25 for w, a in series] for series in networks])
    return np.sqrt(np.mean(errors**2, axis=2, keepdims=True)) / 2


def adam(
    w_in: np.ndarray,
    w_out: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    steps: int,
    rates: tuple[float, float],
    penalty: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Both weights of a ReLU layer, after batches of 256 rows, or of all rows if there is a penalty."""
    w, v, inputs, values = (torch.tensor(array, dtype=torch.float32) for array in (w_in, w_out, x, y))
    groups = [{"params": p.requires_grad_(), "lr": rate} for p, rate in zip((w, v), rates, strict=True)]
    optimiser = torch.optim.Adam(groups, weight_decay=penalty, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = slice(None) if penalty else torch.randint(len(x), (256,))
        optimiser.zero_grad()
        (((inputs[rows] @ w.T).relu() @ v.T - values[rows]).square().sum(1).mean() / 2).backward()
        optimiser.step()
        schedule.step()
    return w.detach().double().numpy(), v.detach().double().numpy()


def trained_objective(x: np.ndarray, y: np.ndarray, penalty: float) -> float:
    """Weight decay on 128 neurons stands for the variation norm."""
    start = 0.1 * np.random.default_rng(0).normal(size=(128, x.shape[1] + 1))
    w, v = adam(start[:, 1:], start[:, :1].T, x, y[:, None], 4000, (0.03, 0.03), penalty)
    return np.mean((_features(x, w) @ v[0] - y) ** 2) / 2 + penalty * np.abs(v[0]) @ np.linalg.norm(w, axis=1)


def narrowed(
    w_in: np.ndarray, w_out: np.ndarray, x: np.ndarray, width: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy selection and least squares, with no ridge to choose and no report; then `steps` of Adam."""
    hidden = _features(x.astype(float), w_in)
    gram = hidden.T @ hidden
    cross = gram @ w_out.T
    chosen = recurrent(gram, cross, width)
    small = w_in[chosen], solve(gram[np.ix_(chosen, chosen)], cross[chosen], assume_a="pos").T
    rates = 0.02 * small[0].std(), 0.02 * small[1].std()
    return adam(*small, x, hidden @ w_out.T, steps, rates) if steps else small


def bootstrapped_slope(n: np.ndarray, errors: np.ndarray) -> float:
    """The middle of a 95% interval, from 999 resamples. It looks for no floor or slow start."""
    centred = np.log(n) - np.log(n).mean()

    def slope(squares: np.ndarray, axis: int) -> np.ndarray:
        return centred @ np.log(squares.mean(axis=axis)) / 2 / (centred @ centred)

    low, high = bootstrap([errors**2], slope, n_resamples=999, method="percentile", rng=0).confidence_interval
    return (high + low) / 2


def kernel_norm(x: np.ndarray, y: np.ndarray) -> float:
    """√(yᵀK⁻¹y) for the arc-cosine kernel, with no check that K can be trusted."""
    sizes = np.linalg.norm(x, axis=1)
    cosine = ((x / sizes[:, None]) @ (x / sizes[:, None]).T).clip(-1, 1)
    kernel = (np.sqrt(1 - cosine**2) + np.arccos(-cosine) * cosine) / (2 * np.pi * x.shape[1])
    return float(np.sqrt(y / sizes @ cho_solve(cho_factor(kernel), y / sizes)))

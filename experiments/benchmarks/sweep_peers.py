"""Other ways to compute a sweep's errors: what a careful user of PyTorch or JAX would write."""

from collections.abc import Iterator, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import torch

ROWS = 512


def _bochner(norms: torch.Tensor, p: Sequence[float]) -> torch.Tensor:
    return torch.stack([norms.pow(order).mean().pow(1 / order) for order in p])


def _weak_star(error: torch.Tensor) -> torch.Tensor:
    """`error` is (outputs, points)."""
    return 0.5 ** torch.arange(1, len(error) + 1) @ error.abs()


@torch.inference_mode()
def torch_tiled(
    x: np.ndarray, f: np.ndarray, widths: Sequence[int], p: Sequence[float], replicates: int
) -> np.ndarray:
    """The sphere target. Narrow networks are prefixes of the widest, drawn 512 rows at a time."""
    inputs, exact = (torch.tensor(array.T.copy(), dtype=torch.float32) for array in (x, f))
    (outputs, points), errors = exact.shape, torch.empty(replicates, len(widths), len(p))
    tile, buffer = max(1, ROWS // outputs), torch.empty(max(ROWS, outputs), points)
    for replicate in range(replicates):
        total, done = torch.zeros(outputs, points), 0
        for index, n in enumerate(widths):
            while done < n:
                count = min(tile, n - done)
                rows = torch.randn(count * outputs, len(inputs))
                rows /= rows.norm(dim=1, keepdim=True)
                products = torch.mm(rows, inputs, out=buffer[: len(rows)])
                total += products.relu_().view(count, outputs, points).sum(0)
                done += count
            errors[replicate, index] = _bochner(_weak_star(total / n - exact), p)
    return errors.numpy()


@partial(jax.jit, static_argnums=(3, 4))
def _one_width(keys: jax.Array, x: jax.Array, f: jax.Array, n: int, p: tuple[float, ...]) -> jax.Array:
    def neuron(key: jax.Array) -> jax.Array:
        rows = jax.random.normal(key, (f.shape[1], x.shape[1]))
        return jax.nn.relu(x @ (rows / jnp.linalg.norm(rows, axis=1, keepdims=True)).T)

    def replicate(key: jax.Array) -> jax.Array:
        error = jax.vmap(neuron)(jax.random.split(key, n)).mean(axis=0) - f
        norms = jnp.abs(error) @ 0.5 ** jnp.arange(1, f.shape[1] + 1)
        return jnp.stack([jnp.mean(norms**order) ** (1 / order) for order in p])

    return jax.vmap(replicate)(keys)


def plain_vmap(
    x: np.ndarray, f: np.ndarray, widths: Sequence[int], p: Sequence[float], replicates: int
) -> np.ndarray:
    """The sphere target, with `vmap` over neurons and replicates, and one draw for each width."""
    keys = jax.random.split(jax.random.key(0), (len(widths), replicates))
    return np.stack([_one_width(keys[i], x, f, n, tuple(p)) for i, n in enumerate(widths)], axis=1)


def _drawn_weights(masses: torch.Tensor, widths: Sequence[int]) -> Iterator[torch.Tensor]:
    """Each atom's weight at each width, with half of the draws for each sign."""
    signs = [masses.clamp(min=0), (-masses).clamp(min=0)]
    draws = [torch.multinomial(part, widths[-1] // 2, replacement=True) for part in signs]
    counts, done = torch.zeros(2, len(masses)), 0
    for n in widths:
        counts += torch.stack([torch.bincount(part[done : n // 2], minlength=len(masses)) for part in draws])
        done = n // 2
        yield (signs[0].sum() * counts[0] - signs[1].sum() * counts[1]) / done


@torch.inference_mode()
def torch_atoms(
    operators: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    widths: Sequence[int],
    p: Sequence[float],
    replicates: int,
) -> np.ndarray:
    """Dense atoms in d*: cached activations times the counts of `torch.multinomial` draws."""
    atoms, masses, inputs = (torch.tensor(array, dtype=torch.float32) for array in (operators, weights, x))
    cached = (atoms.flatten(0, 1) @ inputs.T).relu_().view(len(atoms), -1)
    errors = []
    for _ in range(replicates):
        differences = (torch.stack(list(_drawn_weights(masses, widths))) - masses) @ cached
        errors.append([_bochner(_weak_star(error.view(-1, len(x))), p) for error in differences])
    return np.array(errors)


@torch.inference_mode()
def torch_layer(
    w_in: np.ndarray,
    w_out: np.ndarray,
    x: np.ndarray,
    widths: Sequence[int],
    p: Sequence[float],
    replicates: int,
) -> np.ndarray:
    """A layer in ℓ²: the cached hidden layer times output weights made from the counts."""
    w, v, inputs = (torch.tensor(array, dtype=torch.float32) for array in (w_in, w_out.T, x))
    halves = torch.stack([v.clamp(min=0), v.clamp(max=0)])
    masses = (halves.norm(dim=2) * w.norm(dim=1) * torch.tensor([[1], [-1]])).flatten()
    hidden, errors = (inputs @ w.T).relu_(), []
    for _ in range(replicates):
        factors = [
            (drawn / masses).nan_to_num(1).view(2, -1, 1) - 1 for drawn in _drawn_weights(masses, widths)
        ]
        errors.append([_bochner((hidden @ (factor * halves).sum(0)).norm(dim=1), p) for factor in factors])
    return np.array(errors)

"""Other ways to compute a sweep's errors: what a careful user of PyTorch or JAX would write."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch

ROWS = 512


class Part(NamedTuple):
    """A signed mass, its share of the neurons, and `draw(count)`: operators that act on `columns`."""

    mass: float
    share: float
    draw: Callable[[int], torch.Tensor]
    columns: slice = slice(None)


def unit_inputs(points: int, dim: int) -> np.ndarray:
    x = np.random.default_rng(0).normal(size=(points, dim))
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)


def unit_rows(outputs: int, dim: int, count: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    rows = torch.randn(count, outputs, dim, dtype=dtype)
    return rows.div_(rows.norm(dim=2, keepdim=True))


def orthonormal_rows(outputs: int, dim: int, count: int) -> torch.Tensor:
    q, r = torch.linalg.qr(torch.randn(count, dim, outputs))
    return (q * r.diagonal(dim1=1, dim2=2).sign()[:, None]).mT


def zonal_parts(dim: int) -> list[Part]:
    """The degree-2 density, with the first coordinate from a table of its quantiles."""
    t = np.linspace(-1, 1, 2**16)
    area = (1 - t * t) ** ((dim - 3) / 2)
    masses = area / area.sum() * (dim * t * t - 1) / (dim - 1)

    def draw(quantiles: torch.Tensor, count: int) -> torch.Tensor:
        along = quantiles[torch.randint(len(quantiles), (count, 1, 1))]
        return torch.cat([along, (1 - along**2).sqrt() * unit_rows(1, dim - 1, count)], dim=2)

    parts = []
    for sign in (1, -1):
        running = (sign * masses).clip(0).cumsum()
        quantiles = np.interp((np.arange(len(t)) + 0.5) / len(t), running / running[-1], t)
        parts.append(Part(sign * running[-1], 0.5, partial(draw, torch.tensor(quantiles).float())))
    return parts


def _errors(error: torch.Tensor, p: Sequence[float], q: float | None) -> torch.Tensor:
    """Bochner norms of an error (outputs, points), in ℓ^q or else in d*."""
    weights = 0.5 ** torch.arange(1, len(error) + 1, dtype=error.dtype)
    norms = weights @ error.abs() if q is None else torch.linalg.vector_norm(error, q, dim=0)
    return torch.stack([norms.pow(order).mean().pow(1 / order) for order in p])


@torch.inference_mode()
def torch_tiled(
    parts: Sequence[Part],
    x: np.ndarray,
    f: np.ndarray,
    widths: Sequence[int],
    p: Sequence[float],
    replicates: int,
    q: float | None = None,
    fused: bool = False,
) -> np.ndarray:
    """Narrow networks are prefixes of the widest, drawn 512 rows at a time.

    `fused` takes oneDNN's product with a built-in ReLU, a private operator that `torch.compile` calls.
    """
    samples = [part.draw(1) for part in parts]
    inputs, exact = (torch.tensor(array.T.copy(), dtype=samples[0].dtype) for array in (x, f))
    errors = torch.empty(replicates, len(widths), len(p))
    buffer = inputs.new_empty(max(ROWS, len(exact)), len(x))
    by_point = inputs.T.contiguous() if fused else inputs.T

    def activations(rows: torch.Tensor, columns: slice) -> torch.Tensor:
        if fused:
            return torch.ops.mkldnn._linear_pointwise(rows, by_point[:, columns], None, "relu", [], "")
        return torch.mm(rows, inputs[columns], out=buffer[: len(rows)]).relu_()

    for replicate in range(replicates):
        totals, done = [inputs.new_zeros(sample.shape[1], len(x)) for sample in samples], [0] * len(parts)
        for index, n in enumerate(widths):
            error = -exact
            for c, (part, total) in enumerate(zip(parts, totals, strict=True)):
                while (count := min(max(1, ROWS // len(total)), round(n * part.share) - done[c])) > 0:
                    rows = part.draw(count).flatten(0, 1)
                    total += activations(rows, part.columns).view(count, -1, len(x)).sum(0)
                    done[c] += count
                error = error.add(total, alpha=part.mass / done[c])
            errors[replicate, index] = _errors(error, p, q)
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
        errors.append([_errors(error.view(-1, len(x)), p, None) for error in differences])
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
        errors.append([_errors((hidden @ (factor * halves).sum(0)).T, p, 2) for factor in factors])
    return np.array(errors)

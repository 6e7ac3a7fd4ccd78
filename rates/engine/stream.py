"""Monte Carlo on any law: neurons are drawn, applied and summed one tile at a time, and never stored."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from rates.blocks import compiled, even_size, take
from rates.engine.problem import Measured, Problem, Route, summarise
from rates.randomness import KEY_KIND, key_for
from rates.samplers.montecarlo import draw_operators
from rates.samplers.plan import Plan
from rates.spaces import AbstractNorm
from rates.targets.laws import AbstractLaw

# Up to this dimension a fused loop beats a matrix product, whose result would have to pass through memory.
_FUSED_DIM = 12
_LARGEST_BATCH = 32


class Tile(NamedTuple):
    """`depth` × `lanes` neurons at `points` inputs. The sum over the depth is unrolled, so that it fuses."""

    depth: int
    lanes: int
    points: int


def choose_tile(problem: Problem, typical_step: int) -> Tile:
    """`typical_step` is the number of neurons between widths; a much larger tile would be mostly masked."""
    (count, dim), outputs = problem.x.shape, problem.f.shape[1]
    points = even_size(count, min(problem.budget(4096), problem.budget(2**21) // max(outputs, dim // 4)))
    rows = min(max(problem.budget(2**19) // points, 256), max(problem.budget(2**19) // dim, 64))
    neurons = max(1, min(rows // outputs, typical_step // 4))
    depth = min(16, max(neurons, 4 if outputs * dim <= 2**18 else 1))
    return Tile(depth, max(1, neurons // depth), points)


class Sums(NamedTuple):
    """Σ|Kx| and ΣK. As σ(t) = ((1 − λ)|t| + (1 + λ)t)/2, they give Σσ(Kx) for every leaky ReLU."""

    absolute: Float[Array, "lanes*outputs points"]
    operators: Float[Array, "outputs dim"]

    @staticmethod
    def zero(tile: Tile, outputs: int, x: Float[Array, "dim points"]) -> "Sums":
        return Sums(
            jnp.zeros((tile.lanes * outputs, x.shape[1]), x.dtype), jnp.zeros((outputs, len(x)), x.dtype)
        )

    def activations(self, x: Float[Array, "dim points"], leak: float) -> Float[Array, "outputs points"]:
        absolute = self.absolute.reshape(-1, len(self.operators), x.shape[1]).sum(axis=0)
        return (1 - leak) / 2 * absolute + (1 + leak) / 2 * (self.operators @ x)


def _absolute_sum(rows: Float[Array, "depth rows dim"], x: Float[Array, "dim points"]) -> Any:
    depth, _, dim = rows.shape
    products: Any
    if dim <= _FUSED_DIM:
        products = [sum(layer[:, i, None] * x[i, None] for i in range(dim)) for layer in rows]
    else:
        products = (rows.reshape(-1, dim) @ x).reshape(depth, -1, x.shape[1])
    return sum(jnp.abs(product) for product in products)


def add_neurons(
    sums: Sums,
    law: AbstractLaw,
    key: PRNGKeyArray,
    component: Any,
    span: tuple[Any, Any],
    x: Float[Array, "dim points"],
    tile: Tile,
) -> Sums:
    """`sums` with the neurons from index `span[0]` up to `span[1]` added."""
    size, (start, stop) = tile.depth * tile.lanes, span

    def draw(step: Int[Array, ""]) -> Float[Array, "size outputs dim"]:
        indices = start + step * size + jnp.arange(size, dtype=jnp.result_type(start))
        operators = draw_operators(law, key, component, indices).astype(x.dtype)
        return jnp.where((indices < stop)[:, None, None], operators, 0)

    def add_tile(step: Int[Array, ""], sums: Sums) -> Sums:
        operators = draw(step)
        absolute = _absolute_sum(operators.reshape(tile.depth, -1, len(x)), x)
        return Sums(sums.absolute + absolute, sums.operators + operators.sum(axis=0))

    return jax.lax.fori_loop(0, (stop - start + size - 1) // size, add_tile, sums)


def _replicate(
    laws: Sequence[AbstractLaw],
    key: PRNGKeyArray,
    counts: Int[Array, "widths+1 components"],
    weights: Float[Array, "widths components"],
    x: Float[Array, "dim points"],
    f: Float[Array, "outputs points"],
    p: Float[Array, " p"],
    norm: AbstractNorm,
    leak: float,
    tile: Tile,
) -> tuple[Float[Array, "widths p"], Float[Array, " widths"]]:
    def widen(sums: list[Sums], step: tuple[Array, Array, Array]) -> tuple[list[Sums], tuple[Array, Array]]:
        start, stop, weight = step
        sums = [add_neurons(sums[c], law, key, c, (start[c], stop[c]), x, tile) for c, law in enumerate(laws)]
        network = sum(weight[c] * part.activations(x, leak) for c, part in enumerate(sums))
        return sums, summarise(network - f, norm, p)

    return jax.lax.scan(widen, [Sums.zero(tile, len(f), x)] * len(laws), (counts[:-1], counts[1:], weights))[
        1
    ]


@compiled
def _replicates(
    laws: Sequence[AbstractLaw], count: Int[Array, ""], batch: tuple[Array, Array, Array], *shared: Any
) -> tuple[Float[Array, "batch widths p"], Float[Array, "batch widths"]]:
    """The first `count` of a batch of key words, counts and weights. One program serves every count."""

    def add(index: Int[Array, ""], results: tuple[Array, Array]) -> tuple[Array, Array]:
        words, counts, weights = take(batch, index)
        found = _replicate(laws, jr.wrap_key_data(words, impl=KEY_KIND), counts, weights, *shared)
        return jax.tree.map(lambda column, row: column.at[index].set(row), results, found)

    shape, (x, _, p, *_) = batch[2].shape[:2], shared
    return jax.lax.fori_loop(0, count, add, (jnp.zeros((*shape, len(p)), x.dtype), jnp.zeros(shape, x.dtype)))


class Streamed(Route):
    def __init__(self, problem: Problem, plan: Plan, share: int) -> None:
        """`share` is the number of replicates that one worker should expect."""
        widest = int(plan.counts[-1].sum())
        self.problem, self.plan = problem, plan
        self.tile = choose_tile(problem, math.ceil(widest / len(plan.counts) / len(plan.masses)))
        # Cheap replicates go together, or the calls would cost more than the work.
        (points, dim), outputs = problem.x.shape, problem.f.shape[1]
        work = widest * outputs * (points + 128) * (dim + 8)
        self.batch = even_size(share, min(_LARGEST_BATCH, problem.budget(2**30) // work))

    def resident(self) -> PyTree:
        return [law for _, law in self.problem.components], self.problem.chunks(self.tile.points)

    def measure(self, resident: Any, replicates: range) -> Measured:
        (laws, chunks), problem, widths = resident, self.problem, len(self.plan.counts)
        words = np.zeros((_LARGEST_BATCH, 2), np.uint32)
        counts, totals = (
            np.zeros((_LARGEST_BATCH, widths + 1, len(laws)), int),
            np.zeros((_LARGEST_BATCH, widths, len(laws))),
        )
        for row, replicate in enumerate(replicates):
            key = key_for(problem.seed, "network", replicate)
            tally, words[row] = self.plan.tally(key), jr.key_data(key)
            counts[row][1:, tally.items], totals[row][:, tally.items] = tally.counts, tally.weights
        batch = np.array(len(replicates)), (words, counts, totals / np.maximum(counts[:, 1:], 1))
        settings = problem.p, problem.norm, problem.activation.require_leak(), self.tile
        errors, squares = problem.gathered([_replicates(laws, *batch, *chunk, *settings) for chunk in chunks])
        return take(Measured(errors, squares, np.abs(totals).sum(axis=2)), slice(len(replicates)))

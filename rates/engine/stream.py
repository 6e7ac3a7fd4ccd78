"""Monte Carlo on any law: neurons are drawn, applied and summed one tile at a time, and never stored."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from rates.blocks import even_size, kernel, take
from rates.engine.problem import Measured, Problem, Route, summarise
from rates.engine.tiles import Sums, Tile, add_neurons, choose_tile, points_at_once
from rates.randomness import as_key, words_for
from rates.samplers.plan import Plan
from rates.spaces import AbstractNorm
from rates.targets.laws import AbstractLaw

_LARGEST_BATCH = 32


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
    tiles: Sequence[Tile],
) -> tuple[Float[Array, "widths p"], Float[Array, " widths"]]:
    inputs = [tile.cut(x) for tile in tiles]

    def widen(sums: list[Sums], step: tuple[Array, Array, Array]) -> tuple[list[Sums], tuple[Array, Array]]:
        start, stop, weight = step
        sums = [
            add_neurons(sums[c], law, key, c, (start[c], stop[c]), inputs[c], tiles[c])
            for c, law in enumerate(laws)
        ]
        network: Any = sum(weight[c] * part.activations(inputs[c], leak) for c, part in enumerate(sums))
        return sums, summarise(network[:, : x.shape[1]] - f, norm, p)

    zeros = [Sums.zero(tile, cut) for tile, cut in zip(tiles, inputs, strict=True)]
    return jax.lax.scan(widen, zeros, (counts[:-1], counts[1:], weights))[1]


@kernel
def _replicates(
    laws: Sequence[AbstractLaw], count: Int[Array, ""], batch: tuple[Array, Array, Array], *shared: Any
) -> tuple[Float[Array, "batch widths p"], Float[Array, "batch widths"]]:
    """The first `count` of a batch of key words, counts and weights. One program serves every count."""

    def add(index: Int[Array, ""], results: tuple[Array, Array]) -> tuple[Array, Array]:
        words, counts, weights = take(batch, index)
        found = _replicate(laws, as_key(words), counts, weights, *shared)
        return jax.tree.map(lambda column, row: column.at[index].set(row), results, found)

    shape, (x, _, p, *_) = batch[2].shape[:2], shared
    return jax.lax.fori_loop(0, count, add, (jnp.zeros((*shape, len(p)), x.dtype), jnp.zeros(shape, x.dtype)))


class Streamed(Route):
    def __init__(self, problem: Problem, plan: Plan, share: int) -> None:
        """`share` is the number of replicates that one worker should expect."""
        widest = int(plan.counts[-1].sum())
        self.problem, self.plan = problem, plan
        self.laws, self.points = [law for _, law in problem.components], points_at_once(problem)
        step = math.ceil(widest / len(plan.counts) / len(plan.masses))
        self.tiles = [choose_tile(problem, law, step) for law in self.laws]
        # Cheap replicates go together, or the calls would cost more than the work.
        work = widest * (len(problem.x) + 128) * max(tile.outputs * (tile.dim + 8) for tile in self.tiles)
        self.batch = even_size(share, min(_LARGEST_BATCH, problem.budget(2**30) // work))

    def resident(self) -> PyTree:
        return self.laws, self.problem.chunks(self.points)

    def measure(self, resident: Any, replicates: range) -> Measured:
        (laws, chunks), problem, widths = resident, self.problem, len(self.plan.counts)
        words = np.zeros((_LARGEST_BATCH, 2), np.uint32)
        counts = np.zeros((_LARGEST_BATCH, widths + 1, len(laws)), int)
        totals = np.zeros((_LARGEST_BATCH, widths, len(laws)))
        for row, replicate in enumerate(replicates):
            words[row] = words_for(problem.seed, "network", replicate)
            tally = self.plan.tally(words[row])
            counts[row][1:, tally.items], totals[row][:, tally.items] = tally.counts, tally.weights
        batch = np.array(len(replicates)), (words, counts, totals / np.maximum(counts[:, 1:], 1))
        settings = problem.p, problem.norm, problem.activation.require_leak(), self.tiles
        errors, squares = problem.gathered([_replicates(laws, *batch, *chunk, *settings) for chunk in chunks])
        return take(Measured(errors, squares, np.abs(totals).sum(axis=2)), slice(len(replicates)))

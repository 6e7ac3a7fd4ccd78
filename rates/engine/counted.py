"""Monte Carlo on tables of atoms: a network is a vector of counts, so the cost stops growing with n."""

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from rates.activations import Activation
from rates.blocks import even_size, padded, take
from rates.engine.problem import Measured, Problem, Route, summarise
from rates.randomness import key_for
from rates.samplers.plan import Plan, Tally
from rates.spaces import AbstractNorm
from rates.targets.tables import Dense, Factored, Table, concatenated


@eqx.filter_jit
def _dense(
    atoms: Dense,
    weights: Float[Array, "tiles networks tile"],
    subtract: Float[Array, " networks"],
    x: Float[Array, "dim points"],
    f: Float[Array, "outputs points"],
    p: Float[Array, " p"],
    norm: AbstractNorm,
    σ: Activation,
) -> tuple[Float[Array, "networks p"], Float[Array, " networks"]]:
    """Each atom's activations are computed once, and shared by all the networks."""
    tiles, _, tile = weights.shape

    def add_tile(errors: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        rows, weight = step
        return errors + weight @ σ(rows @ x).reshape(tile, -1), None

    steps = atoms.operators.reshape(tiles, -1, len(x)), weights
    errors = jax.lax.scan(add_tile, -subtract[:, None] * f.reshape(1, -1), steps)[0]
    return summarise(errors.reshape(-1, *f.shape), norm, p)


@eqx.filter_jit
def _factored(
    atoms: Factored,
    used: tuple[
        Int[Array, "networks tiles tile"], Float[Array, "networks tiles tile"], Int[Array, " networks"]
    ],
    subtract: Float[Array, " networks"],
    x: Float[Array, "dim points"],
    f: Float[Array, "outputs points"],
    p: Float[Array, " p"],
    norm: AbstractNorm,
    σ: Activation,
) -> tuple[Float[Array, "networks p"], Float[Array, " networks"]]:
    """The hidden layer is computed once. Each network then multiplies only by the atoms that it drew."""
    hidden = σ(atoms.right @ x)

    def measure(network: tuple[Array, ...]) -> tuple[Array, Array]:
        indices, weights, tiles, share = network

        def add_tile(step: Int[Array, ""], error: Array) -> Array:
            left, rows = (
                array.at[indices[step]].get(mode="promise_in_bounds") for array in (atoms.left, hidden)
            )
            return error + (left * weights[step][:, None]).T @ rows

        return summarise(jax.lax.fori_loop(0, tiles, add_tile, -share * f), norm, p)

    return jax.lax.map(measure, (*used, subtract))


def _nonzero_tiles(weights: Float[np.ndarray, "networks atoms"], tile: int) -> tuple[np.ndarray, ...]:
    """Each row's nonzero entries moved to its front: their indices, their values and the tiles they fill."""
    order = np.argsort(weights == 0, axis=1, kind="stable")
    shape = len(weights), -1, tile
    filled = -(-np.count_nonzero(weights, axis=1) // tile)
    return order.reshape(shape), np.take_along_axis(weights, order, axis=1).reshape(shape), filled


class Counted(Route):
    def __init__(self, problem: Problem, plan: Plan, tables: list[Table], share: int) -> None:
        """`share` is the number of replicates that one worker should expect."""
        self.problem, self.plan = problem, plan.over_atoms(tables)
        atoms = concatenated([table.atoms for table in tables])
        self.atoms = jax.tree.map(lambda leaf: leaf.astype(problem.dtype), atoms)
        self.dense = isinstance(atoms, Dense)
        (points, dim), outputs = problem.x.shape, problem.f.shape[1]
        size, widths, widest = len(self.plan.masses), len(plan.counts), int(plan.counts[-1].sum())

        # A batch shares the activations of its atoms, which pays unless replicates rarely draw the same one.
        cheap = problem.budget(2**20) // (widths * max(outputs * points, size))
        self.batch = even_size(share, min(256, max(16, cheap)) if size <= 4 * widest else 1)
        self.batch = min(self.batch, max(1, 2**23 // (widths * min(size, 4 * widest))))
        self.whole = size <= 4 * widest
        capacity = size if self.whole else widest
        self.tile = even_size(capacity, problem.budget(512 if self.dense else 128))
        self.capacity = -(-capacity // self.tile) * self.tile
        if self.dense:
            limit = problem.budget(2**20) // (outputs * max(self.tile, self.batch * widths))
        else:
            limit = min(problem.budget(2**18) // outputs, problem.budget(2**22) // self.capacity)
        self.points = even_size(points, min(max(limit, 32), problem.budget(2**22) // dim))

    def resident(self) -> PyTree:
        return padded(self.atoms, self.capacity) if self.whole else None, self.problem.chunks(self.points)

    def measure(self, resident: Any, replicates: range) -> Measured:
        (atoms, chunks), problem = resident, self.problem
        tallies = [self.plan.tally(key_for(problem.seed, "network", r)) for r in replicates]
        if not self.whole:
            atoms = jax.device_put(padded(take(self.atoms, tallies[0].items), self.capacity))
        weights, subtract = self._weights(tallies)
        if self.dense:
            kernel, layout = _dense, weights.reshape(len(weights), -1, self.tile).swapaxes(0, 1)
        else:
            kernel, layout = _factored, _nonzero_tiles(weights, self.tile)  # type: ignore[assignment]
        layout, subtract, p = jax.device_put((layout, subtract, problem.p))
        parts = [
            kernel(atoms, layout, subtract, *chunk, p, problem.norm, problem.activation) for chunk in chunks
        ]
        errors, squares = (
            values.reshape(self.batch, -1, *values.shape[1:])[: len(tallies)]
            for values in problem.gathered(parts)
        )
        return Measured(errors, squares, np.array([np.abs(tally.weights).sum(axis=1) for tally in tallies]))

    def _weights(self, tallies: list[Tally]) -> tuple[Float[np.ndarray, "networks atoms"], np.ndarray]:
        """The weight of each atom in each network, and whether f is still to be subtracted from it."""
        weights = np.zeros((self.batch, len(self.plan.counts), self.capacity))
        for row, tally in zip(weights, tallies, strict=False):
            row[:, tally.items if self.whole else slice(len(tally.items))] = tally.weights
        weights = weights.reshape(-1, self.capacity)
        subtract = np.ones(len(weights))
        if self.whole:
            # Subtracting the target from the weights, in float64, loses nothing to cancellation: an exact
            # network has error 0. It involves every atom, so networks with few of them do without.
            size = len(self.plan.masses)
            full = self.dense | (np.count_nonzero(weights, axis=1) + self.tile >= 0.9 * size)
            weights[full, :size] -= self.plan.masses
            subtract[full] = 0
        return weights.astype(self.problem.dtype), subtract.astype(self.problem.dtype)

"""Monte Carlo on tables of atoms: a network is a vector of counts, so the cost stops growing with n."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from rates.activations import Activation
from rates.blocks import even_size, kernel, padded, take
from rates.engine.problem import Measured, Problem, Route, summarise
from rates.randomness import words_for
from rates.samplers.plan import Plan, Tally
from rates.spaces import AbstractNorm
from rates.targets.tables import Dense, Factored, Table, concatenated, first_equal


class Recipes(NamedTuple):
    """The error of each network, as carry · (the error before) + Σ weights · atoms − subtract · f."""

    weights: Float[Any, "networks atoms"]
    subtract: Float[Any, " networks"]
    carry: Float[Any, " networks"]


@kernel
def _dense(
    atoms: Dense,
    recipes: Recipes,
    x: Float[Array, "dim points"],
    f: Float[Array, "outputs points"],
    p: Float[Array, " p"],
    norm: AbstractNorm,
    σ: Activation,
    tile: int,
) -> tuple[Float[Array, "networks p"], Float[Array, " networks"]]:
    """Each atom's activations are computed once, and shared by all the networks. None has a carry."""

    def add_tile(errors: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        rows, weights = step
        return errors + weights @ σ(rows @ x).reshape(tile, -1), None

    weights = recipes.weights.reshape(len(recipes.weights), -1, tile).swapaxes(0, 1)
    steps = atoms.operators.reshape(len(weights), -1, len(x)), weights
    errors = jax.lax.scan(add_tile, -recipes.subtract[:, None] * f.reshape(1, -1), steps)[0]
    return summarise(errors.reshape(-1, *f.shape), norm, p)


@kernel
def _factored(
    atoms: Factored,
    recipes: tuple[Recipes, Int[Array, "networks neurons"]],
    x: Float[Array, "dim points"],
    f: Float[Array, "outputs points"],
    p: Float[Array, " p"],
    norm: AbstractNorm,
    σ: Activation,
    tile: int,
) -> tuple[Float[Array, "networks p"], Float[Array, " networks"]]:
    """The hidden layer is computed once. Each network multiplies only by its neurons of nonzero weight,
    which come first in its list of indices. Consecutive rows of `left` may share a neuron of `right`."""
    hidden, left = σ(atoms.right @ x), atoms.left.reshape(len(atoms.right), -1, len(f))

    def measure(before: Array, network: tuple[Recipes, Array]) -> tuple[Array, tuple[Array, Array]]:
        recipe, indices = network
        weights = recipe.weights.reshape(len(left), -1)

        def add_tile(step: Int[Array, ""], error: Array) -> Array:
            chosen = indices.reshape(-1, tile)[step]
            columns: Any = sum(left[chosen, k] * weights[chosen, k, None] for k in range(weights.shape[1]))
            return error + columns.T @ hidden[chosen]

        tiles = (jnp.count_nonzero(weights.any(axis=1)) + tile - 1) // tile
        error = jax.lax.fori_loop(0, tiles, add_tile, recipe.carry * before - recipe.subtract * f)
        return error, summarise(error, norm, p)

    return jax.lax.scan(measure, jnp.zeros_like(f), recipes)[1]


def _paired(rows: Float[np.ndarray, "atoms dim"]) -> Int[np.ndarray, " atoms"]:
    """A place for each atom, such that those at 2k and 2k + 1 have equal rows, as a neuron's two signs do."""
    first = first_equal(rows)
    order = np.argsort(first, kind="stable")
    second = (np.arange(len(rows)) - np.searchsorted(first[order], first[order])) % 2
    return (2 * np.cumsum(1 - second) - 2 + second)[np.argsort(order)]


class Counted(Route):
    def __init__(self, problem: Problem, plan: Plan, tables: list[Table], share: int) -> None:
        """`share` is the number of replicates that one worker should expect."""
        self.problem, self.plan = problem, plan.over_atoms(tables)
        atoms = concatenated([table.atoms for table in tables])
        self.atoms = jax.tree.map(lambda leaf: leaf.astype(problem.dtype), atoms)
        self.dense = isinstance(atoms, Dense)
        (points, dim), outputs = problem.x.shape, problem.f.shape[1]
        size, widths, widest = len(self.plan.masses), len(plan.counts), int(plan.counts[-1].sum())
        # A batch shares the activations of the whole table. If replicates would rarely draw the same atom,
        # each instead works alone on the atoms that it drew.
        self.whole = size <= 4 * widest
        cheap = problem.budget(2**20) // (widths * max(outputs * points, size))
        self.batch = even_size(share, min(256, max(16, cheap), 2**23 // (widths * size))) if self.whole else 1
        self.places, self.slots = np.arange(size), 1
        if self.whole and isinstance(atoms, Factored) and (places := _paired(atoms.right)).max() < 1.5 * size:
            self.places, self.slots = places, 2
        self.neurons = int(self.places.max()) // self.slots + 1 if self.whole else widest
        self.tile = even_size(self.neurons, problem.budget(512 if self.dense else 128))
        self.capacity = -(-self.neurons // self.tile) * self.tile
        if self.dense:
            limit = problem.budget(2**20) // (outputs * max(self.tile, self.batch * widths))
        else:
            limit = problem.budget(2**22) // max(4096, 8 * outputs, self.capacity)
        self.points = even_size(points, min(max(limit, 32), problem.budget(2**22) // dim))

    def _placed(self, rows: np.ndarray) -> np.ndarray:
        placed = np.zeros((self.capacity * self.slots, *rows.shape[1:]), rows.dtype)
        placed[self.places] = rows
        return placed

    def resident(self) -> PyTree:
        atoms = jax.tree.map(self._placed, self.atoms) if self.whole else None
        if isinstance(atoms, Factored):
            atoms = Factored(atoms.left, atoms.right[:: self.slots])
        return atoms, self.problem.chunks(self.points)

    def measure(self, resident: Any, replicates: range) -> Measured:
        (atoms, chunks), problem = resident, self.problem
        tallies = [self.plan.tally(words_for(problem.seed, "network", r)) for r in replicates]
        if not self.whole:
            atoms = padded(take(self.atoms, tallies[0].items), self.capacity)
        recipes: Any = self._recipes(tallies)
        if not self.dense:
            recipes = recipes, np.argsort(~self._used(recipes.weights), axis=1, kind="stable")
        atoms, recipes = jax.device_put((atoms, recipes))
        errors_of: Any = _dense if self.dense else _factored
        settings = problem.p, problem.norm, problem.activation, self.tile
        measured = problem.gathered([errors_of(atoms, recipes, *chunk, *settings) for chunk in chunks])
        errors, squares = (
            values.reshape(self.batch, -1, *values.shape[1:])[: len(tallies)] for values in measured
        )
        return Measured(errors, squares, np.array([np.abs(tally.weights).sum(axis=1) for tally in tallies]))

    def _used(self, weights: Float[np.ndarray, "*networks places"]) -> Bool[np.ndarray, "*networks neurons"]:
        return (weights[..., :: self.slots] != 0) | (weights[..., self.slots - 1 :: self.slots] != 0)

    def _recipes(self, tallies: list[Tally]) -> Recipes:
        n, size = self.plan.counts.sum(axis=1), self.capacity * self.slots
        weights, carry = np.zeros((self.batch, len(n), size)), np.zeros((self.batch, len(n)))
        for rows, tally in zip(weights, tallies, strict=False):
            rows[:, self.places[tally.items] if self.whole else slice(len(tally.items))] = tally.weights
        steps = weights.copy()
        if not self.dense:
            # A network is mostly the one before it, scaled down; the rest involves only newly drawn atoms.
            carry[:, 1:] = n[:-1] / n[1:]
            steps[:, 1:] -= carry[:, 1:, None] * weights[:, :-1]
            steps[np.abs(steps) < 1e-13 * np.abs(weights)] = 0
        subtract = 1 - carry
        if self.whole:
            # Subtracting the target from the weights, in float64, loses nothing to cancellation: an exact
            # network has error 0. It involves every atom, so it is done where that costs little more.
            full = self.dense | (self._used(steps).sum(axis=2) + self.tile >= 0.9 * self.neurons)
            full[len(tallies) :] = False
            steps[full] = weights[full] - self._placed(self.plan.masses)
            subtract[full] = carry[full] = 0
        recipes = Recipes(steps.reshape(-1, size), subtract.ravel(), carry.ravel())
        return jax.tree.map(lambda leaf: leaf.astype(self.problem.dtype), recipes)

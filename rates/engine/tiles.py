"""The inner loop of a sweep: draw a tile of neurons, apply it to the inputs, and add it to running sums."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.blocks import even_size
from rates.engine.problem import Problem
from rates.samplers.montecarlo import draw_operators
from rates.targets.laws import AbstractLaw

# Up to this dimension a fused loop beats a matrix product, whose result would have to pass through memory.
_FUSED_DIM = 12

Strips = Float[Array, "strips dim strip"]


class Tile(NamedTuple):
    """`depth` × `lanes` neurons, applied to `strip` inputs at a time so that the products stay in the cache.

    Only the first `outputs` rows and the `dim` columns from `start` on are used: the other columns are zero,
    and any other rows repeat the first. The sum over the depth is unrolled, so that it fuses.
    """

    depth: int
    lanes: int
    strip: int
    outputs: int
    start: int
    dim: int

    def cut(self, x: Float[Array, "columns points"]) -> Strips:
        used = jnp.pad(x[self.start : self.start + self.dim], ((0, 0), (0, -x.shape[1] % self.strip)))
        return used.reshape(self.dim, -1, self.strip).swapaxes(0, 1)


def points_at_once(problem: Problem) -> int:
    """How many inputs share one drawing of the neurons."""
    (count, dim), outputs = problem.x.shape, problem.f.shape[1]
    return even_size(count, min(problem.budget(4096), problem.budget(2**21) // max(outputs, dim // 4)))


def choose_tile(problem: Problem, law: AbstractLaw, typical_step: int) -> Tile:
    """`typical_step` is the number of neurons between widths; a much larger tile would be mostly masked."""
    sphere, columns = law.on_sphere(), range(problem.x.shape[1])[law.used_columns()]
    outputs = 1 if sphere and not sphere.independent else problem.f.shape[1]
    points, dim = points_at_once(problem), len(columns)
    rows = max(problem.budget(2**19) // max(points, 4 * dim), 256 if dim <= 4096 else 64)
    neurons = max(1, min(rows // outputs, typical_step // 4))
    depth = min(16, max(neurons, 4 if outputs * dim <= 2**18 else 1))
    lanes = max(1, neurons // depth)
    strip = points
    if dim > _FUSED_DIM:
        longest = max(problem.budget(2**16) // (depth * lanes * outputs), 64, 2 * dim)
        strip = min(points, 64 * even_size(-(-points // 64), longest // 64))
    return Tile(depth, lanes, strip, outputs, columns.start, dim)


class Sums(NamedTuple):
    """Σ|Kx| and ΣK. As σ(t) = ((1 − λ)|t| + (1 + λ)t)/2, they give Σσ(Kx) for every leaky ReLU."""

    absolute: Float[Array, "strips lanes*outputs strip"]
    operators: Float[Array, "outputs dim"]

    @staticmethod
    def zero(tile: Tile, x: Strips) -> "Sums":
        absolute = jnp.zeros((len(x), tile.lanes * tile.outputs, tile.strip), x.dtype)
        return Sums(absolute, jnp.zeros((tile.outputs, tile.dim), x.dtype))

    def activations(self, x: Strips, leak: float) -> Float[Array, "outputs strips*strip"]:
        outputs, dim = self.operators.shape
        absolute = self.absolute.reshape(len(x), -1, outputs, x.shape[2]).sum(axis=1)
        linear = self.operators @ x.swapaxes(0, 1).reshape(dim, -1)
        return (1 - leak) / 2 * absolute.swapaxes(0, 1).reshape(outputs, -1) + (1 + leak) / 2 * linear


def _absolute_sum(rows: Float[Array, "depth rows dim"], x: Float[Array, "dim strip"]) -> Any:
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
    x: Strips,
    tile: Tile,
) -> Sums:
    """`sums` with the neurons from index `span[0]` up to `span[1]` added."""
    size, (start, stop) = tile.depth * tile.lanes, span

    def add_tile(step: Int[Array, ""], sums: Sums) -> Sums:
        indices = start + step * size + jnp.arange(size, dtype=jnp.result_type(start))
        drawn = draw_operators(law, key, component, indices)[
            :, : tile.outputs, tile.start : tile.start + tile.dim
        ]
        operators = jnp.where((indices < stop)[:, None, None], drawn.astype(x.dtype), 0)
        rows = operators.reshape(tile.depth, -1, tile.dim)
        absolute = jax.lax.map(lambda strip: _absolute_sum(rows, strip), x)
        return Sums(sums.absolute + absolute, sums.operators + operators.sum(axis=0))

    return jax.lax.fori_loop(0, (stop - start + size - 1) // size, add_tile, sums)

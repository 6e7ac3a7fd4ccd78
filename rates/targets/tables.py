"""Finitely many operators, dense or of rank one, and the law that picks among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.activations import Activation, activate
from rates.blocks import take
from rates.namespaces import matmul
from rates.targets.laws import AbstractLaw, Component, Moments


# These are built and called for every block and network, where a Module's checks would outweigh the work.
class Dense(NamedTuple):
    """Neurons x ↦ σ(K x)."""

    operators: Float[Any, "atoms outputs dim"]

    @property
    def outputs(self) -> int:
        return self.operators.shape[-2]

    @property
    def rows(self) -> Float[Any, "atoms rows dim"]:
        """The w of every σ(w·x) that an atom computes."""
        return self.operators

    def matrices(self) -> Float[Array, "atoms outputs dim"]:
        return self.operators

    def leading(self, outputs: int) -> "Dense":
        return Dense(self.operators[:, :outputs])

    def hidden(self, x: Float[Any, "points dim"], σ: Activation) -> Float[Any, "atoms outputs points"]:
        rows = self.operators.reshape(-1, x.shape[1])
        return activate(σ, matmul(rows, x.T)).reshape(len(self.operators), -1, len(x))

    def total(
        self, weights: Float[Any, " atoms"], hidden: Any, power: int = 1
    ) -> Float[Any, "points outputs"]:
        """Σ_m weights_m · σ(K_m x)^power."""
        values = (hidden if power == 1 else hidden**power).reshape(len(weights), -1)
        return matmul(weights, values).reshape(hidden.shape[1:]).T

    def energy(
        self, weights: Float[Any, " atoms"], hidden: Any, scales: Float[Any, " outputs"]
    ) -> Float[Any, " points"]:
        """Σ_m weights_m Σ_j scales_j σ(K_m x)_j²."""
        return matmul(self.total(weights, hidden, 2), scales)


class Factored(NamedTuple):
    """Neurons x ↦ u σ(w·x). For u ≥ 0 and a positively homogeneous σ this is σ(K x) with K = u wᵀ."""

    left: Float[Any, "atoms outputs"]
    right: Float[Any, "atoms dim"]

    @property
    def outputs(self) -> int:
        return self.left.shape[-1]

    @property
    def rows(self) -> Float[Any, "atoms 1 dim"]:
        return self.right[:, None]

    def matrices(self) -> Float[Array, "atoms outputs dim"]:
        return self.left[..., :, None] * self.right[..., None, :]

    def leading(self, outputs: int) -> "Factored":
        return Factored(self.left[:, :outputs], self.right)

    def hidden(self, x: Float[Any, "points dim"], σ: Activation) -> Float[Any, "points atoms"]:
        return activate(σ, matmul(x, self.right.T))

    def total(
        self, weights: Float[Any, " atoms"], hidden: Any, power: int = 1
    ) -> Float[Any, "points outputs"]:
        """Σ_m weights_m · (u_m σ(w_m·x))^power."""
        values, left = (hidden, self.left) if power == 1 else (hidden**power, self.left**power)
        return matmul(values, weights[:, None] * left)

    def energy(
        self, weights: Float[Any, " atoms"], hidden: Any, scales: Float[Any, " outputs"]
    ) -> Float[Any, " points"]:
        """Σ_m weights_m Σ_j scales_j (u_m σ(w_m·x))_j², with no product over the outputs."""
        return matmul(hidden**2, weights * matmul(self.left**2, scales))


Neurons = Dense | Factored


def concatenated(parts: Sequence[Neurons]) -> Neurons:
    if len({type(part) for part in parts}) > 1:
        parts = [Dense(part.matrices()) for part in parts]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


class Table(AbstractLaw):
    """The law that picks one of `atoms`, with positive `probabilities`."""

    atoms: Neurons
    probabilities: Float[Any, " atoms"]

    def draw(self, key: PRNGKeyArray) -> Float[Array, "outputs dim"]:
        index = jr.choice(key, len(self.probabilities), p=self.probabilities)
        return take(jax.tree.map(jnp.asarray, self.atoms), index).matrices()

    def moments(self, x: Float[Array, "points dim"], activation: Activation) -> Moments:
        hidden = self.atoms.hidden(x, activation)
        mean, square = (self.atoms.total(self.probabilities, hidden, power) for power in (1, 2))
        return Moments(mean, jnp.maximum(square - mean**2, 0))

    def leading(self, outputs: int) -> "Table":
        return Table(self.atoms.leading(outputs), self.probabilities)


def tables_of(components: Sequence[Component]) -> list[Table] | None:
    """The laws, if every one of them is a table of atoms."""
    tables = [law for _, law in components if isinstance(law, Table)]
    return tables if len(tables) == len(components) else None


def first_equal(rows: Float[np.ndarray, "rows n"]) -> Int[np.ndarray, " rows"]:
    """For each row, the index of the first that equals it."""
    # Adding 0 turns -0.0 into 0.0.
    rows = np.ascontiguousarray(rows + 0.0)
    labels = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, first, group = np.unique(labels, return_index=True, return_inverse=True)
    return first[group]


def split_by_sign(atoms: Neurons, weights: Float[np.ndarray, " atoms"]) -> tuple[Component, ...]:
    """The Hahn–Jordan decomposition of Σ weights·δ_atoms, for atoms of norm 1. Equal atoms are merged."""
    entries = np.hstack([leaf.reshape(len(weights), -1) for leaf in jax.tree.leaves(atoms)])
    # Rounding merges K with a rescaled multiple of K.
    merged = np.bincount(first_equal(entries.round(13)), weights, len(weights))
    components = []
    for chosen in (merged > 0, merged < 0):
        if chosen.any():
            mass = float(merged[chosen].sum())
            components.append(Component(mass, Table(take(atoms, chosen), merged[chosen] / mass)))
    return tuple(components)

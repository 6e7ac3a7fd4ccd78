"""Unbiased samplers that draw independent neurons. They differ only in how they share them out."""

import abc
from collections.abc import Iterator, Sequence

import jax
import jax.random as jr
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from rates.blocks import compiled, joined, take
from rates.samplers.base import FittingInputs
from rates.samplers.plan import Plan
from rates.samplers.series import AbstractSeries
from rates.targets.base import AbstractTarget
from rates.targets.laws import AbstractLaw, Component, draw_each
from rates.targets.networks import AbstractNetwork, network_like
from rates.targets.tables import Dense, Neurons, concatenated, tables_of


def draw_operators(
    law: AbstractLaw, key: PRNGKeyArray, component: Int[Array, ""] | int, indices: Int[Array, " n"]
) -> Float[Array, "n outputs dim"]:
    """The neurons with these indices, in the endless sequence that `key` fixes for a component."""
    stream = jr.fold_in(key, component)
    keys = jax.vmap(lambda index: jr.fold_in(stream, index))(indices)
    return draw_each(law, keys)


def first_operators(law: AbstractLaw, key: PRNGKeyArray, component: int, count: int) -> Dense:
    """The first `count` of those neurons, in blocks of two sizes, so that counts share compilations."""
    draw, size = compiled(draw_operators), 128 if count < 1024 else 1024
    starts = range(0, max(count, 1), size)
    return Dense(joined([draw(law, key, np.array(component), i + np.arange(size)) for i in starts], count))


class AbstractMonteCarlo(AbstractSeries):
    """A sampler given by its `plan`. Sweeps of these are fastest, and know their exact mean square."""

    @abc.abstractmethod
    def plan(
        self,
        target: AbstractTarget,
        components: Sequence[Component],
        widths: Int[np.ndarray, " widths"],
        x: FittingInputs,
    ) -> Plan: ...

    def networks(
        self, key: PRNGKeyArray, target: AbstractTarget, widths: Sequence[int], x: FittingInputs = None
    ) -> Iterator[AbstractNetwork]:
        components = target.components()
        plan = self.plan(target, components, np.asarray(widths), x)
        pool: Neurons
        if tables := tables_of(components):
            tally = plan.over_atoms(tables).tally(key)
            pool = concatenated([table.atoms for table in tables])
            chosen = (np.repeat(tally.items, counts) for counts in tally.counts)
        else:
            tally = plan.tally(key)
            widest = tally.counts[-1]
            drawn = zip(tally.items, widest, strict=True)
            pool = concatenated([first_operators(components[c].law, key, c, count) for c, count in drawn])
            rank = np.concatenate([np.arange(count) for count in widest])
            chosen = (rank < np.repeat(counts, widest) for counts in tally.counts)
        for index, counts, weights in zip(chosen, tally.counts, tally.weights, strict=True):
            yield network_like(target, take(pool, index), np.repeat(weights / np.maximum(counts, 1), counts))


def _masses(components: Sequence[Component]) -> Float[np.ndarray, " components"]:
    return np.array([mass for mass, _ in components])


def _by_sign(masses: Float[np.ndarray, " components"], widths: np.ndarray, plus: np.ndarray) -> Plan:
    """`plus` draws for the positive part and the rest for the negative; a lone part gets them all."""
    if (masses > 0).all() or (masses < 0).all():
        return Plan(masses, np.zeros(len(masses), int), widths[:, None])
    return Plan(masses, (masses < 0).astype(int), np.column_stack([plus, widths - plus]))


class HahnJordan(AbstractMonteCarlo):
    """The sampler in the proof of Theorem 3.24: half of the neurons for each sign.

    The heavier sign gets the odd neuron. Its sharp constant is √((θ² + (1 − θ)²)/2) ≤ 1/√2, where θ is
    the positive share of the mass.
    """

    @property
    def name(self) -> str:
        return "hahn-jordan"

    def plan(
        self, target: AbstractTarget, components: Sequence[Component], widths: np.ndarray, x: FittingInputs
    ) -> Plan:
        masses = _masses(components)
        return _by_sign(masses, widths, (widths + (masses.sum() >= 0)) // 2)


class Proportional(AbstractMonteCarlo):
    """Neurons for each sign in proportion to its mass, and at least one. Its sharp constant is 1/2."""

    @property
    def name(self) -> str:
        return "proportional"

    def plan(
        self, target: AbstractTarget, components: Sequence[Component], widths: np.ndarray, x: FittingInputs
    ) -> Plan:
        masses = _masses(components)
        share = masses[masses > 0].sum() / np.abs(masses).sum()
        return _by_sign(masses, widths, np.clip(np.floor(widths * share + 0.5).astype(int), 1, widths - 1))


class IID(AbstractMonteCarlo):
    """Independent draws from |a|/‖a‖, each with weight ±‖a‖/n. Its sharp constant is 1."""

    @property
    def name(self) -> str:
        return "iid"

    def plan(
        self, target: AbstractTarget, components: Sequence[Component], widths: np.ndarray, x: FittingInputs
    ) -> Plan:
        return Plan(_masses(components), np.zeros(len(components), int), widths[:, None])

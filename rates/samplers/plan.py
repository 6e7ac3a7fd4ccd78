"""How a Monte-Carlo sampler shares out its neurons, and the discrete choices that follow from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from rates.errors import InputError
from rates.randomness import Words, host_generator
from rates.targets.tables import Table

# Atoms are picked one at a time up to here, so usual sweeps do not depend on their list of widths.
_SINGLE_PICKS = 4096
_MOST_AT_ONCE = 2**20


def too_narrow(parts: int) -> InputError:
    return InputError(
        f"this sampler needs a neuron for each of the target's {parts} parts; "
        f"use widths of at least {parts}, or the sampler iid"
    )


class Tally(NamedTuple):
    """The items that one replicate drew, how often at each width, and the total weight that this gives."""

    items: Int[np.ndarray, " drawn"]
    counts: Int[np.ndarray, "widths drawn"]
    weights: Float[np.ndarray, "widths drawn"]


@dataclass(frozen=True, eq=False)
class Plan:
    """Items with signed `masses`, pooled into `strata` 0, 1, ...; the items are a target's components.

    At each width, stratum s gets `counts[width, s]` independent draws. Each picks an item in proportion to
    its mass, and weighs ±(mass of the stratum)/(its count). So f_n is unbiased.
    """

    masses: Float[np.ndarray, " items"]
    strata: Int[np.ndarray, " items"]
    counts: Int[np.ndarray, "widths strata"]
    in_bulk: bool = False

    def __post_init__(self) -> None:
        if (self.counts < 1).any():
            raise too_narrow(self.counts.shape[1])
        if (np.diff(self.counts, axis=0) < 0).any():
            raise InputError("a sampler's plan takes draws away as the width grows; its counts must not fall")

    @cached_property
    def totals(self) -> Float[np.ndarray, " strata"]:
        return np.array([np.abs(self.masses[members]).sum() for members in self._members])

    @cached_property
    def _members(self) -> list[Int[np.ndarray, " members"]]:
        return [np.flatnonzero(self.strata == s) for s in range(self.counts.shape[1])]

    @cached_property
    def _cumulative(self) -> list[Float[np.ndarray, " members"]]:
        sums = [np.cumsum(np.abs(self.masses[members])) for members in self._members]
        return [running / running[-1] for running in sums]

    def scaled(self, factor: float) -> "Plan":
        return replace(self, masses=self.masses * factor)

    def over_atoms(self, tables: Sequence[Table]) -> "Plan":
        """The same plan with the atoms as its items, when the components' laws are these tables."""
        sizes = [len(table.probabilities) for table in tables]
        masses = np.repeat(self.masses, sizes) * np.concatenate([table.probabilities for table in tables])
        return Plan(masses, np.repeat(self.strata, sizes), self.counts, in_bulk=True)

    def tally(self, key: PRNGKeyArray | Words) -> Tally:
        """One replicate. Each width's draws begin with those of the width before."""
        parts = []
        for s, members in enumerate(self._members):
            chosen, counts = self._pick(key, s)
            shares = counts / self.counts[:, s, None]
            parts.append(
                (members[chosen], counts, shares * self.totals[s] * np.sign(self.masses[members[chosen]]))
            )
        return Tally(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))

    def _pick(self, key: PRNGKeyArray | Words, s: int) -> tuple[np.ndarray, np.ndarray]:
        cumulative, wanted = self._cumulative[s], self.counts[:, s]
        if len(cumulative) == 1:
            return np.zeros(1, int), wanted[:, None]
        generator = host_generator(key, s)
        singly = np.minimum(wanted, max(_SINGLE_PICKS, len(cumulative))) if self.in_bulk else wanted
        sizes, chosen = np.diff(singly, prepend=0), np.arange(len(cumulative))

        def pick(size: int) -> Int[np.ndarray, " size"]:
            return cumulative.searchsorted(generator.random(size), side="right")

        def count(size: int) -> Int[np.ndarray, " members"]:
            parts = [_MOST_AT_ONCE] * (size // _MOST_AT_ONCE) + [size % _MOST_AT_ONCE]
            return sum(np.bincount(pick(part), minlength=len(chosen)) for part in parts)  # type: ignore[return-value]

        if len(cumulative) > singly[-1]:
            chosen, picks = np.unique(pick(singly[-1]), return_inverse=True)
            steps = np.array(
                [np.bincount(part, minlength=len(chosen)) for part in np.split(picks, singly[:-1])]
            )
        else:
            steps = np.array([count(size) for size in sizes])
        if wanted[-1] > singly[-1]:
            # The rest come as multinomial counts, whose cost does not grow with the width.
            probabilities = np.abs(self.masses[self._members[s]]) / self.totals[s]
            steps += generator.multinomial(np.diff(wanted - singly, prepend=0), probabilities)
        return chosen, steps.cumsum(axis=0)

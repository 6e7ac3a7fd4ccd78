"""What the gate measures, and the exact values where theory has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import rates
from rates.samplers.catalogue import NAMED

P = [1, 2, 4]
NORMS = ["weak-star", "strong"]
EXTREMAL_SHARES = {"hahn-jordan": 0.875, "proportional": 0.75, "iid": 0.5}


@dataclass(frozen=True)
class Measurement:
    """A mean over `replicates` with its standard error. Without an `exact` value it goes to the baseline.

    A deterministic one has no replicates, and `stderr` is then its tolerance.
    """

    name: str
    value: float
    stderr: float
    replicates: int
    exact: float | None = None


def _mean(name: str, samples: np.ndarray, exact: float | None = None) -> Measurement:
    return Measurement(name, samples.mean(), samples.std(ddof=1) / np.sqrt(len(samples)), len(samples), exact)


def _slope(name: str, widths: np.ndarray, errors: np.ndarray, exact: float | None = None) -> Measurement:
    fit = rates.fit_rate(widths, errors, trim=False)
    return Measurement(name, fit.slope, fit.stderr, len(errors), exact)


@dataclass(frozen=True)
class Case:
    kind: str
    sampler: str
    norm: str

    @property
    def name(self) -> str:
        return f"{self.sampler}, {self.norm}, {self.kind}"

    def measure(self, seed: int, effort: int = 1) -> list[Measurement]:
        """`effort` multiplies the replicates."""
        options = {"sampler": self.sampler, "norm": self.norm, "p": P, "seed": seed, "progress": False}
        return list(
            self._extremal(effort, options) if self.kind == "extremal" else self._typical(effort, options)
        )

    def _extremal(self, effort: int, options: dict[str, Any]) -> Iterator[Measurement]:
        share, n = EXTREMAL_SHARES[self.sampler], 256
        target = rates.targets.Extremal(share, iid=self.sampler == "iid")
        result = rates.sweep(target, widths=[n], replicates=3000 * effort, **options)
        for k, p in enumerate(P):
            exact = rates.theory.extremal_constant(self.sampler, n, p, share)
            yield _mean(f"p = {p}: constant^p", result.normalised[:, 0, k] ** p, exact**p)

    def _typical(self, effort: int, options: dict[str, Any]) -> Iterator[Measurement]:
        if self.kind == "layer":
            w_in, w_out = np.cos(np.arange(2 * 48 * 6.0) ** 2).reshape(2, 48, 6)
            target: Any = rates.targets.Layer(w_in, w_out.T)
        else:
            target = rates.targets.TwoSubspaces(dim=6, outputs=4)
        cheap = isinstance(rates.samplers.as_sampler(self.sampler), rates.samplers.AbstractMonteCarlo)
        widths, replicates = ([16, 128, 1024, 8192], 256) if cheap else ([8, 16, 32], 24)
        # The inputs are fixed, so that all the noise is between replicates.
        x = np.sin(np.arange(256 * 6.0) ** 2).reshape(256, 6)
        result = rates.sweep(target, x, widths=widths, replicates=replicates * effort, **options)
        for k, p in enumerate(P):
            yield _slope(f"p = {p}: slope", result.widths, result.errors[:, :, k])
            yield _mean(f"p = {p}: log constant", np.log(result.normalised[:, :, k]).mean(axis=1))
        if result.expected_squares is not None:
            ratios = result.squares / result.expected_squares
            yield _mean("mean square over its expectation", ratios.mean(axis=1), 1)
            yield _mean("the same at the widest", ratios[:, -1], 1)
            scored = x[-result.settings["points"] :]
            fitting = x[: result.settings["fitting_points"]]
            yield self._round_off(target, scored, fitting, result, options["seed"])

    def _round_off(
        self, target: Any, x: np.ndarray, fitting: np.ndarray, result: Any, seed: int
    ) -> Measurement:
        """The engine against a float64 evaluation of one network that it drew."""
        network = rates.sample(target, int(result.widths[-1]), sampler=self.sampler, seed=seed, x=fitting)
        error = np.abs(network(x) - target(x))
        weak_star = error @ 0.5 ** np.arange(1, target.outputs + 1)
        norms = weak_star if self.norm == "weak-star" else np.linalg.norm(error, target.codomain.q, axis=1)
        ratios = result.errors[0, -1] / [np.mean(norms**p) ** (1 / p) for p in P]
        return Measurement("error over its float64 value", ratios[np.abs(ratios - 1).argmax()], 3e-5, 0, 1)


def all_cases() -> list[Case]:
    cases = [Case("subspaces", sampler, norm) for sampler in [*NAMED, "iid+refit"] for norm in NORMS]
    return cases + [
        Case(kind, sampler, norm)
        for kind in ("layer", "extremal")
        for sampler in EXTREMAL_SHARES
        for norm in NORMS
    ]

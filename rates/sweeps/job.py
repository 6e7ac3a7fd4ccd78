"""From a checked request to a route through the engine, and from its measurements to a result."""

import math
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int

from rates import theory
from rates.engine.counted import Counted
from rates.engine.problem import Measured, Problem, Route
from rates.engine.rebuilt import Rebuilt
from rates.engine.reference import with_reference
from rates.engine.stream import Streamed
from rates.engine.workers import local_workers, tile_scale
from rates.errors import InputError
from rates.provenance import environment
from rates.samplers.base import AbstractSampler, FittingInputs
from rates.samplers.montecarlo import AbstractMonteCarlo
from rates.spaces import AbstractNorm, Lq, WeakStar, row_norms
from rates.stats.means import power_mean
from rates.sweeps.result import SweepResult
from rates.targets.base import AbstractTarget
from rates.targets.laws import Component
from rates.targets.tables import tables_of


class Job:
    """One sweep, ready to measure any replicates. The engine sees increasing widths, at unit scale."""

    def __init__(
        self,
        target: AbstractTarget,
        components: tuple[Component, ...],
        inputs: tuple[Float[np.ndarray, "points dim"], FittingInputs],
        widths: Int[np.ndarray, " widths"],
        p: Float[np.ndarray, " p"],
        sampler: AbstractSampler,
        norm: AbstractNorm,
        dtype: np.dtype,
        seed: int,
    ) -> None:
        self.target, self.inputs, self.widths, self.sampler = target, inputs, widths, sampler
        x = target.lift(inputs[0])
        self.radii = row_norms(x, target.domain)
        if not self.radii.any():
            raise InputError("every input is zero, where every network is exact; give other inputs")
        self.mass = math.fsum(abs(mass) for mass, _ in components)
        self.radius = float(self.radii.max())
        # Only Monte Carlo runs in `dtype`; other samplers are always scored in float64.
        scoring = dtype if isinstance(sampler, AbstractMonteCarlo) else np.dtype(np.float64)
        visible = norm.visible(target.outputs, scoring)
        units = tuple(
            Component(mass / self.mass, law if visible == target.outputs else law.leading(visible))
            for mass, law in components
        )
        unknown = np.broadcast_to(0.0, (len(x), visible))
        problem = Problem(
            units, target.activation, norm, p, x / self.radius, unknown, dtype, seed, tile_scale()
        )
        self.plan = None
        if isinstance(sampler, AbstractMonteCarlo):
            plan = sampler.plan(target, components, np.sort(widths), inputs[1])
            self.plan = plan.scaled(1 / self.mass)
        self.reference = with_reference(problem, int(widths.max()), scoring)
        self.problem = self.reference.problem

    def route(self, replicates: int) -> Route:
        if self.plan is None:
            widths, scales = sorted(self.widths.tolist()), (self.mass, self.radius)
            return Rebuilt(self.problem, self.target, self.sampler, widths, self.inputs, scales)
        # Batches must agree among hosts, whose cores may not.
        workers = jax.device_count() if jax.process_count() > 1 else len(local_workers())
        share = -(-replicates // workers)
        if tables := tables_of(self.problem.components):
            return Counted(self.problem, self.plan, tables, share)
        return Streamed(self.problem, self.plan, share)

    def in_user_units(self, measured: Measured) -> Measured:
        """Scaled back, with the widths in the order in which they were given."""
        if not np.isfinite(measured.errors).all():
            raise InputError("some drawn networks have NaN or infinite values; check the law's draw function")
        scale, order = self.mass * self.radius, self.widths.argsort().argsort()
        errors, squares, weight_norms = (column[:, order] for column in measured)
        return Measured(errors * scale, squares * scale * scale, weight_norms * self.mass)

    def result(self, measured: Measured, settings: dict[str, Any]) -> SweepResult:
        problem, reference, scale = self.problem, self.reference, self.mass * self.radius
        order, visible = self.widths.argsort().argsort(), problem.f.shape[1]
        expected = None
        if self.plan is not None:
            expected = theory.mean_square(
                self.plan, reference.means, reference.spreads, problem.square_weights
            )
            expected = (expected[order] + reference.floor_square) * scale * scale
        return SweepResult(
            widths=self.widths,
            p=problem.p,
            **measured._asdict(),
            expected_squares=expected,
            expectation_is_exact=reference.exact_spreads and reference.floor is None,
            mass=self.mass,
            minimal=self.target.minimal,
            input_norms=np.array([power_mean(self.radii, p) for p in problem.p]),
            sharp_constants=np.column_stack([self._sharp_constant(p) for p in problem.p])[order],
            paper_constant=theory.PAPER_CONSTANT if isinstance(problem.norm, WeakStar) else None,
            floor=None if reference.floor is None else reference.floor * scale,
            tail=2.0 ** (1 - visible) * scale if visible < self.target.outputs else 0.0,
            settings=settings,
            environment=environment(),
        )

    def _sharp_constant(self, p: float) -> Float[np.ndarray, " widths"]:
        """NaN where no bound is known."""
        if self.plan is not None and p < math.inf:
            if isinstance(self.problem.norm, WeakStar):
                return theory.sharp_constant(self.plan, p, self.target.activation.require_leak())
            if self.problem.norm == self.target.codomain == Lq(2) and p <= 2:
                return theory.maurey_constant(self.plan)
        return np.full(len(self.widths), np.nan)

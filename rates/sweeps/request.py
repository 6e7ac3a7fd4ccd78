"""Checking what a sweep is asked to do, before any time is spent on it."""

import math
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from rates.errors import InputError, require_memory, whole_number
from rates.inputs import AbstractInputs, InputsLike, as_inputs, points_from
from rates.samplers.base import AbstractSampler, FittingInputs
from rates.samplers.montecarlo import AbstractMonteCarlo
from rates.spaces import AbstractNorm
from rates.targets.base import AbstractTarget, not_a
from rates.targets.laws import Component
from rates.targets.networks import Layer
from rates.targets.tables import tables_of

MAX_WIDTH = 2**40
MAX_REPLICATES = 10**6
DEFAULT_POINTS = 1024
# Past these widths the round-off of a running sum would show beside the error, or an index would overflow.
_WIDEST_SUM = {np.dtype("float32"): 2**22, np.dtype("float64"): 2**30}


def _listed(values: Any, name: str) -> list:
    values = values.tolist() if hasattr(values, "tolist") else values
    listed = list(values) if hasattr(values, "__iter__") else [values]
    if not listed:
        raise InputError(f"{name} is empty; give at least one value")
    return listed


def checked_widths(widths: Any) -> Int[np.ndarray, " widths"]:
    whole = [int(n) if isinstance(n, float) and n.is_integer() else n for n in _listed(widths, "widths")]
    whole = [whole_number(n, "each width") for n in whole]
    if max(whole) > MAX_WIDTH:
        raise InputError(f"width {max(whole)} is past the limit of 2^40; use narrower networks")
    if len(set(whole)) < len(whole):
        raise InputError(f"the width {max(whole, key=whole.count)} is listed twice; list each width once")
    return np.array(whole)


def checked_p(p: Any) -> Float[np.ndarray, " p"]:
    try:
        orders = np.array([float(order) for order in _listed(p, "p")])
    except (TypeError, ValueError) as error:
        raise InputError(f"p must be one or more numbers, not {p!r}") from error
    if not (orders >= 1).all():
        raise InputError(f"L^p is a norm only for p ≥ 1, not p = {orders.min():g}; use p from 1 to inf")
    return orders


def checked_components(target: Any) -> tuple[Component, ...]:
    if not isinstance(target, AbstractTarget):
        raise not_a("target", target, "build one from rates.targets or rates.load")
    if not (components := target.components()):
        raise InputError("the target has zero mass, so nothing can be drawn; give it a nonzero weight")
    return components


def check_replicates(replicates: int, widths: Int[np.ndarray, " widths"], p: Float[np.ndarray, " p"]) -> None:
    if replicates > MAX_REPLICATES:
        raise InputError(
            f"this needs {replicates:,} replicates, past the limit of {MAX_REPLICATES:,}; ask for less"
        )
    size = 100 * replicates * len(widths) * (len(p) + 2)
    require_memory(size, f"the errors of {replicates:,} replicates", "use fewer replicates or widths")


def check_network_fits(target: AbstractTarget, n: int) -> None:
    entries = target.outputs + target.dim if isinstance(target, Layer) else target.outputs * target.dim
    require_memory(40 * n * (entries + 1), f"a network of {n:,} neurons", "use fewer neurons")


def check_sweep_fits(
    target: AbstractTarget,
    components: tuple[Component, ...],
    sampler: AbstractSampler,
    norm: AbstractNorm,
    points: int,
    widest: int,
    dtype: np.dtype,
) -> None:
    outputs = norm.visible(target.outputs, np.dtype(np.float64))
    columns = 4 * target.dim + (3 + 2 * len(components)) * outputs
    require_memory(8 * points * columns, f"{points:,} inputs and f on them", "use fewer points")
    if not isinstance(sampler, AbstractMonteCarlo):
        check_network_fits(target, widest)
    elif not tables_of(components):
        what = f"drawing operators of shape ({outputs:,}, {target.dim:,})"
        require_memory(16 * dtype.itemsize * outputs * target.dim, what, "use a smaller target")
        if widest > _WIDEST_SUM[dtype]:
            raise InputError(
                f"width {widest:,} is too wide to sum accurately in {dtype}; "
                "stay within 2^22 neurons in float32, or 2^30 in float64"
            )


def source_of(
    target: AbstractTarget, x: InputsLike | None
) -> AbstractInputs | Float[ArrayLike, "points dim"]:
    return as_inputs(target.default_inputs if x is None else x)


def point_count(source: AbstractInputs | ArrayLike, points: int | None) -> int:
    """`points` if it is given; otherwise all the rows of an array, or the default for a measure."""
    if isinstance(source, AbstractInputs):
        return DEFAULT_POINTS if points is None else whole_number(points, "points")
    rows = len(source) if hasattr(source, "__len__") and getattr(source, "ndim", 1) else 0  # type: ignore[arg-type]
    if points is not None and whole_number(points, "points") > rows:
        raise InputError(f"{points} points were asked for, but the inputs have {rows} rows; ask for fewer")
    return points or rows


def fitting_inputs(
    target: AbstractTarget, source: AbstractInputs | ArrayLike, sampler: AbstractSampler, seed: int
) -> FittingInputs:
    """What the sampler wants to look at: draws from a measure, or all the rows of an array."""
    if not sampler.fitting_points:
        return None
    return target.checked_inputs(
        points_from(source, sampler.fitting_points, target.dim, seed, "fitting inputs")
    )


def scoring_and_fitting(
    target: AbstractTarget,
    source: AbstractInputs | ArrayLike,
    count: int,
    sampler: AbstractSampler,
    seed: int,
) -> tuple[Float[np.ndarray, "points dim"], FittingInputs]:
    """A sampler that looks at inputs gets fresh draws, or the first three quarters of an array's rows."""
    x = points_from(source, count, target.dim, seed, "inputs")
    x = target.checked_inputs(x[:count] if count else x)
    if isinstance(source, AbstractInputs) or not sampler.fitting_points:
        return x, fitting_inputs(target, source, sampler, seed)
    if len(x) < 2:
        raise InputError(f"the sampler {sampler.name} fits on some inputs and is scored on others; give more")
    split = math.floor(0.75 * len(x))
    return x[split:], x[:split]

"""From raw errors to one point for each size, with the leave-one-out values that intervals need."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from rates.errors import InputError
from rates.stats.means import power_mean

Span = tuple[float | None, float | None]
Errors = Float[np.ndarray, "replicates sizes"]
# Names the entries of the caller's `n` that a mask picks out.
Namer = Callable[[Bool[np.ndarray, " rows"]], str]


@dataclass(frozen=True)
class Curve:
    """The mean error at each size, smallest size first."""

    sizes: Float[np.ndarray, " sizes"]
    means: Float[np.ndarray, " sizes"]
    # Each column holds the jackknife deviations of one log mean, scaled so that DᵀD is their covariance.
    deviations: Errors
    counts: Int[np.ndarray, " sizes"]
    in_span: Bool[np.ndarray, " sizes"]
    # For messages: the size that each of the caller's rows went to.
    column: Int[np.ndarray, " rows"]
    namer: Namer

    def name(self, sizes: Iterable[int]) -> str:
        """The caller's rows that hold these sizes."""
        return self.namer(np.isin(self.column, list(sizes)))


def listing(items: Sequence[Any], most: int = 8) -> str:
    shown = ", ".join(f"{item:.10g}" if isinstance(item, float) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most} more" if len(items) > most else "")


def mean_curve(
    n: Any,
    errors: Any,
    moment: float,
    *,
    span: Span | None = None,
    replicate: Any = None,
    rows: Sequence[str] | None = None,
) -> Curve:
    """Check the input, gather the replicates of each size, and take their power mean."""
    if not moment > 0:
        raise InputError(f"moment must be positive (2 is the root mean square), not {moment!r}")
    sizes, values = real_array(n, "n"), real_array(errors, "errors")
    if sizes.ndim != 1 or values.ndim not in (1, 2) or values.shape[-1] != len(sizes) or values.size == 0:
        raise InputError(
            f"n has shape {sizes.shape} and errors {values.shape}; "
            "give n the shape (sizes,) and errors (sizes,) or (replicates, sizes), not empty"
        )
    values = np.atleast_2d(values)

    def name(where: Bool[np.ndarray, " rows"]) -> str:
        return listing(
            [
                f"{rows[i] if rows else f'row {i}'} (size {sizes[i]:.10g})"
                for i in np.flatnonzero(where).tolist()
            ]
        )

    if (bad := ~np.isfinite(sizes) | (sizes <= 0)).any():
        raise InputError(f"sizes must be positive and finite, unlike {name(bad)}; correct or remove these")
    distinct, column, repeats = np.unique(sizes, return_inverse=True, return_counts=True)
    in_span = _in_span(distinct, span)
    _check_errors(np.where(in_span[column], values, 1.0), name)
    invalid = ~np.isfinite(values) | (values < 0)
    values = np.where(invalid, 0.0, values)

    if repeats.max() == 1:
        table = values[:, np.argsort(sizes)]
    elif len(values) > 1:
        raise InputError(f"a size is repeated in {name(repeats[column] > 1)}; give each size one column")
    elif repeats.min() == 1:
        single = listing(list(distinct[repeats == 1]))
        raise InputError(
            f"a size is repeated in {name(repeats[column] > 1)}, but not size {single}; "
            "give every size one error, or every size at least two"
        )
    else:
        table = _gather(values[0], column, _replicate_numbers(column, replicate, name))
    means, deviations = _jackknife(table, moment)
    means[column[invalid.any(axis=0)]] = np.nan
    return Curve(distinct, means, deviations, np.isfinite(table).sum(axis=0), in_span, column, name)


def real_array(value: Any, name: str) -> Float[np.ndarray, "..."]:
    """`value` in float64, with NaN for masked entries. The caller names the rows that are not finite."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        return np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from error


def _in_span(sizes: Float[np.ndarray, " sizes"], span: Span | None) -> Bool[np.ndarray, " sizes"]:
    if span is None:
        return np.ones(len(sizes), dtype=bool)
    ends = real_array(span, "span")  # None becomes NaN, which no comparison below satisfies.
    if ends.shape != (2,):
        raise InputError(f"span must be (smallest, largest), not {span!r}")
    low, high = ends[::-1] if ends[0] > ends[1] else ends
    # Ends are often copied from a printed table, with eight digits.
    return ~((sizes < low * (1 - 1e-7)) | (sizes > high * (1 + 1e-7)))


def _check_errors(values: Errors, name: Namer) -> None:
    faults = {"NaN or infinite": ~np.isfinite(values), "negative": np.isfinite(values) & (values < 0)}
    if not any(where.any() for where in faults.values()):
        return
    if len(values) == 1:
        faults["exactly zero"] = values == 0
    found = [
        f"{fault} in {name(where.any(axis=0))}"
        + (f", replicate {listing(list(np.flatnonzero(where.any(axis=1))))}" if len(values) > 1 else "")
        for fault, where in faults.items()
        if where.any()
    ]
    remedy = "correct or remove these" if faults["NaN or infinite"].any() else "take absolute values"
    raise InputError(f"the error is {' and '.join(found)}; {remedy}")


def _replicate_numbers(
    column: Int[np.ndarray, " rows"], labels: Any, name: Namer
) -> Int[np.ndarray, " rows"]:
    """Rows with one label belong together; without labels, the k-th rows of all sizes do."""
    if labels is None:
        order = np.argsort(column, kind="stable")
        numbers = np.empty_like(column)
        numbers[order] = np.arange(len(column)) - np.searchsorted(column[order], column[order])
        return numbers
    if np.shape(labels) != column.shape:
        raise InputError(f"replicate has shape {np.shape(labels)}; give one label for each error")
    _, numbers, uses = np.unique(labels, return_inverse=True, return_counts=True)
    if uses.max() == 1:  # Nothing is shared between sizes, so any pairing is right.
        return _replicate_numbers(column, None, name)
    _, cell, repeats = np.unique(numbers * len(column) + column, return_inverse=True, return_counts=True)
    if repeats.max() > 1:
        raise InputError(
            f"one replicate has the same size twice in {name(repeats[cell] > 1)}; "
            "remove the copies, or fit each series apart"
        )
    return numbers


def _gather(values: np.ndarray, column: np.ndarray, row: np.ndarray) -> Float[np.ndarray, "replicates sizes"]:
    shape = (int(row.max()) + 1, int(column.max()) + 1)
    if shape[0] * shape[1] > max(20 * len(values), 10**6):
        raise InputError("most replicates have errors at only a few of the sizes; give them the same sizes")
    table = np.full(shape, np.nan)
    table[row, column] = values
    return table


def _jackknife(table: Float[np.ndarray, "replicates sizes"], moment: float) -> tuple[np.ndarray, np.ndarray]:
    """Power means of the columns, and their jackknife deviations. NaN marks a missing replicate."""
    present = np.isfinite(table)
    counts = present.sum(axis=0)
    filled = np.where(present, table, 0.0)
    largest = filled.max(axis=0)
    if len(table) == 1:
        return largest, np.zeros_like(table)

    # Scaling by the largest error rules out overflow; doing so again without it rules out cancellation.
    top = filled.argmax(axis=0), np.arange(table.shape[1])
    rest = filled.copy()
    rest[top] = 0
    means = power_mean(filled, moment, counts)
    if np.isinf(moment):
        left_out = np.tile(largest, (len(table), 1))
    else:
        powers = (filled / np.where(largest > 0, largest, 1)) ** moment
        left_out = largest * ((powers.sum(axis=0) - powers) / (counts - 1)) ** (1 / moment)
    left_out[top] = power_mean(rest, moment, counts - 1)

    # Where a single replicate is not zero there is no logarithm without it; its linearisation is used.
    ratio = left_out / np.where(means > 0, means, 1)
    logs = np.where(ratio > 0, np.log(np.where(ratio > 0, ratio, 1)), -1.0) * present
    centred = (logs - logs.sum(axis=0) / counts) * present
    return means, centred * np.sqrt((counts - 1) / counts)

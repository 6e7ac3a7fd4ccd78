"""What a fit returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from rates.stats.curve import Curve
from rates.stats.estimate import Estimate

FLOOR = "floor"
NEAR_FLOOR = "near the stated floor"
OUTSIDE = "outside the chosen range"
ZERO = "exactly zero"


@dataclass(frozen=True, eq=False, repr=False)
class RateFit:
    """The power law `error ≈ constant · n^slope`, with intervals at `level` and the evidence for it."""

    slope: float
    low: float
    high: float
    stderr: float
    constant: float
    constant_low: float
    constant_high: float
    level: float
    method: Literal["jackknife", "residuals"]
    replicates: int
    #: The sizes that were fitted, smallest first.
    used: Float[np.ndarray, " used"]
    #: Each size that was left out, with the reason.
    excluded: dict[float, str]
    #: Every size, with its mean error and the standard error of that mean's logarithm (0 without replicates).
    sizes: Float[np.ndarray, " sizes"]
    errors: Float[np.ndarray, " sizes"]
    log_stderr: Float[np.ndarray, " sizes"]
    #: Whether the sizes are mesh widths, which tend to zero.
    mesh: bool
    notes: tuple[str, ...]
    #: The slope with its uncertainty; `estimate.interval(level)` gives the interval at any level.
    estimate: Estimate
    #: The same without the allowance for bends that are only suspected, which must not excuse a wrong rate.
    strict: Estimate

    @classmethod
    def of(
        cls,
        curve: Curve,
        slope: Estimate,
        log_constant: Estimate,
        reasons: np.ndarray,
        level: float,
        **fields: Any,
    ) -> "RateFit":
        whole = not (curve.sizes % 1).any() and curve.sizes[-1] < 2**53
        sizes = curve.sizes.astype(np.int64) if whole else curve.sizes
        used = reasons == ""
        with np.errstate(over="ignore"):
            constants = np.exp([log_constant.value, *log_constant.interval(level)]).tolist()
        low, high = slope.interval(level)
        return cls(
            slope=slope.value,
            low=low,
            high=high,
            stderr=slope.stderr,
            constant=constants[0],
            constant_low=constants[1],
            constant_high=constants[2],
            level=level,
            used=sizes[used],
            excluded=dict(zip(sizes[~used].tolist(), reasons[~used], strict=True)),
            sizes=sizes,
            errors=curve.means,
            log_stderr=np.linalg.norm(curve.deviations, axis=0),
            estimate=slope,
            **fields,
        )

    @property
    def orders(self) -> Float[np.ndarray, " sizes"]:
        """The slope from the previous, coarser size to each size; NaN for the coarsest and beside a zero."""
        steps = np.diff(np.log(np.where(self.errors > 0, self.errors, np.nan))) / np.diff(np.log(self.sizes))
        return np.append(steps, np.nan) if self.mesh else np.append(np.nan, steps)

    def predict(self, n: Any) -> Float[np.ndarray, "..."]:
        """The fitted error at the sizes `n`."""
        anchor = np.log(self.errors[np.isin(self.sizes, self.used)]).mean()
        return np.exp(anchor + self.slope * (np.log(np.asarray(n, dtype=float)) - np.log(self.used).mean()))

    def points(self) -> list[dict[str, Any]]:
        """One record for each size, from coarse to fine."""
        records = [
            {
                "size": size,
                "error": _plain(error),
                "order": _plain(order),
                "status": self.excluded.get(size, "used"),
            }
            for size, error, order in zip(self.sizes.tolist(), self.errors, self.orders, strict=True)
        ]
        return records[::-1] if self.mesh else records

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        numbers = ["slope", "low", "high", "stderr", "constant", "constant_low", "constant_high", "level"]
        return {name: _plain(getattr(self, name)) for name in numbers} | {
            "method": self.method,
            "replicates": self.replicates,
            "used": self.used.tolist(),
            "excluded": [{"size": size, "reason": reason} for size, reason in self.excluded.items()],
            "points": self.points(),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        interval = f"{100 * self.level:g}% interval"
        table = [("h" if self.mesh else "n", "error", "order", "")] + [
            (
                f"{point['size']:.8g}",
                "" if point["error"] is None else f"{point['error']:.4e}",
                "" if point["order"] is None else f"{point['order']:.3f}",
                "" if point["status"] == "used" else f"left out: {point['status']}",
            )
            for point in self.points()
        ]
        if len(table) > 61:
            table[31:-30] = [("...", "...", "...", f"{len(table) - 61} more sizes")]
        width = max(len(row[0]) for row in table)
        return "\n".join(
            [
                f"slope     {self.slope:.4f}  ({interval} {self.low:.4f} to {self.high:.4f})",
                f"constant  {self.constant:.4g}  "
                f"({interval} {self.constant_low:.4g} to {self.constant_high:.4g})",
                "",
                *(f"{a:>{width}}  {b:>10}  {c:>7}  {d}".rstrip() for a, b, c, d in table),
                "",
                *self.notes,
            ]
        )


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None

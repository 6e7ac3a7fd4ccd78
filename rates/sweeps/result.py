"""What a sweep returns. Does not import JAX, so saved results open at once."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rates.errors import InputError
from rates.files.atomic import PathLike
from rates.files.records import read_record, write_record
from rates.stats import RateFit, fit_rate
from rates.stats.means import power_mean

FORMAT, FILE_NAME = "rates-sweep", "sweep.json"
# Above this order, events too rare to be sampled carry the moment, so measured constants are too low.
HIGHEST_SAMPLED_P = 8


class Agreement(NamedTuple):
    """A measured mean over its prediction; its standard error; and its distance from 1 in those."""

    ratio: float
    stderr: float
    z: float


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult:
    """Errors of sampled networks, with what theory says of them. docs/sweeps.md describes each field."""

    widths: Int[np.ndarray, " widths"]
    p: Float[np.ndarray, " p"]
    errors: Float[np.ndarray, "replicates widths p"]
    squares: Float[np.ndarray, "replicates widths"]
    weight_norms: Float[np.ndarray, "replicates widths"]
    expected_squares: Float[np.ndarray, " widths"] | None
    expectation_is_exact: bool
    mass: float
    minimal: bool
    input_norms: Float[np.ndarray, " p"]
    sharp_constants: Float[np.ndarray, "widths p"]
    paper_constant: float | None
    floor: Float[np.ndarray, " p"] | None
    tail: float
    settings: dict[str, Any]
    environment: dict[str, str]

    @property
    def replicates(self) -> int:
        return len(self.errors)

    @property
    def exact(self) -> bool:
        """Whether every network equals the target, so that there is no rate to fit."""
        return not self.errors.any()

    @property
    def normalised(self) -> Float[np.ndarray, "replicates widths p"]:
        """√n · error / (‖a‖ · m_p^(1/p)) for each drawn network."""
        return np.sqrt(self.widths)[:, None] * (self.errors / self.mass / self.input_norms)

    @property
    def constants(self) -> Float[np.ndarray, "widths p"]:
        """√n · (mean over replicates of error^p)^(1/p) / (‖a‖ · m_p^(1/p))."""
        return power_mean(self.normalised, self.p)

    @property
    def mean_square(self) -> Agreement | None:
        """`squares` against `expected_squares`, averaged over the widths. None if nothing is predicted."""
        if self.expected_squares is None or self.exact or not (self.expected_squares > 0).all():
            return None
        # Widths share their draws, so only whole replicates are independent.
        ratios = (self.squares / self.expected_squares).mean(axis=1)
        stderr = float(ratios.std(ddof=1) / np.sqrt(len(ratios))) if np.ptp(ratios) else np.nan
        return Agreement(float(ratios.mean()), stderr, float((ratios.mean() - 1) / stderr))

    def fit(self, p: float = 2, **options: Any) -> RateFit:
        """The rate in L^p, clear of the floor if there is one. The options are those of `fit_rate`."""
        if p not in self.p:
            raise InputError(f"this sweep has no p = {p}; choose from {', '.join(f'{q:g}' for q in self.p)}")
        k = self.p.tolist().index(p)
        floor = None if self.floor is None else float(self.floor[k])
        return fit_rate(self.widths, self.errors[:, :, k], **{"floor": floor, "mesh": False, **options})

    @cached_property
    def fits(self) -> list[RateFit | InputError]:
        """For each p, its fit or the reason why it has none."""

        def attempt(p: float) -> RateFit | InputError:
            try:
                return self.fit(p)
            except InputError as reason:
                return reason

        return [attempt(p) for p in self.p]

    def first(self, replicates: int) -> "SweepResult":
        names = "errors", "squares", "weight_norms"
        return replace(self, **{name: getattr(self, name)[:replicates] for name in names})

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "constants": self.constants
        }

    def summary(self) -> dict[str, Any]:
        """`to_dict`, with the fit for each p (None if it has none) and the check of the mean square."""
        fits = [fit.to_dict() if isinstance(fit, RateFit) else None for fit in self.fits]
        check = self.mean_square
        return self.to_dict() | {"fits": fits, "mean_square": check and check._asdict(), "exact": self.exact}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "SweepResult":
        values = {field.name: content[field.name] for field in fields(cls)}
        arrays = {
            name: np.array(value, float)
            for name, value in values.items()
            if isinstance(value, list | np.ndarray)
        }
        values |= arrays | {"widths": np.array(values["widths"])}
        return cls(**values)

    def save(self, path: PathLike) -> None:
        write_record(path, FORMAT, self.to_dict())

    def plot(self, *paths: PathLike) -> None:
        """Save error against width, and the constant against p, as .svg, .pdf or .png."""
        from rates.plots.sweep import save_overview

        save_overview(self, *paths)

    def __repr__(self) -> str:
        from rates.sweeps.report import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from rates.sweeps.report import as_html

        return as_html(self)


def load_sweep(path: PathLike) -> SweepResult:
    """A saved sweep, from its file or its folder."""
    path = Path(path) / FILE_NAME if Path(path).is_dir() else path
    record = read_record(path, FORMAT)
    try:
        return SweepResult.from_dict(record)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}); restore it, or remove it and run again") from error

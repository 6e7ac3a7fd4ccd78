"""What `rates fit` prints and saves. Does not import JAX."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rates.files.atomic import FIGURES, check_destination, write_text
from rates.files.series import Study
from rates.stats import RateFit, Verdict, judge_slope
from rates.stats.verdicts import grows_with_counts


@dataclass(frozen=True)
class Report:
    study: Study
    fits: dict[str, RateFit]
    expect: float | None
    verdicts: dict[str, Verdict]

    @classmethod
    def of(cls, study: Study, fits: dict[str, RateFit], expect: float | None, **rules: Any) -> "Report":
        """Hold each fit against `expect`, if given, by its distance from it; `rules` go to `judge_slope`."""
        if expect is None:
            return cls(study, fits, None, {})
        verdicts = {name: judge_slope(fit, expect, by_distance=True, **rules) for name, fit in fits.items()}
        return cls(study, fits, expect, verdicts)

    @property
    def holds(self) -> bool:
        return all(self.verdicts.values())

    def save(self, *, figures: Sequence[Path], tables: Sequence[Path]) -> None:
        """Write the files, once every path and format is known to be good."""
        for path in figures:
            check_destination(path, self.study.path, suffixes=FIGURES)
        for path in tables:
            check_destination(path, self.study.path)
        texts = {}
        # Each of these libraries takes longer to import than the fit takes to run.
        if tables:
            from rates.files.exports import exporter

            texts = {path: exporter(path)(self.fits, self.study.x, self.study.y) for path in tables}
        if figures:
            from rates.plots.fit import plot_fits

            plot_fits(self.fits, *figures, x=self.study.x, y=self.study.y, expect=self.expect)
        for path, text in texts.items():
            write_text(path, text)

    def to_dict(self) -> dict[str, Any]:
        """Every fit is under `series`; the first is also at the top, where scripts for one series look."""
        series = [{"name": name} | fit.to_dict() for name, fit in self.fits.items()]
        for each, verdict in zip(series, self.verdicts.values(), strict=False):
            each |= {"verdict": verdict.outcome, "reason": verdict.reason}
        check = {"expect": self.expect, "holds": self.holds} if self.verdicts else {}
        file = {"x": self.study.x, "y": self.study.y, "skipped": list(self.study.notes)}
        return series[0] | file | check | {"series": series}

    def __str__(self) -> str:
        blocks = []
        for name, fit in self.fits.items():
            title = f"{self.study.y} against {self.study.x}" + ("" if name == self.study.y else f": {name}")
            verdict = self.verdicts.get(name)
            check = "" if verdict is None else f"\n{verdict.outcome.capitalize()}: {verdict.reason}."
            if verdict and not fit.mesh and grows_with_counts(fit):
                check += (
                    f"\nThe error grows with {self.study.x}. Convergence as it grows has a negative slope."
                )
            blocks.append(f"{title}\n{fit}{check}")
        return "\n\n".join([*blocks, "\n".join(self.study.notes)]).rstrip()

"""`rates fit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

# Given once for each value, so that a FILE after it is not swallowed.
Repeated = Parameter(consume_multiple=False)


def fit(
    file: Path,
    /,
    *,
    x: str | None = None,
    y: Annotated[list[str] | None, Repeated] = None,
    group: Annotated[list[str] | None, Repeated] = None,
    replicate: str | None = None,
    sheet: str | None = None,
    span: Annotated[tuple[float, float] | None, Repeated] = None,
    no_trim: bool = False,
    mesh: bool = False,
    floor: float | None = None,
    moment: float = 2.0,
    level: float = 0.95,
    expect: float | None = None,
    tolerance: float = 0.12,
    at_least: bool = False,
    figure: Annotated[list[Path] | None, Repeated] = None,
    export: Annotated[list[Path] | None, Repeated] = None,
    json: bool = False,
) -> int:
    """Fit a convergence rate to a table of errors.

    Parameters
    ----------
    file
        CSV, TSV, aligned columns or xlsx, with a row for each size or each replicate; or a saved sweep.
    x
        The column of sizes n or mesh widths h, by name or by position from 1.
    y
        The column of errors. Repeat it for several series.
    group
        A column whose values are separate series, or "none". May be repeated.
    replicate
        The column that says which rows belong to one replicate, such as a seed.
    sheet
        The sheet of a workbook.
    span
        The smallest and largest size to fit, in place of the automatic choice.
    no_trim
        Keep a floor and a slow start in the fit.
    mesh
        The sizes are mesh widths, which tend to zero. Usually recognised without this.
    floor
        A known floor under the errors, to stay clear of.
    moment
        The order of the mean over replicates; 2 is the root mean square.
    level
        The level of the intervals.
    expect
        Exit with 1 unless every slope is within the tolerance of this.
    tolerance
        How far a slope may be from the expected one.
    at_least
        Also accept a faster rate than the expected one.
    figure
        Draw the log-log figure to this .svg, .pdf or .png file. May be repeated.
    export
        Write the table to this .md, .csv or .tex file. May be repeated.
    json
        Print one JSON object.
    """
    from rates.errors import InputError
    from rates.files.records import as_json
    from rates.files.series import read_study
    from rates.fit_report import Report

    if at_least and expect is None:
        raise InputError("--at-least needs a slope; add --expect")
    study = read_study(file, x=x, y=y or (), group=group or (), replicate=replicate, sheet=sheet)
    fits = study.fit(span=span, trim=not no_trim, mesh=mesh or None, floor=floor, moment=moment, level=level)
    report = Report.of(study, fits, expect, tolerance=tolerance, at_least=at_least)
    report.save(figures=figure or (), tables=export or ())
    print(as_json(report.to_dict()) if json else report)
    return 0 if report.holds else 1

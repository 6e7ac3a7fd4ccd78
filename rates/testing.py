"""Checks of convergence rates for any test suite. Needs neither JAX nor pytest.

A claim that is wrong raises `AssertionError`, and one that the data are too noisy to confirm raises
`Inconclusive`, a kind of it. Errors that cannot be judged at all, such as NaN, raise `rates.InputError`.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from rates.errors import InputError
from rates.stats.curve import Span, mean_curve, real_array
from rates.stats.fit import fit_rate
from rates.stats.result import RateFit
from rates.stats.verdicts import (
    LEVEL,
    TOLERANCE,
    Verdict,
    grows_with_counts,
    judge_bound,
    judge_constant,
    judge_slope,
)

__all__ = ["Inconclusive", "assert_bound", "assert_constant", "assert_rate"]


class Inconclusive(AssertionError):
    """The errors are too noisy to confirm the claim, or to refute it."""


def assert_rate(
    n: Any,
    errors: Any,
    slope: float,
    *,
    at_least: bool = False,
    level: float = LEVEL,
    tolerance: float = TOLERANCE,
    **options: Any,
) -> RateFit:
    """Assert that the error behaves like `n^slope` or, with `at_least`, falls at least that fast.

    With replicates this fails when the interval at `level` excludes the claim, and is inconclusive when its
    half-width is above `tolerance`. Without, it fails when the slope is further than `tolerance` from the
    claim. A floor is left out, so check the limit too, with `assert_bound`. `options` go to `fit_rate`.
    """
    __tracebackhide__ = True
    stated = "mesh" in options
    options.setdefault("mesh", slope > 0 if slope else None)
    fit = fit_rate(n, errors, **options)
    if slope > 0 and not stated and grows_with_counts(fit):
        warnings.warn(
            f"the error grows with n, as the slope {slope:g} claims; for convergence as n grows, claim "
            f"{-slope:g}, and otherwise say whether n is a step with mesh=True or mesh=False",
            stacklevel=2,
        )
    _enforce(judge_slope(fit, slope, at_least=at_least, level=level, tolerance=tolerance), fit)
    return fit


def assert_constant(
    n: Any,
    errors: Any,
    constant: float,
    *,
    slope: float,
    level: float = LEVEL,
    tolerance: float = TOLERANCE,
    moment: float = 2.0,
    **options: Any,
) -> RateFit:
    """Assert that the error is `constant · n^slope`, taking the slope as given; `assert_rate` checks that.

    The rules are those of `assert_rate`, with `tolerance` as a share of the constant.
    """
    __tracebackhide__ = True
    fit = fit_rate(n, errors, moment=moment, **options)
    curve = mean_curve(n, errors, moment, span=options.get("span"), replicate=options.get("replicate"))
    _enforce(
        judge_constant(curve, fit, constant, slope, moment=moment, level=level, tolerance=tolerance), fit
    )
    return fit


def assert_bound(
    n: Any,
    errors: Any,
    bound: Any | Callable[[np.ndarray], Any],
    *,
    level: float = LEVEL,
    tolerance: float = TOLERANCE,
    moment: float = 2.0,
    span: Span | None = None,
    replicate: Any = None,
) -> None:
    """Assert that the mean error is at most `bound`: a number, one for each size, or a function of `n`.

    Nothing is trimmed, and one size is enough. With replicates a size fails when its whole interval is above
    the bound, and `level` covers all sizes together. Without, any error above the bound fails.
    """
    __tracebackhide__ = True
    curve = mean_curve(n, errors, moment, span=span, replicate=replicate)
    given = real_array(bound(curve.sizes[curve.column]) if callable(bound) else bound, "bound")
    if given.shape not in ((), curve.column.shape) or not (given >= 0).all():
        raise InputError("bound must be one number or one for each entry of n, none of them negative or NaN")
    if not curve.in_span.any():
        raise InputError(f"no size lies in the span {span}; widen it")
    limits = np.full(len(curve.sizes), np.inf)
    np.minimum.at(limits, curve.column, given)

    table = [f"{'n':>12}  {'error':>10}  {'bound':>10}"] + [
        f"{size:>12.8g}  {mean:10.4e}  {limit:10.4e}{'  above' if mean > limit else ''}"
        for size, mean, limit in zip(curve.sizes, curve.means, limits, strict=True)
    ]
    _enforce(judge_bound(curve, limits, level=level, tolerance=tolerance), "\n".join(table))


def _enforce(verdict: Verdict, table: object) -> None:
    __tracebackhide__ = True
    if verdict.outcome == "fails":
        raise AssertionError(f"{verdict.reason}\n\n{table}")
    if verdict.outcome == "inconclusive":
        raise Inconclusive(f"inconclusive: {verdict.reason}\n\n{table}")

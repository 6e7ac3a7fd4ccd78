"""The slope of error against size on logarithmic axes."""

import numpy as np
from scipy.special import stdtrit

from rates.errors import InputError
from rates.stats.curve import mean_curve
from rates.stats.result import RateFit


def fit_rate(n, errors, *, moment=2.0, span=None, trim=True, level=0.95, floor=None) -> RateFit:  # type: ignore[no-untyped-def]
    """Fit `error ≈ constant · n^slope`."""
    curve = mean_curve(n, errors, moment)
    reasons = np.full(len(curve.sizes), "", dtype=object)
    if floor:
        reasons[curve.means < 5 * floor] = "near the stated floor"
    reasons[curve.means == 0] = "exactly zero"
    if span:
        reasons[(curve.sizes < span[0]) | (curve.sizes > span[1])] = "outside the chosen range"
    keep = reasons == ""
    if keep.sum() < 3:
        raise InputError("a slope needs three usable sizes")
    design = np.stack([np.ones(keep.sum()), np.log(curve.sizes[keep])], axis=1)
    weights, y = np.linalg.pinv(design), np.log(curve.means[keep])
    estimate, count = weights @ y, int(curve.counts.min())
    if count > 1:
        stderr, freedom = np.linalg.norm(curve.deviations[:, keep] @ weights.T, axis=0), count - 1
    else:
        freedom = len(y) - 2
        stderr = np.linalg.norm(y - design @ estimate) / freedom**0.5 * np.linalg.norm(weights, axis=1)
    half = stdtrit(freedom, (1 + level) / 2) * stderr
    sizes = curve.sizes.astype(int) if (curve.sizes % 1 == 0).all() else curve.sizes
    return RateFit(
        float(estimate[1]),
        float(estimate[1] - half[1]),
        float(estimate[1] + half[1]),
        float(stderr[1]),
        *np.exp(estimate[0] + half[0] * np.array([0, -1, 1])).tolist(),
        level,
        "jackknife" if count > 1 else "residuals",
        count,
        sizes[keep],
        dict(zip(sizes[~keep].tolist(), reasons[~keep], strict=True)),
        sizes,
        curve.means,
        np.linalg.norm(curve.deviations, axis=0),
        False,
        (),
    )

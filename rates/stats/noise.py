"""How much the points of a curve scatter, for deciding whether it bends. Intervals do not rest on this."""

import numpy as np
from jaxtyping import Float

# The smooth model of the covariance counts for as much as this many replicates.
_MODEL_WEIGHT = 40


def covariance(
    x: Float[np.ndarray, " sizes"], deviations: Float[np.ndarray, "replicates sizes"]
) -> Float[np.ndarray, "sizes sizes"]:
    """The covariance of the log means at `x = log n`.

    Eight replicates cannot give a 9 × 9 covariance, so the jackknife's is shrunk towards a smooth one: a
    share common to all sizes, a share that fades with distance as for nested draws, and an independent rest.
    """
    sample = deviations.T @ deviations
    variance = np.diag(sample) + 1e-24
    nearness = 0.5 ** np.abs(np.subtract.outer(np.arange(len(x)), np.arange(len(x))))
    smooth = nearness @ variance / nearness.sum(axis=1)

    # Half the variance of each difference, on a scale where each point has variance one.
    correlation = sample / np.sqrt(np.outer(variance, variance))
    pairs = np.triu_indices(len(x), 1)
    fading = np.exp(-np.abs(np.subtract.outer(x, x)))
    design = np.stack([np.ones(len(pairs[0])), fading[pairs]], axis=1)
    common, nested = np.linalg.lstsq(design, correlation[pairs])[0]
    if common < 0:
        common, nested = 0.0, fading[pairs] @ correlation[pairs] / (fading[pairs] @ fading[pairs] + 1e-300)
    if nested < 0:
        common, nested = max(correlation[pairs].mean(), 0.0), 0.0
    # A few replicates can look perfectly correlated by chance, which would make the noise seem to vanish.
    common = min(common, 1 - max(1e-6, 3 / (len(deviations) ** 2 + 1)))
    nested = min(nested, 0.98 * (1 - common))
    model = (common + nested * fading + (1 - common - nested) * np.eye(len(x))) * np.sqrt(
        np.outer(smooth, smooth)
    )
    share = len(deviations) / (len(deviations) + _MODEL_WEIGHT)
    return share * sample + (1 - share) * model

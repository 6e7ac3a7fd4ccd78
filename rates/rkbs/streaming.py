"""Interpolation in one p-norm space when the features are too many to store."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from rates.activations import activate
from rates.blocks import row_blocks
from rates.rkbs.constraints import Vector
from rates.rkbs.features import conjugate, lq
from rates.rkbs.finite import FITS, Found, NoInterpolant
from rates.rkbs.grids import Grid
from rates.rkbs.span import Span

# Outside these p, the kernel is too poor a guess of the Hessian.
STREAMED_P = (1.2, 4.0)
_MOST_PASSES = 200


def stream_least_norm(grid: Grid, span: Span, y: Vector) -> Found:
    """L-BFGS on ‖ζ‖_q²/2 − y·v, whitened by the exact kernel. At p = 2 its Hessian would be the identity."""
    q, target = conjugate(grid.space.p), span.whiten(y[span.pivots])
    scale = np.linalg.norm(target)
    best: dict[str, Any] = {"misfit": math.inf}
    target = target / scale

    def objective(u: Vector) -> tuple[float, Vector]:
        v, f, ζ = span.unwhiten(u), np.zeros(len(y)), np.empty(len(grid.nodes))
        for block in row_blocks(len(ζ), len(y), 2**16):
            features = activate(grid.space.activation, grid.nodes[block] @ grid.seen.T)
            ζ[block] = features @ v * grid.folds[block]
            f += (np.copysign(np.abs(ζ[block]) ** (q - 1), ζ[block]) * grid.folds[block]) @ features
        norm = lq(ζ, q)
        gradient = span.whiten(f[span.pivots]) * norm ** (2 - q) - target
        if (misfit := np.linalg.norm(gradient)) < best["misfit"]:
            best.update(
                misfit=misfit, v=v / norm, h=np.copysign(np.abs(ζ / norm) ** (q - 1), ζ) * norm * scale
            )
        return norm**2 / 2 - target @ u, gradient

    def stop(intermediate_result: object) -> None:
        if best["misfit"] < FITS:
            raise StopIteration

    options = {"maxfun": _MOST_PASSES, "maxcor": 50, "ftol": 0, "gtol": 0}
    minimize(objective, target, jac=True, method="L-BFGS-B", callback=stop, options=options)
    if best["misfit"] > 10 * FITS:
        raise NoInterpolant(best["misfit"], 0, span.rank)
    v, h = best["v"], best["h"]
    lower, norm = float(y @ v), lq(h, grid.space.p)
    return Found(
        [grid], [h], v, min(lower, norm), max(lower, norm), np.array([norm]), np.ones(1), span.round_off(y, v)
    )

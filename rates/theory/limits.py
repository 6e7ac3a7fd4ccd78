"""The central limit theorem for a sampled network: √n (f_n − f)(x) tends to a Gaussian vector."""

import math
from functools import singledispatch

import numpy as np
from jaxtyping import ArrayLike, Float

from rates.activations import Activation
from rates.errors import InputError, require_memory, whole_number
from rates.samplers.catalogue import SamplerLike
from rates.samplers.plan import Plan
from rates.spaces import weak_star
from rates.stats.means import power_mean
from rates.targets.base import AbstractTarget
from rates.targets.coordinates import OneCoordinate
from rates.targets.evaluation import exact_moments
from rates.targets.laws import AbstractLaw
from rates.targets.lipschitz import WaveRows
from rates.targets.spherical import OrthonormalRows, UniformRows
from rates.targets.tables import Dense, Table
from rates.targets.zonal import ZonalRow
from rates.theory.exact import plan_for

Points = Float[np.ndarray, "points dim"]
Matrices = Float[np.ndarray, "points outputs outputs"]
# At this width, rounding the neurons of each sign no longer shows.
_WIDE = 2**40
_GAUSSIAN_DRAWS = 2**18


def mean_abs_product(correlation: Float[np.ndarray, "*n"]) -> Float[np.ndarray, "*n"]:
    """E|G G'| for standard normals with this correlation."""
    r = np.clip(correlation, -1, 1)
    return 2 / math.pi * (np.sqrt(1 - r * r) + r * np.arcsin(r))


def _outer(values: Float[np.ndarray, "points outputs"]) -> Matrices:
    return values[:, :, None] * values[:, None, :]


def _sizes_and_cosines(gram: Matrices) -> tuple[Matrices, Matrices]:
    sizes = _outer(np.sqrt(np.einsum("pjj->pj", gram).clip(min=0)))
    return sizes, gram / np.where(sizes > 0, sizes, 1)


@singledispatch
def _cross_moments(law: AbstractLaw, x: Points, activation: Activation) -> Matrices | None:
    """E σ(Kx)_j σ(Kx)_k for j ≠ k, or None if it is not known. The diagonal is ignored."""
    return None


@_cross_moments.register
def _(law: UniformRows, x: Points, activation: Activation) -> Matrices:
    return _outer(np.asarray(exact_moments(law, x, activation).mean))


@_cross_moments.register
def _(law: ZonalRow | OneCoordinate, x: Points, activation: Activation) -> Matrices:
    mean, variance = map(np.asarray, exact_moments(law, x, activation))
    return _outer(np.sqrt(variance + mean**2))


def _uniform_row_products(gram: Matrices, dim: int, activation: Activation) -> Matrices:
    """E σ(w·y) σ(w·y') for w uniform on the unit sphere of R^dim, from the inner products of the y."""
    leak, (sizes, cosines) = activation.require_leak(), _sizes_and_cosines(gram)
    return ((1 - leak) ** 2 * sizes * mean_abs_product(cosines) + (1 + leak) ** 2 * gram) / (4 * dim)


@_cross_moments.register
def _(law: OrthonormalRows, x: Points, activation: Activation) -> Matrices:
    gram = np.sum(x * x, axis=1)[:, None, None] * np.eye(law.outputs)
    return _uniform_row_products(gram, law.dim, activation)


@_cross_moments.register
def _(law: WaveRows, x: Points, activation: Activation) -> Matrices:
    span = slice(law.row.start, law.row.stop)
    gram = np.einsum("pd,jd,kd->pjk", x[:, span] ** 2, law.waves[:, span], law.waves[:, span], optimize=True)
    return _uniform_row_products(gram, span.stop - span.start, activation)


@_cross_moments.register
def _(law: Table, x: Points, activation: Activation) -> Matrices:
    atoms = law.atoms

    def products(block: Points) -> Matrices:
        hidden = atoms.hidden(block, activation)
        values = hidden.transpose(2, 0, 1) if isinstance(atoms, Dense) else hidden[:, :, None] * atoms.left
        return (values * np.asarray(law.probabilities)[:, None]).swapaxes(1, 2) @ values

    size = min(len(x), max(1, 2**22 // (len(law.probabilities) * law.atoms.outputs)))
    return np.concatenate([products(x[start : start + size]) for start in range(0, len(x), size)])


def _covariance(
    target: AbstractTarget, plan: Plan, x: Points, outputs: int, diagonal: bool = False
) -> Matrices:
    """n · Cov(f_n(x)) at the plan's one width. With `diagonal`, the other entries may be wrong."""
    require_memory(64 * len(x) * outputs**2, f"{len(x):,} covariance matrices", "use fewer inputs")
    shares = plan.counts[0] / plan.counts[0].sum()
    total, centres = np.zeros((len(x), outputs, outputs)), np.zeros((len(shares), len(x), outputs))
    for (mass, whole), s in zip(target.components(), plan.strata, strict=True):
        law = whole if outputs == target.outputs else whole.leading(outputs)
        mean, variance = exact_moments(law, x, target.activation)
        if mean is None or variance is None:
            raise InputError("the limit needs the exact moments of each law; give it a `mean` and `variance`")
        products = 0 * total if diagonal or outputs == 1 else _cross_moments(law, x, target.activation)
        if products is None:
            raise InputError(
                "the covariance between this law's outputs is not known; only p = 1 does without"
            )
        np.einsum("pjj->pj", products)[:] = variance + mean**2
        total += plan.totals[s] * abs(mass) / shares[s] * products
        centres[s] += mass * np.asarray(mean) / math.sqrt(shares[s])
    return total - np.einsum("spj,spk->pjk", centres, centres)


def limit_covariance(
    target: AbstractTarget, x: Float[ArrayLike, "points dim"], sampler: SamplerLike = "hahn-jordan"
) -> Matrices:
    """n · Cov(f_n(x)) at each input. It is exact at every n whose neurons are shared out without rounding."""
    x = target.checked_inputs(x)
    return _covariance(target, plan_for(target, [_WIDE], sampler, x), target.lift(x), target.outputs)


def limit_constant(
    target: AbstractTarget,
    x: Float[ArrayLike, "points dim"],
    p: float = 2,
    sampler: SamplerLike = "hahn-jordan",
    *,
    seed: int = 0,
) -> float:
    """The limit, as n grows, of the `constants` of a sweep in d* on the inputs `x`.

    It is a closed form for p = 1 and p = 2. Any other p up to 8 is an average over 2^18 draws of the Gaussian
    limit, fixed by `seed`, and is good to about 1%.
    """
    if not 1 <= p <= 8:
        raise InputError(
            f"the limit is computed for p from 1 to 8, not {p}; see `sharp_constant` for a bound"
        )
    x, outputs = target.checked_inputs(x), weak_star.visible(target.outputs, np.dtype(float))
    plan, lifted = plan_for(target, [_WIDE], sampler, x), target.lift(x)
    radii = np.linalg.norm(lifted, target.domain.q, axis=1)
    if not radii.any():
        raise InputError("every input is zero, where every network is exact; give other inputs")
    covariance = _covariance(target, plan, lifted / radii.max(), outputs, diagonal=p == 1)
    moments = _gaussian_moments(covariance / target.mass**2, p, whole_number(seed, "seed", 0))
    return float(moments.mean() ** (1 / p) / power_mean(radii / radii.max(), p))


def _gaussian_moments(covariance: Matrices, p: float, seed: int) -> Float[np.ndarray, " points"]:
    """E d*(G)^p for a centred Gaussian vector with each covariance."""
    weights = weak_star.square_weights(covariance.shape[-1])
    if p == 1:
        return math.sqrt(2 / math.pi) * np.sqrt(np.einsum("pjj->pj", covariance).clip(min=0)) @ weights
    if p == 2:
        sizes, cosines = _sizes_and_cosines(covariance)
        return (sizes * mean_abs_product(cosines)) @ weights @ weights
    values, vectors = np.linalg.eigh(covariance)
    roots = vectors * np.sqrt(values.clip(min=0))[:, None, :]
    # Draws go where the moment is large: with heavy-tailed inputs, a few points carry nearly all of it.
    importance = _gaussian_moments(covariance, 1, seed) ** p
    counts = np.ceil(_GAUSSIAN_DRAWS * importance / (importance.sum() or 1)).astype(int).clip(min=1)
    generator = np.random.default_rng(seed)
    errors = (root @ generator.standard_normal((len(root), n)) for root, n in zip(roots, counts, strict=True))
    return np.array([np.mean((weights @ np.abs(error)) ** p) for error in errors])

"""`sweep` and `sample`."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np
from tqdm import tqdm

from rates.engine import hosts
from rates.engine.problem import Measured
from rates.engine.workers import stacked
from rates.errors import InputError, whole_number
from rates.files.atomic import PathLike
from rates.files.records import plain
from rates.inputs import AbstractInputs, InputsLike
from rates.precision import as_dtype, computing_in
from rates.randomness import key_for
from rates.samplers.catalogue import SamplerLike, as_sampler
from rates.spaces import AbstractNorm, as_norm
from rates.sweeps import folder, request
from rates.sweeps.identity import fingerprint
from rates.sweeps.job import Job
from rates.sweeps.result import SweepResult
from rates.targets.base import AbstractTarget, describe
from rates.targets.networks import AbstractNetwork

WIDTHS = tuple(2**k for k in range(4, 13))


def sweep(
    target: AbstractTarget,
    x: InputsLike | None = None,
    *,
    widths: Sequence[int] | np.ndarray = WIDTHS,
    p: float | Sequence[float] | np.ndarray = (1, 2, 4, 8),
    replicates: int = 32,
    seed: int = 0,
    sampler: SamplerLike = "hahn-jordan",
    norm: AbstractNorm | str = "weak-star",
    points: int | None = None,
    dtype: Any = "float32",
    interval: float | None = None,
    out: PathLike | Callable[[str], PathLike] | None = None,
    progress: bool = True,
) -> SweepResult:
    """Draw networks of each width from `target`, and measure their Bochner L^p errors on the inputs `x`.

    Args:
        x: An array with one input a row, an input measure, or the name of one. The unit sphere by default.
        p: Any orders from 1 up; `inf` is the maximum over the inputs.
        sampler: A name, a sampler, or a function `(key, target, n) -> network`.
        norm: "weak-star" for d*, "strong" for the norm of the output space, or an ℓ^q name such as "l1.5".
        points: How many inputs to draw from a measure (1024), or to take from the top of an array (all).
        interval: Go on past `replicates` until each slope's 95% interval is at most this wide.
        out: A folder to save in as the sweep goes, and to resume from; or a function that names one, given
            the sweep's fingerprint.
        progress: Show a bar on standard error once the sweep has run for two seconds.
    """
    widths, p, dtype = request.checked_widths(widths), request.checked_p(p), as_dtype(dtype)
    replicates, seed = whole_number(replicates, "replicates"), whole_number(seed, "seed", 0)
    if interval is not None and not interval > 0:
        raise InputError(f"the width of an interval must be positive, not {interval}")
    components, sampler = request.checked_components(target), as_sampler(sampler)
    norm, source = as_norm(norm, target.codomain), request.source_of(target, x)
    if isinstance(source, AbstractInputs):
        source.check_moment(p.max())
    count = request.point_count(source, points)
    request.check_sweep_fits(target, components, sampler, norm, count, int(widths.max()), dtype)
    request.check_replicates(replicates, widths, p)

    inputs = request.scoring_and_fitting(target, source, count, sampler, seed)
    job = Job(target, components, inputs, widths, p, sampler, norm, dtype, seed)
    settings = {
        "target": describe(target),
        "inputs": eqx.tree_pformat(source) if isinstance(source, AbstractInputs) else "array",
        "points": len(inputs[0]),
        "fitting_points": 0 if inputs[1] is None else len(inputs[1]),
        "sampler": sampler.name,
        "norm": norm.name,
        "widths": plain(widths),
        "p": plain(p),
        "seed": seed,
        "dtype": dtype.name,
    }
    if out is not None or jax.process_count() > 1:
        settings["fingerprint"] = fingerprint(job, settings)
    if callable(out):
        out = out(settings["fingerprint"])
    return _run(job, settings, replicates, interval, None if out is None else Path(out), progress)


def _run(
    job: Job,
    settings: dict[str, Any],
    replicates: int,
    interval: float | None,
    out: Path | None,
    progress: bool,
) -> SweepResult:
    shape = 0, len(job.widths)
    empty = Measured(np.zeros((*shape, len(job.problem.p))), np.zeros(shape), np.zeros(shape))
    store = None

    def resume() -> Measured:
        nonlocal store
        store = None if out is None else stack.enter_context(folder.opened(out, settings))
        if store is None or store.saved is None:
            return empty
        return Measured(*(getattr(store.saved, name) for name in Measured._fields))

    def result() -> SweepResult:
        return job.result(stacked(parts), settings)

    with ExitStack() as stack:
        parts = [hosts.from_leader(resume, empty, settings.get("fingerprint", ""))]
        done = len(parts[0].errors)
        shown = progress and hosts.is_leader()
        bar = stack.enter_context(
            tqdm(initial=done, unit=" replicates", delay=2, leave=False, disable=not shown)
        )
        while True:
            bar.total = replicates
            for part in (
                hosts.measure(job.route(replicates), range(done, replicates), empty)
                if done < replicates
                else ()
            ):
                parts.append(job.in_user_units(part))
                done += len(part.errors)
                bar.update(len(part.errors))
                if store is not None:
                    store.save(result, finished=done == replicates)
            current = result().first(replicates)
            if interval is None or (needed := _replicates_for(current, interval)) == replicates:
                return current
            request.check_replicates(needed, job.widths, job.problem.p)
            replicates = needed


def _replicates_for(result: SweepResult, interval: float) -> int:
    """The replicates that would make every interval this narrow; the present number if they already are."""
    if result.exact:
        return result.replicates
    # Stopping on a few replicates that happen to agree would spoil the coverage.
    if result.replicates < 32:
        return 32
    # The count is set from the data so far, with a margin, so that the sweep seldom stops at a lucky moment.
    widest = max(fit.high - fit.low for fit in map(result.fit, result.p))
    return (
        result.replicates
        if widest <= interval
        else math.ceil(1.3 * result.replicates * (widest / interval) ** 2)
    )


def sample(
    target: AbstractTarget,
    n: int,
    *,
    sampler: SamplerLike = "hahn-jordan",
    seed: int = 0,
    replicate: int = 0,
    x: InputsLike | None = None,
    dtype: Any = "float32",
) -> AbstractNetwork:
    """A network of `n` neurons: the one that `sweep` measures for this seed, replicate and width.

    `x` is only for samplers that look at inputs. `dtype` is that of the draws; weights are stored in float64.
    """
    (n,), sampler = request.checked_widths([n]).tolist(), as_sampler(sampler)
    request.checked_components(target)
    request.check_network_fits(target, n)
    fitting = request.fitting_inputs(target, request.source_of(target, x), sampler, seed)
    with computing_in(dtype):
        key = key_for(seed, "network", whole_number(replicate, "replicate", 0))
        return next(sampler.networks(key, target, [n], fitting))

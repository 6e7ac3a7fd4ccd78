"""Describing a sweep, and telling whether saved work belongs to the same one."""

import hashlib
import json
import re
from typing import Any

import equinox as eqx
import jax
import numpy as np

from rates.files.records import plain
from rates.precision import computing_in
from rates.randomness import key_for
from rates.sweeps.job import Job
from rates.targets.tables import Table


def fingerprint(job: Job, settings: dict[str, Any]) -> str:
    """A hash of all that the numbers depend on: settings, arrays, and what users' own functions compute."""
    problem, digest = job.problem, hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode())

    def add(value: Any) -> None:
        for leaf in jax.tree.leaves(value):
            if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
                leaf = jax.random.key_data(leaf)
            if eqx.is_array(leaf):
                digest.update(np.ascontiguousarray(leaf).data)
            else:
                code = getattr(leaf, "__code__", None)
                text = repr(leaf if code is None else (code.co_code, code.co_names, code.co_consts))
                digest.update(re.sub(r" at 0x\w+(, file .*?>)?", "", text).encode())

    add((job.inputs, job.widths, problem.p, job.mass, [mass for mass, _ in problem.components]))
    add((getattr(problem.norm, "points", None), job.sampler, eqx.tree_pformat(job.sampler, width=10**6)))
    key = key_for(problem.seed, "network")
    with computing_in(problem.dtype):
        for _, law in problem.components:
            if isinstance(law, Table):
                add(law)
                continue
            program = jax.make_jaxpr(
                lambda key, x, law=law: (law.draw(key), law.moments(x, problem.activation))
            )
            traced = program(key, problem.x[:1])
            add((str(traced), traced.consts))
        if job.plan is None:
            add(next(job.sampler.networks(key, job.target, [int(job.widths.min())], job.inputs[1])))
        else:
            add((job.plan.strata, job.plan.counts))
    return digest.hexdigest()

"""Several processes under `jax.distributed`. With one process, everything here reduces to local work."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import Float

from rates.blocks import padded
from rates.engine.problem import Measured, Route
from rates.engine.workers import measure_locally
from rates.errors import InputError
from rates.precision import computing_in


def join_cluster(
    coordinator: str, processes: int | None = None, process_id: int | None = None, *, slurm: bool = False
) -> None:
    """Make later sweeps share their replicates with other processes. Call it before any other use of JAX.

    Process 0 listens at `coordinator`, "HOST:PORT", and at no other address. With `slurm`, the number of
    processes and this one's id come from SLURM; nothing else is ever detected.
    """
    host, _, port = coordinator.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(
            f"the coordinator's address is {coordinator or 'missing'}; give the coordinator as HOST:PORT"
        )
    if slurm and "SLURM_PROCID" not in os.environ:
        raise InputError(
            "this process is not a SLURM task; start it with srun, or give the processes and its id"
        )
    if not slurm and (processes is None or process_id is None or not 0 <= process_id < processes):
        raise InputError(
            "a cluster needs the number of processes and this one's id, counted from 0; or use SLURM"
        )
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="slurm" if slurm else "deactivate",
        # Otherwise the coordinator, which has no authentication, listens on every interface.
        coordinator_bind_address=coordinator,
    )


def is_leader() -> bool:
    """Whether this is the one process that writes."""
    return jax.process_index() == 0


def _from_all(values: Float[np.ndarray, "..."] | Measured) -> list:
    """Each process's `values`, which have one shape in all of them."""
    with computing_in("float64"):
        gathered = multihost_utils.process_allgather(values)
    return [jax.tree.map(lambda leaf, i=i: np.asarray(leaf[i]), gathered) for i in range(jax.process_count())]


def from_leader(read: Callable[[], Measured], empty: Measured, fingerprint: str) -> Measured:
    """What the leader reads, in every process. All fail together if it fails, or if their jobs differ."""
    if jax.process_count() == 1:
        return read()
    measured, failure = empty, None
    try:
        measured = read() if is_leader() else empty
    except InputError as error:
        failure = error
    states = _from_all(
        np.array([len(measured.errors), failure is not None, int(fingerprint[:12], 16)], float)
    )
    if states[0][1]:
        raise failure or InputError("the first process could not open the folder; see its message")
    if len({state[2] for state in states}) > 1:
        raise InputError("the processes were given different sweeps; start each with the same arguments")
    count = int(states[0][0])
    return _from_all(padded(measured, count))[0] if count else empty


def measure(route: Route, replicates: range, empty: Measured) -> Iterator[Measured]:
    """The results of `replicates` in order, a batch at a time, in every process."""
    hosts = jax.process_count()
    batches = [replicates[start : start + route.batch] for start in range(0, len(replicates), route.batch)]
    with closing(measure_locally(route, batches[jax.process_index() :: hosts])) as mine:
        if hosts == 1:
            yield from mine
            return
        for start in range(0, len(batches), hosts):
            parts = _from_all(padded(next(mine, empty), route.batch))
            for batch, part in zip(batches[start : start + hosts], parts, strict=False):
                yield Measured(*(column[: len(batch)] for column in part))

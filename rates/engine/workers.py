"""Sharing replicates among threads, devices and hosts. A replicate's draws depend on its number alone."""

import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import equinox as eqx
import jax
import numpy as np
import psutil

from rates.engine.problem import Measured, Route
from rates.precision import computing_in

# Each thread holds its own tiles, and XLA spreads a tile over further cores by itself.
_MOST_THREADS = 8


def local_workers() -> list[jax.Device]:
    """The device of each worker thread. One CPU device gets a thread for each core."""
    devices = jax.local_devices()
    if len(devices) > 1 or devices[0].platform != "cpu":
        return devices
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return devices * min(cores, _MOST_THREADS)


def tile_scale() -> float:
    """How much larger than a CPU's the tiles should be: a GPU needs far more work to be kept busy."""
    return 1.0 if jax.default_backend() == "cpu" else 64.0


def measure_locally(route: Route, batches: Iterable[range]) -> Generator[Measured, None, None]:
    """The result of each batch, in order."""
    workers, dtype = local_workers(), route.problem.dtype
    arrays, rest = eqx.partition(route.resident(), eqx.is_array)
    with computing_in(dtype):
        resident = {device: eqx.combine(jax.device_put(arrays, device), rest) for device in set(workers)}

    def measure(device: jax.Device, batch: range) -> Measured:
        with computing_in(dtype), jax.default_device(device):
            return route.measure(resident[device], batch)

    pool = ThreadPoolExecutor(len(workers) if route.concurrent else 1)
    pending: deque[Future[Measured]] = deque()
    try:
        for index, batch in enumerate(batches):
            pending.append(pool.submit(measure, workers[index % len(workers)], batch))
            if len(pending) > 4 * len(workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def stacked(parts: Iterable[Measured]) -> Measured:
    return Measured(*(np.concatenate(column) for column in zip(*parts, strict=True)))

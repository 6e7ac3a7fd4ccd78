"""Training beside cvxpy, celer and Adam."""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import rates
from experiments.benchmarks.timing import DATA, run_sections, seconds, show, warm_seconds

PENALTY, TOLERANCE = 1e-3, 1e-6
# A peer is stopped after this many seconds.
PATIENCE = 6


def sine(m: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(m)
    t = random.uniform(-1, 1, m)
    return np.column_stack([t, np.ones(m)]), np.sin(4 * t) + 0.1 * random.normal(size=m)


def _objective(f: np.ndarray, y: np.ndarray, norm: float) -> float:
    return np.mean((f - y) ** 2) / 2 + PENALTY * norm


def by_cvxpy(x: np.ndarray, y: np.ndarray, loss: str = "squared", p: float | None = None) -> float:
    from experiments.benchmarks.training_peers import cone_program

    return cone_program(x, y[:, None], PENALTY, loss, p).solve(solver="CLARABEL", tol_gap_rel=TOLERANCE)


def _celer(x: np.ndarray, y: np.ndarray) -> float:
    from celer import Lasso

    angles = np.linspace(0, 2 * np.pi, 4096, endpoint=False)
    features = (np.column_stack([np.cos(angles), np.sin(angles)]) @ x.T).clip(0).T
    # Its tolerance is relative to the mean of y², so this is a looser gap than ours.
    weights = Lasso(PENALTY, fit_intercept=False, tol=TOLERANCE).fit(features, y).coef_
    return _objective(features @ weights, y, np.abs(weights).sum())


def _report(peer: Callable[..., float], m: int, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    peer(*sine(5))
    pipe.send("warm")
    start = time.perf_counter()
    objective = peer(*sine(m))
    pipe.send((time.perf_counter() - start, objective))


def _capped(peer: Callable[..., float], m: int) -> tuple[float, float | None]:
    """The warm time and the objective of a peer, in a process of its own so that it can be stopped."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_report, args=(peer, m, theirs))
    process.start()
    theirs.close()
    ours.recv()
    result = ours.recv() if ours.poll(PATIENCE) else (PATIENCE, None)
    process.kill()
    return result


def _adam(x: np.ndarray, y: np.ndarray, optimum: float) -> tuple[float, float]:
    """The time and objective of the quickest setting to reach the tolerance, or else of the most accurate.

    Weight decay is in the loss, steps are compiled float32 with cosine decay, and tuning is not counted.
    """
    import jax
    import jax.numpy as jnp
    import optax

    def loss(parameters: tuple) -> Any:
        w, v = parameters
        return jnp.mean((v @ jax.nn.relu(w @ x.T) - y) ** 2) / 2 + PENALTY * (jnp.sum(w * w) + v @ v) / 2

    @jax.jit
    def descend(start: tuple, steps: Any, rate: Any) -> tuple:
        adam = optax.adam(lambda step: rate * (1 + jnp.cos(jnp.pi * step / steps)) / 2)

        def step(_: Any, state: tuple) -> tuple:
            updates, moments = adam.update(jax.grad(loss)(state[0]), state[1])
            return optax.apply_updates(state[0], updates), moments

        return jax.lax.fori_loop(0, steps, step, (start, adam.init(start)))[0]

    random, runs, steps = np.random.default_rng(0), [], 250
    while sum(taken for taken, _ in runs) < PATIENCE / 2:
        for width, rate in product((32, 128) if len(x) < 10**4 else (32,), (0.03, 0.1, 0.3)):
            start = 0.3 * random.normal(size=(width, 2)), 0.3 * random.normal(size=width)
            jax.block_until_ready(descend(start, 1, rate))
            began = time.perf_counter()
            w, v = (np.asarray(array, float) for array in descend(start, steps, rate))
            taken = time.perf_counter() - began
            runs.append((taken, _objective(v @ (w @ x.T).clip(0), y, np.abs(v) @ np.linalg.norm(w, axis=1))))
        if reached := [run for run in runs if run[1] <= optimum * (1 + TOLERANCE)]:
            return min(reached)
        steps *= 3
    return min(runs, key=lambda run: run[1])


def circle() -> None:
    rows = []
    for m in (200, 2000, 20000):
        x, y = sine(m)
        train = partial(rates.train, x, y, PENALTY, progress=False)
        first, solved, ours = seconds(train), train(), warm_seconds({"": train})[""]
        assert solved.certified and solved.converged
        peers = {"celer, 4,096 neurons": _capped(_celer, m), "Adam, tuned": _adam(x, y, solved.objective)}
        # At 20,000 samples the cone program's dense block alone would take 6 GB.
        peers |= {"cvxpy, exact program": _capped(by_cvxpy, m)} if m <= 2000 else {}
        rows.append({"m": m, "solver": f"rates (first call {first:.2g} s)", "seconds": ours})
        for name, (taken, objective) in peers.items():
            excess = objective and objective / solved.objective - 1
            more = "> " if excess is None or excess > TOLERANCE else ""
            ratio = f"{more}{taken / ours:.0f}"
            rows.append({"m": m, "solver": name, "seconds": taken, "excess": excess, "times slower": ratio})
    show("A noisy sine, squared loss, to a relative gap of 1e-6; > marks a peer that did not get there", rows)


def losses() -> None:
    rows = []
    for name in ("absolute", "huber:0.1", "logistic", "hinge"):
        (x, y), (many_x, many_y) = sine(200), sine(2000)
        y, many_y = (np.sign(y), np.sign(many_y)) if name in ("logistic", "hinge") else (y, many_y)
        works = {
            "m = 200": partial(rates.train, x, y, PENALTY, loss=name),
            "cvxpy, m = 200": partial(by_cvxpy, x, y, name),
            "m = 2,000": partial(rates.train, many_x, many_y, PENALTY, loss=name),
        }
        times = warm_seconds(works, 1)
        rows.append({"loss": name, **times, "cvxpy / rates": times["cvxpy, m = 200"] / times["m = 200"]})
    show("The other losses, warm seconds", rows)


def _kernel_ridge(x: np.ndarray, y: np.ndarray, test: np.ndarray, truth: np.ndarray) -> float:
    """The least error over widths and ridges, chosen on the test set, which favours this peer."""
    from scipy.spatial.distance import cdist

    distances, errors = cdist(np.vstack([x, test]), x, "sqeuclidean") / x.var(axis=0).sum(), []
    for sharpness in (0.03, 0.1, 0.3, 1, 3):
        kernel = np.exp(-sharpness * distances)
        values, vectors = np.linalg.eigh(kernel[: len(x)])
        left, right = kernel[len(x) :] @ vectors, vectors.T @ (y - y.mean(axis=0))
        for ridge in 10.0 ** np.arange(-9, 1):
            errors.append(np.linalg.norm(left / (values + ridge) @ right + y.mean(axis=0) - truth))
    return min(errors) / np.linalg.norm(truth)


def _operator(name: str) -> None:
    fit, test = (DATA / f"{name}_{part}.npz" for part in ("train", "test"))
    if not fit.exists():
        return print(f"Skipped {name}: its data are not beside this checkout.\n")
    with tempfile.TemporaryDirectory() as folder:
        model, start = Path(folder, "model.npz"), time.perf_counter()
        command = [sys.executable, "-m", "rates", "train", fit, "--out", model, "--json"]
        facts = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        taken, network = time.perf_counter() - start, rates.load(model)
    x, y, new, truth = (np.load(path)[part].astype(float) for path in (fit, test) for part in "xy")
    row = {
        "seconds": taken,
        **{field: facts[field] for field in ("penalty", "width", "relative_gap")},
        "test error": np.linalg.norm(network(new) - truth) / np.linalg.norm(truth),
        "tuned kernel ridge": _kernel_ridge(x, y, new, truth),
    }
    return show(f"rates train on {name}, with default settings", [row])


def burgers() -> None:
    _operator("burgers")


def darcy() -> None:
    _operator("darcy")


if __name__ == "__main__":
    run_sections(circle, losses, burgers, darcy)

"""`rates.train` and `rates.train_path`."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float
from tqdm import tqdm

from rates.activations import ActivationLike
from rates.errors import InputError, finite_array, positive
from rates.solvers.generation import Solution, generate
from rates.solvers.losses import Loss, WeakStarPower
from rates.solvers.oracles import Multistart, Neurons, Oracle, features_of
from rates.solvers.problems import Lasso
from rates.solvers.restricted import Directions
from rates.solvers.sliding import slide
from rates.solvers.threads import one_blas_pool
from rates.targets.networks import Atoms, Layer
from rates.training.request import Request, checked_request
from rates.training.result import StoppedShort, Trained
from rates.training.scaling import as_operators
from rates.training.selection import Trial, best_trial, held_out, search_penalties

Start = tuple[Neurons, Directions]
_TOLERANCES = {True: 1e-6, False: 1e-3}
_MOST_ROUNDS = 200
#: Multiplications that an inexact search may spend on its rounds. Unlike a time limit, it is reproducible.
_WORK = 2e11


def train(
    x: Float[ArrayLike, " samples *dim"],
    y: Float[ArrayLike, " samples *outputs"],
    penalty: float | None = None,
    *,
    loss: Loss | str = "squared",
    norm: str = "strong",
    p: float | None = None,
    bias: bool = False,
    activation: ActivationLike = "relu",
    standardise: bool = False,
    dictionary: Float[ArrayLike, "neurons dim"] | None = None,
    debias: bool = False,
    tolerance: float | None = None,
    rounds: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Trained:
    """Minimise a data term plus `penalty` times the variation norm, over networks of any width.

    Args:
        penalty: λ. By default it is chosen on a fifth of the samples, and all are then fitted.
        loss: squared, absolute, huber[:THRESHOLD], logistic or hinge, summed over the outputs.
        norm: "strong" penalises Σ‖v_k‖₂‖w_k‖₂ and gives a `Layer`. "weak-star" is the paper's (4.5), with
            the data term mean d*(f − y)^p / p over operators into ℓ^∞, and gives an `Atoms`.
        p: The power of d*; 2 by default.
        bias: Let neurons act on (x, 1). The bias counts in ‖w‖.
        standardise: Centre and scale the data first. The network takes and gives raw values, while the
            penalty, objective and gap are those of the scaled problem.
        dictionary: Use only these neurons, one a row, each scaled to length 1.
        debias: Refit the weights without the penalty, on the same neurons and signs, as in (4.14).
        tolerance: The gap to reach, relative to the objective: 1e-6 if certified, and otherwise 1e-3.
        rounds: The most rounds of adding neurons. By default 200, or fewer for a large inexact search.
        progress: Show a bar on standard error, if that is a terminal and the run is long.
    """
    penalty = None if penalty is None else positive(penalty, "the penalty")
    request = checked_request(
        x, y, loss=loss, norm=norm, p=p, bias=bias, activation=activation, standardise=standardise,
        dictionary=dictionary, debias=debias, tolerance=tolerance, rounds=rounds, seed=seed,
        progress=progress,
    )  # fmt: skip
    oracle, start, trials = request.oracle(), None, tuple[Trial, ...]()
    with one_blas_pool(), _bar(request) as bar:
        if penalty is None:
            penalty, start, trials = _choose(request, oracle, bar)
        problem = request.problem(penalty)
        solution = _solve(request, problem, oracle, start, bar)
        return _result(request, problem, oracle, solution, trials)


def train_path(x: Any, y: Any, penalties: Iterable[float], **options: Any) -> list[Trained]:
    """`train` for each penalty, in the order given. Each starts from the solution for the next larger one."""
    values = [positive(value, "a penalty") for value in finite_array(list(penalties), "penalties", "count")]
    request = checked_request(x, y, **{**(train.__kwdefaults__ or {}), **options})
    oracle, start, solved = request.oracle(), None, {}
    with one_blas_pool(), _bar(request) as bar:
        for penalty in sorted(set(values), reverse=True):
            problem = request.problem(penalty)
            solution = _solve(request, problem, oracle, start, bar)
            start = solution.neurons, solution.weights
            solved[penalty] = _result(request, problem, oracle, solution, ())
    return [solved[penalty] for penalty in values]


def _bar(request: Request) -> tqdm:
    style = "{desc} [{elapsed}, round {n}]"
    return tqdm(bar_format=style, delay=1, leave=False, disable=None if request.progress else True)


def _tolerance(request: Request, oracle: Oracle) -> float:
    return request.tolerance or _TOLERANCES[oracle.exact]


def _largest_penalty(problem: Lasso, oracle: Oracle) -> float:
    """From this penalty on, the zero network is optimal."""
    dual, none = -problem.loss.derivative(0 * problem.y, problem.y), problem.y[:0]
    return float(problem.propose(oracle, dual, np.zeros((0, oracle.dim)), none, none).supremum)


def _solve(
    request: Request, problem: Lasso, oracle: Oracle, start: Start | None, bar: tqdm, rough: bool = False
) -> Solution:
    """`rough` is for comparing penalties, which needs good predictions but no small gap."""
    samples, outputs = problem.y.shape
    if not np.isfinite(problem.objective(0 * problem.y, problem.y[:0])):
        raise InputError("the data term overflows; rescale y, or lower p")
    if isinstance(oracle, Multistart) and problem.penalty < 0.7 * _largest_penalty(problem, oracle):
        start = start or (np.zeros((0, oracle.dim)), problem.y[:0])
        start = slide(problem, oracle, start, request.seed, rough)
    spent = 0.0

    def watch(state: Solution) -> bool:
        nonlocal spent
        width, stage = len(state.neurons), "trying" if rough else "fitting"
        report = f"{stage} penalty {problem.penalty:.2g}: {width} neurons, gap {state.relative_gap:.1e}"
        bar.set_description_str(report, refresh=False)
        bar.update()
        searches = 2 * outputs if isinstance(problem.loss, WeakStarPower) and outputs > 1 else 1
        spent += 40 * problem.systems * width**2 * (samples + width)
        spent += 3e4 * searches * samples * (oracle.dim + outputs + 60)
        return not oracle.exact and request.rounds is None and spent > _WORK

    tolerance = 1e-3 if rough else _tolerance(request, oracle)
    rounds = 0 if rough and not oracle.exact else request.rounds or _MOST_ROUNDS
    return generate(problem, oracle, tolerance=tolerance, rounds=rounds, start=start, watch=watch)


def _choose(request: Request, whole: Oracle, bar: tqdm) -> tuple[float, Start | None, tuple[Trial, ...]]:
    """The penalty, the solution for it without the held-out samples, and all that were tried."""
    largest, held = _largest_penalty(request.problem(1.0), whole), held_out(request.x, request.seed)
    if not largest or not held.any():
        return 1e-3 * largest or 1.0, None, ()
    oracle, starts = request.oracle(~held), dict[float, Start]()
    x, y = request.scaling.inputs(request.x), request.scaling.outputs(request.y)

    def fit(penalty: float) -> Trial:
        problem = request.problem(penalty, ~held)
        above = min((tried for tried in starts if tried > penalty), default=0.0)
        solution = _solve(request, problem, oracle, starts.get(above), bar, rough=True)
        starts[penalty] = solution.neurons, solution.weights
        weights = _debiased(problem, oracle, solution) if request.debias else solution.weights
        f = features_of(x, request.vectors(solution.neurons), request.activation) @ weights
        return Trial(penalty, *(float(request.loss.mean(f[rows], y[rows])) for rows in (~held, held)))

    trials = search_penalties(fit, largest)
    penalty = best_trial(trials).penalty
    return penalty, starts[penalty], trials


def _debiased(problem: Lasso, oracle: Oracle, solution: Solution) -> Directions:
    if not len(solution.neurons):
        return solution.weights
    # Without any penalty, separable labels would send the weights to infinity.
    return problem.unpenalised(oracle.features(solution.neurons), solution.weights, 1e-6)


def _network(request: Request, neurons: Neurons, weights: Directions) -> Atoms | Layer:
    size = np.abs(weights).max(axis=1)
    live = size > 1e-10 * size.max(initial=0)
    neurons, weights = request.vectors(neurons)[live], weights[live]
    if not isinstance(request.loss, WeakStarPower):
        return request.scaling.layer(neurons, weights, request.activation)
    operators = as_operators(neurons, weights, request.scaling.inputs(request.x), request.activation)
    return request.scaling.atoms(*operators, request.activation)


def _result(
    request: Request, problem: Lasso, oracle: Oracle, solution: Solution, trials: tuple[Trial, ...]
) -> Trained:
    network = penalised = _network(request, solution.neurons, solution.weights)
    if request.debias:
        network = _network(request, solution.neurons, _debiased(problem, oracle, solution))
    solved = Trained(
        network=network,
        penalised=penalised,
        penalty=problem.penalty,
        objective=solution.objective,
        gap=solution.gap,
        certified=oracle.exact,
        tolerance=_tolerance(request, oracle),
        norm=problem.norm(solution.weights),
        dual=solution.dual,
        history=np.array(solution.history),
        trials=trials,
        request=request,
    )
    if not solved.converged:
        warnings.warn(solved.status, StoppedShort, stacklevel=3)
    return solved

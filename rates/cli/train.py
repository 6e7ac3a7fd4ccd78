"""`rates train`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rates.cli.fit import Repeated
from rates.cli.runtime import start_jax


def train(
    data: Path,
    /,
    *,
    out: Path,
    x: Annotated[list[str] | None, Repeated] = None,
    y: Annotated[list[str] | None, Repeated] = None,
    sheet: str | None = None,
    penalty: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    loss: str = "squared",
    norm: str = "strong",
    p: float | None = None,
    activation: str = "relu",
    kernels: bool = False,
    space: Annotated[list[str] | None, Repeated] = None,
    no_bias: bool = False,
    no_standardise: bool = False,
    debias: bool = False,
    tolerance: float | None = None,
    rounds: int | None = None,
    seed: int = 0,
    figure: Annotated[list[Path] | None, Repeated] = None,
    json: bool = False,
) -> None:
    """Train a sparse two-layer network, and say how near it is to the optimum.

    Args:
        data: A .npz file with the arrays x and y, or a table with one sample a row.
        out: The model file: .npz or .safetensors.
        x: A column of inputs, by name or by position from 1. May be repeated; by default all but y.
        y: A column to predict. May be repeated; by default the one called y, or else the last.
        sheet: The sheet of a workbook.
        penalty: The weight of the variation norm; by default chosen on held-out samples.
        loss: squared, absolute, huber[:THRESHOLD], logistic or hinge.
        norm: strong, or weak-star for the paper's data term d*^p / p.
        p: The power of d*; 2 by default.
        activation: relu, leaky-relu[:SLOPE], gelu, tanh or cosine.
        kernels: Multiple-kernel learning: choose among ReLU, tanh and cosine spaces by a sum of norms.
        space: A candidate for that, such as cosine,measure=normal,scale=2,inputs=0+3. May be repeated.
        no_bias: Give the neurons no bias. The data are then scaled but not centred.
        no_standardise: Neither centre nor scale the data.
        debias: Refit the weights without the penalty, on the same neurons.
        tolerance: The relative gap to reach: 1e-6 where it is certified, and otherwise 1e-3.
        rounds: The most rounds of adding neurons.
        seed: Fixes the held-out samples and the random starts.
        figure: Draw the fit to this .svg, .pdf or .png file. May be repeated.
        json: Print one JSON object in place of the table.
    """
    import rates
    from rates.files.atomic import FIGURES, check_destination
    from rates.files.data import read_data
    from rates.files.records import as_json

    samples = read_data(data, x, y, sheet)
    check_destination(out, data)
    for path in figure or []:
        check_destination(path, data, suffixes=FIGURES)
        if path.resolve() == out.resolve():
            raise rates.InputError(f"{path} is also the model; choose another path")
    for note in samples.notes:
        print(note, file=sys.stderr)
    start_jax()
    if kernels or space:
        unfit = {"norm": norm != "strong", "p": p, "activation": activation != "relu", "debias": debias}
        if given := [name for name, value in (unfit | {"rounds": rounds, "figure": figure}).items() if value]:
            raise rates.InputError(f"--{given[0]} does not go with --kernels or --space; leave it out")
        learned = rates.rkbs.learn(
            samples.x,
            samples.y,
            space,
            penalty=penalty,
            loss=loss,
            bias=not no_bias,
            standardise=not no_standardise,
            tolerance=tolerance,
            seed=seed,
        )
        rates.rkbs.save(learned, out, notes=samples.metadata)
        print(as_json(learned.summary()) if json else learned, flush=True)
        print(f"Saved {out}", file=sys.stderr)
        return
    # The result says so itself.
    with warnings.catch_warnings(action="ignore", category=rates.StoppedShort):
        solved = rates.train(
            samples.x,
            samples.y,
            penalty,
            loss=loss,
            norm=norm,
            p=p,
            bias=not no_bias,
            activation=activation,
            standardise=not no_standardise,
            debias=debias,
            tolerance=tolerance,
            rounds=rounds,
            seed=seed,
        )
    rates.save(solved.network, out, notes=samples.metadata)
    for path in figure or []:
        solved.plot(path)
    print(as_json(solved.summary()) if json else solved, flush=True)
    print(f"Saved {out}" + ("" if solved.converged or not json else f"; {solved.status}"), file=sys.stderr)

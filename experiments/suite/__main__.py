"""`python -m experiments.suite compute|draw|report NAME...`, from the project's root."""

import sys
from typing import Literal

from cyclopts import App, Parameter

from experiments.suite import Run, steps

app = App(default_parameter=Parameter(consume_multiple=True), result_action="return_value")


@app.command
def compute(
    *names: str,
    seed: int = 0,
    dtype: Literal["float32", "float64"] = "float32",
    size: Literal["small", "large"] = "small",
) -> None:
    """Run experiments, and save their numbers in results/."""
    for name in names:
        steps.compute(name, Run(seed, dtype, size))


@app.command
def draw(*names: str, formats: tuple[Literal["svg", "pdf", "png"], ...] = ()) -> None:
    """Draw and judge saved numbers."""
    for name in names:
        steps.draw(name, formats)


@app.command
def report(*names: str) -> int:
    """Write the page of results, and print the verdicts of these experiments."""
    from experiments.suite.report import report

    return report(names)


sys.exit(app())

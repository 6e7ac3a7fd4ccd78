"""`python -m experiments.gate`, from the project's root."""

import sys
from pathlib import Path

from cyclopts import App

from experiments.gate import compare
from experiments.gate.cases import all_cases
from rates.cli.runtime import start_jax

app = App(result_action="return_value")


@app.default
def main(
    *, accept: bool = False, seed: int = 0, only: str = "", junit: Path = Path("results/check.xml")
) -> int:
    """Check every sampler's rates and constants; the exit status is 1 on a regression.

    Args:
        accept: Write a new baseline first.
        seed: The seed of the run that is checked.
        only: Check only the cases whose names contain this.
        junit: Where to write the outcome.
    """
    start_jax()
    if accept:
        compare.accept(all_cases())
    outcomes = []
    for case in (case for case in all_cases() if only in case.name):
        found = compare.check(case, seed)
        print(f"{'ok  ' if all(outcome.passed for outcome in found) else 'FAIL'}  {case.name}", flush=True)
        for outcome in (outcome for outcome in found if not outcome.passed):
            print(f"        {outcome.name}: {outcome.message}")
        outcomes += found
    if not 0 < len(outcomes) <= compare.MOST_COMPARISONS:
        sys.exit(f"{len(outcomes)} comparisons were made; there must be from 1 to {compare.MOST_COMPARISONS}")
    compare.write_junit(junit, outcomes)
    failed = sum(not outcome.passed for outcome in outcomes)
    print(f"{len(outcomes) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(app())

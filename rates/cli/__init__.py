"""The `rates` command. Each subcommand imports its library code only when it runs."""

import gc
import os
import sys

from cyclopts import App, CycloptsError, Parameter

app = App(
    name="rates",
    help="Approximation rates of two-layer networks, measured against theory.",
    default_parameter=Parameter(consume_multiple=True, negative=()),
    result_action="return_value",
)
app.command(
    "rates.cli.sweep:sweep", name="sweep", help="Measure the error of sampled networks against width."
)
app.command("rates.cli.train:train", name="train", help="Train a sparse network, with a duality gap.")
app.command("rates.cli.predict:predict", name="predict", help="Evaluate a saved network on new inputs.")
app.command("rates.cli.fit:fit", name="fit", help="Fit a convergence rate to a table of errors.")
app.command(
    "rates.cli.compress:compress", name="compress", help="Narrow the two-layer blocks of a checkpoint."
)


def run(arguments: list[str]) -> int:
    """The exit status: 0 done, 1 a checked claim failed, 2 bad input."""
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from rates.errors import InputError

        if not isinstance(error, CycloptsError | InputError):
            raise
        print("rates:", " ".join(str(error).split()), file=sys.stderr)
        return 2


def main() -> None:
    # Neither a terminal that lacks a symbol nor a reader that leaves early should get a traceback.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)
    # The last search for cycles would take a third of a second, and free only what exiting frees anyway.
    gc.freeze()
    sys.exit(status)

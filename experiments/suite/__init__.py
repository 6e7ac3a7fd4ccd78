"""Runs the experiments for `make`. An experiment is a module with `compute`, `draw` and `judge`."""

from experiments.suite.settings import Numbers, Run

__all__ = ["Numbers", "Run"]

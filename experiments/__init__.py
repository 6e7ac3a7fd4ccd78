"""One short script for each figure. docs/experiments.md says how to run them and add one."""

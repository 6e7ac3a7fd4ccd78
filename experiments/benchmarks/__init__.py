"""Timings beside peers, measured side by side in one run. Each module has a `main`."""

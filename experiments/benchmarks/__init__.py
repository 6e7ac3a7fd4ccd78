"""Timings beside peers, measured side by side in one run."""

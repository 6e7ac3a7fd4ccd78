"""Sweeps as users call them: checking a request, running it, saving it and reporting on it."""

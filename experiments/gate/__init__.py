"""`make check`: rates and constants of every sampler, against exact theory and a committed baseline."""

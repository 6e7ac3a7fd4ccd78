"""Approximation rates of two-layer networks, measured against theory."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so `rates fit` never starts JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

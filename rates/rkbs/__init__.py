"""Reproducing kernel Banach spaces of one-layer networks: their norms, their sums, and learning in them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

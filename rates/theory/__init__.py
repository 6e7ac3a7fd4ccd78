"""Bounds and exact predictions for Monte-Carlo networks. docs/theory.md derives them.

A constant is √n · error / (‖a‖ · m_p^(1/p)), where m_p is the p-th moment of ‖x‖.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Plots of a result. Names load on first use.

A plot of one panel takes `ax` and returns it. A plot of several panels returns the figure.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

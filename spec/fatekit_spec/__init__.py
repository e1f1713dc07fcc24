"""The contract between fatekit and its plugins.

Names load on first use, so a plugin that writes `spec.Chain` inside its method can be listed
without importing NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

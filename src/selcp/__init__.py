"""Selective conformal prediction for clinical risk assessment."""

import lazy_loader

# The names are in __init__.pyi, and load on first use: few jobs need scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

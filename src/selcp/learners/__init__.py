"""A file for each kind of model: its settings, fit, scores, saving and sentence."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")  # each registers itself

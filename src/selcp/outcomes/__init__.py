"""A file for each kind of outcome: its settings, labels, scores, answer, tallies and words."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")  # each registers itself

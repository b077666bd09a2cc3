"""Packages in which each file adds a kind of thing."""

from importlib import import_module
from pkgutil import iter_modules


def import_modules(package: str) -> None:
    """The classes in each module register themselves."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")

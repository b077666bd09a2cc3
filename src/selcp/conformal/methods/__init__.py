"""The conformal methods: whom a patient is ranked among. Each registers itself."""

from selcp.conformal.methods.base import METHODS, Method, methods_of, own_method
from selcp.registry import import_modules

__all__ = ["METHODS", "Method", "methods_of", "own_method"]

import_modules(__name__)

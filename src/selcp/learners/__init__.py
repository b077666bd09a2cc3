"""A file for each kind of model: its settings, fit, scores, saving and sentence."""

from selcp.registry import import_modules

import_modules(__name__)

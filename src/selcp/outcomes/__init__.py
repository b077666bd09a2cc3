"""A file for each kind of outcome: its settings, labels and words, and its kind of answer."""

from selcp.registry import import_modules

import_modules(__name__)

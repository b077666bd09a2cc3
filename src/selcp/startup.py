"""Imports leave no garbage, and searching them for it would take a tenth of a short job's time."""

import gc

_USUAL = gc.get_threshold()


def before_imports() -> None:
    gc.set_threshold(500_000)


def after_imports() -> None:
    gc.freeze()  # or they would be searched at each full collection, and again at exit
    gc.set_threshold(*_USUAL)

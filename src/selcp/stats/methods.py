"""The methods that choose references among the calibration patients."""

from dataclasses import replace

import numpy as np

from selcp.stats.answers import Sets
from selcp.stats.comparison import Comparison

SELECTIVE_METHODS = ("selective", "selective_class")
CLASS_METHODS = ("class_conditional", "selective_class")
SPLIT_METHODS = ("guarded", "selective", "split", "class_conditional", "selective_class")


def sets_by(method: str, comparison: Comparison) -> Sets:
    if method == "guarded":
        return _guarded(comparison)
    sets = comparison.sets(method in SELECTIVE_METHODS, method in CLASS_METHODS)
    return _mended(sets, comparison) if method == "selective_class" else sets


def _mended(sets: Sets, comparison: Comparison) -> Sets:
    """Never empty, and never against the model. Only labels are added, so coverage stays."""
    posterior = comparison.scores["posterior"]
    resembles_no_class = ~sets.keep.any(axis=1, keepdims=True)
    likeliest = posterior == posterior.min(axis=1, keepdims=True)
    return replace(sets, keep=sets.keep | resembles_no_class | likeliest, only_when_sure=True)


def _guarded(comparison: Comparison) -> Sets:
    by_side, by_class = comparison.sets(True, False), comparison.sets(False, True)
    union = replace(
        by_side,
        p=np.maximum(by_side.p, by_class.p),
        keep=by_side.keep | by_class.keep,
        references=np.minimum(by_side.references, by_class.references),
    )
    sets, events = _mended(union, comparison), np.array(comparison.events, dtype=int)
    if comparison.flags_risk and len(events):
        cleared = np.flatnonzero(sets.sides.selected & sets.clears(comparison.events))
        likeliest = comparison.scores["posterior"][cleared][:, events].argmin(axis=1)
        sets.keep[cleared, events[likeliest]] = True
    return sets

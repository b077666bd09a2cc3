"""Prediction sets and intervals for a batch of patients."""

from dataclasses import dataclass

import numpy as np

from selcp.stats.arrays import Array, Floats, Ints, Mask
from selcp.stats.rules import Sides


@dataclass(frozen=True)
class Sets:
    """A row for each patient, a column for each class."""

    sides: Sides
    scores: Floats
    p: Floats
    keep: Mask
    references: Ints
    needed: int

    @property
    def prediction(self) -> Ints:
        """The label with the largest p-value; ties go to the lower score."""
        return np.asarray(np.lexsort((self.scores, -self.p), axis=1)[:, 0])

    @property
    def credibility(self) -> Floats:
        return np.asarray(self.p.max(axis=1))

    @property
    def confidence(self) -> Floats:
        return np.asarray(1 - np.sort(self.p, axis=1)[:, -2])

    @property
    def size(self) -> Array:
        return np.asarray(self.keep.sum(axis=1))

    @property
    def fewest_references(self) -> Ints:
        return np.asarray(self.references.min(axis=1))

    def covers(self, outcomes: Array) -> Mask:
        return np.asarray(self.keep[np.arange(len(outcomes)), outcomes])


@dataclass(frozen=True)
class Intervals:
    """`prediction ± radius`. `p` is the p-value of the true outcome, where that is known."""

    sides: Sides
    prediction: Floats
    radius: Floats
    fewest_references: Ints
    needed: int
    p: Floats | None

    @property
    def size(self) -> Array:
        return 2 * self.radius

    def covers(self, outcomes: Array) -> Mask:
        return np.asarray(np.abs(outcomes - self.prediction) <= self.radius)


Answer = Sets | Intervals


def answer_columns(answer: Answer, classes: list[str]) -> dict[str, Array]:
    """The answer as the columns that users read."""
    columns: dict[str, Array]
    if isinstance(answer, Intervals):
        columns = {
            "prediction": answer.prediction,
            "lower": answer.prediction - answer.radius,
            "upper": answer.prediction + answer.radius,
        }
        consequence = "the interval is unbounded"
    else:
        columns = {
            "set": _label_lists(answer.keep, classes),
            **{f"p_{name}": answer.p[:, label] for label, name in enumerate(classes)},
            "prediction": np.array(classes, dtype=object)[answer.prediction],
            "confidence": answer.confidence,
            "credibility": answer.credibility,
        }
        consequence = "a label that lacks them is always kept"
    counts, which = np.unique(answer.fewest_references, return_inverse=True)
    notes = [
        f"too few references ({count}, needs {answer.needed}): {consequence}"
        if count < answer.needed
        else ""
        for count in counts
    ]
    note = np.array(notes, dtype=object)[which]
    return columns | {"size": answer.size, "references": answer.fewest_references, "note": note}


def _label_lists(keep: Mask, classes: list[str]) -> Array:
    packed = np.ascontiguousarray(np.packbits(keep, axis=1))
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which = np.unique(patterns, return_index=True, return_inverse=True)
    lists = np.empty(len(first), dtype=object)
    for position, row in enumerate(keep[first]):
        lists[position] = [name for name, kept in zip(classes, row, strict=True) if kept]
    return lists[which]

"""Prediction sets and intervals for a batch of patients."""

from dataclasses import dataclass, replace

import numpy as np

from selcp.conformal.rules import Sides
from selcp.stats.arrays import Array, Floats, Ints, Mask


@dataclass(frozen=True)
class Sets:
    """A row for each patient, a column for each class.

    With `only_when_sure`, a set of several labels names no prediction.
    """

    sides: Sides
    scores: Floats
    p: Floats
    keep: Mask
    references: Ints
    needed: int
    only_when_sure: bool | Mask = False

    @property
    def prediction(self) -> Ints:
        """The label with the largest p-value, ties going to the lower score; or -1."""
        sure = np.where(self.size == 1, self.keep.argmax(axis=1), -1)
        return np.where(self.only_when_sure, sure, np.lexsort((self.scores, -self.p), axis=1)[:, 0])

    @property
    def credibility(self) -> Floats:
        return np.asarray(self.p.max(axis=1))

    @property
    def confidence(self) -> Floats:
        best = self.prediction
        rivals = np.where(np.arange(self.p.shape[1]) == best[:, None], 0.0, self.p)
        return np.where(best < 0, np.nan, 1 - rivals.max(axis=1))

    @property
    def size(self) -> Array:
        return np.asarray(self.keep.sum(axis=1))

    @property
    def fewest_references(self) -> Ints:
        return np.asarray(self.references.min(axis=1))

    def covers(self, outcomes: Array) -> Mask:
        return np.asarray(self.keep[np.arange(len(outcomes)), outcomes])

    def clears(self, events: list[int]) -> Mask:
        """Who is told "no event", and nothing else."""
        return np.asarray(self.keep.any(axis=1) & ~self.keep[:, events].any(axis=1))

    def p_of(self, labels: Array) -> Floats:
        return np.where(labels < 0, np.nan, self.p[np.arange(len(labels)), labels])

    def columns(self, classes: list[str]) -> dict[str, Array]:
        """As users read them."""
        return {
            "set": _label_lists(self.keep, classes),
            **{f"p_{name}": self.p[:, label] for label, name in enumerate(classes)},
            "prediction": np.array([*classes, None], dtype=object)[self.prediction],
            "confidence": self.confidence,
            "credibility": self.credibility,
        } | _sizes(self, "a label that lacks them is always kept")

    def opened(self, rows: Mask) -> "Sets":
        """With nothing ruled out for those rows."""
        return replace(
            self, keep=self.keep | rows[:, None], only_when_sure=self.only_when_sure | rows
        )


@dataclass(frozen=True)
class Intervals:
    """`prediction ± radius`. `p` is the p-value of the true outcome, where that is known."""

    sides: Sides
    prediction: Floats
    radius: Floats
    fewest_references: Ints
    needed: int
    p: Floats

    @property
    def size(self) -> Array:
        return 2 * self.radius

    def covers(self, outcomes: Array) -> Mask:
        return np.asarray(np.abs(outcomes - self.prediction) <= self.radius)

    def clears(self, events: list[int]) -> Mask:
        return np.zeros(len(self.radius), dtype=bool)

    def p_of(self, labels: Array) -> Floats:
        return self.p

    def columns(self, classes: list[str]) -> dict[str, Array]:
        bounds = {"lower": self.prediction - self.radius, "upper": self.prediction + self.radius}
        return {"prediction": self.prediction} | bounds | _sizes(self, "the interval is unbounded")

    def opened(self, rows: Mask) -> "Intervals":
        return replace(self, radius=np.where(rows, np.inf, self.radius))


Answer = Sets | Intervals


def _sizes(answer: Answer, consequence: str) -> dict[str, Array]:
    references = answer.fewest_references
    counts, which = np.unique(np.minimum(references, answer.needed), return_inverse=True)
    notes = [
        f"too few references ({count}, needs {answer.needed}): {consequence}"
        * (count < answer.needed)
        for count in counts.tolist()
    ]
    return {
        "size": answer.size,
        "references": references,
        "note": np.array(notes, dtype=object)[which],
    }


def _label_lists(keep: Mask, classes: list[str]) -> Array:
    packed = np.ascontiguousarray(np.packbits(keep, axis=1))
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which = np.unique(patterns, return_index=True, return_inverse=True)
    lists = np.empty(len(first), dtype=object)
    for position, row in enumerate(keep[first]):
        lists[position] = [name for name, kept in zip(classes, row, strict=True) if kept]
    return lists[which]

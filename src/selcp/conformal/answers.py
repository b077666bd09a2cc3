"""Prediction sets and intervals for a batch of patients."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from typing import Any

import numpy as np

from selcp.conformal.rules import Sides
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.draws import alike, row_keys
from selcp.numerics.texts import texts_by_code


def _across(combine: np.ufunc, table: Array) -> Array:
    """Over each row. NumPy's own reduction is slow along a few columns."""
    return np.asarray(reduce(combine, table.T))


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class _Immutable:
    """Columns are derived from an answer and cached, so a change must make a new answer."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, _read_only(value))


@dataclass(frozen=True)
class Sets(_Immutable):
    """A row for each patient, a column for each class.

    If it `ranks_chance_in_each_class`, a class is left out only for a patient whose probability
    of it is below that of nearly all its members. With `only_when_sure`, a set of several labels
    names no prediction.
    """

    sides: Sides
    scores: Floats
    p: Floats
    keep: Mask
    references: Ints
    needed: int
    ranks_chance_in_each_class: bool = False
    only_when_sure: bool | Mask = False

    @cached_property
    def prediction(self) -> Ints:
        """The label with the largest p-value, ties going to the lower score; or -1."""
        found = np.where(self.size == 1, self.keep.argmax(axis=1), -1)
        rows = np.flatnonzero(~np.broadcast_to(self.only_when_sure, len(found)))
        found[rows] = np.lexsort((self.scores[rows], -self.p[rows]), axis=1)[:, 0]
        return _read_only(found)

    @property
    def credibility(self) -> Floats:
        return _across(np.maximum, self.p)

    @property
    def confidence(self) -> Floats:
        best = self.prediction
        other_classes = np.where(np.arange(self.p.shape[1]) == best[:, None], 0.0, self.p)
        return np.where(best < 0, np.nan, 1 - _across(np.maximum, other_classes))

    @cached_property
    def size(self) -> Array:
        return _read_only(_across(np.add, self.keep.astype(np.int64)))

    @property
    def fewest_references(self) -> Ints:
        return _across(np.minimum, self.references)

    def covers(self, outcomes: Array) -> Mask:
        return np.asarray(self.keep[np.arange(len(outcomes)), outcomes])

    def clears(self, events: list[int]) -> Mask:
        """Who is told "no event", and nothing else."""
        return np.asarray((self.size > 0) & ~self.keep.T[events].any(axis=0))

    def p_of(self, labels: Array) -> Floats:
        return np.where(labels < 0, np.nan, self.p[np.arange(len(labels)), labels])

    def columns(self, classes: list[str]) -> dict[str, Any]:
        """As users read them."""
        return {
            "set": _label_lists(self.keep, classes),
            **{f"p_{name}": self.p[:, label] for label, name in enumerate(classes)},
            "prediction": texts_by_code(classes, self.prediction),
            "confidence": self.confidence,
            "credibility": self.credibility,
        } | _sizes(self, "an outcome that so few calibration patients had stays possible")

    def union(self, other: "Sets") -> "Sets":
        return replace(
            self,
            p=np.maximum(self.p, other.p),
            keep=self.keep | other.keep,
            references=np.minimum(self.references, other.references),
            ranks_chance_in_each_class=self.ranks_chance_in_each_class
            or other.ranks_chance_in_each_class,
        )

    def opened(self, rows: Mask) -> "Sets":
        """With nothing ruled out for those rows."""
        return self.keeping(list(range(self.keep.shape[1])), rows)

    def keeping(self, labels: list[int], rows: Mask) -> "Sets":
        kept = np.outer(np.isin(np.arange(self.keep.shape[1]), labels), rows).T
        return replace(self, keep=self.keep | kept, only_when_sure=self.only_when_sure | rows)


@dataclass(frozen=True)
class Intervals(_Immutable):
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

    def columns(self, classes: list[str]) -> dict[str, Any]:
        bounds = {"lower": self.prediction - self.radius, "upper": self.prediction + self.radius}
        return {"prediction": self.prediction} | bounds | _sizes(self, "the interval is unbounded")

    def union(self, other: "Intervals") -> "Intervals":
        return replace(
            self,
            p=np.maximum(self.p, other.p),
            radius=np.maximum(self.radius, other.radius),
            fewest_references=np.minimum(self.fewest_references, other.fewest_references),
        )

    def opened(self, rows: Mask) -> "Intervals":
        return replace(self, radius=np.where(rows, np.inf, self.radius))

    def keeping(self, labels: list[int], rows: Mask) -> "Intervals":
        return self


Answer = Sets | Intervals


def _sizes(answer: Answer, consequence: str) -> dict[str, Any]:
    references = answer.fewest_references
    capped = np.minimum(references, answer.needed)
    counts = np.flatnonzero(np.bincount(capped))
    which = np.searchsorted(counts, capped)
    notes = [
        f"too few references ({count}, needs {answer.needed}): {consequence}"
        if count < answer.needed
        else ""
        for count in counts.tolist()
    ]
    return {
        "size": answer.size,
        "references": references,
        "note": texts_by_code(notes, which),
    }


def _label_lists(keep: Mask, classes: list[str]) -> Array:
    """Patients with the same set share one list."""
    examples, which = alike(row_keys(np.packbits(keep, axis=1).T, len(keep)))
    lists = np.empty(len(examples), dtype=object)
    for position, row in enumerate(keep[examples]):
        lists[position] = list(compress(classes, row))
    return np.asarray(lists[which])

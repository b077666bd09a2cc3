"""Counting one split's answers by method, score and group."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp import limits
from selcp.analysis.cohort import Cohort, codes_of
from selcp.analysis.privacy import shown
from selcp.stats.arrays import Array, Floats, Ints, Mask

if TYPE_CHECKING:
    from selcp.analysis.answering import Answered

RISK_BANDS = 5
KEYS = ["method", "score", "group", "side", "by", "level"]
CALLS = ("calls", "risk")
"""The method and score under which calls are counted. A correct call is `covered`."""
MARKED_COLUMNS = [
    "row",
    "method",
    "score",
    "risk",
    "side",
    "counted",
    "covered",
    "size",
    "references",
    "cleared",
]
COUNTS = [
    "n",
    "covered",
    "size",
    "empty",
    "single",
    "right",
    "several",
    "unbounded",
    "too_few",
    "cleared",
]


@dataclass(frozen=True)
class Breakdown:
    """A way to divide a cohort's rows: by class, by a subgroup, by risk, or not at all.

    Rows of a category that is too small to show have the code `len(levels)`.
    """

    by: str
    levels: list[str]
    codes: Ints


def breakdowns(cohort: Cohort, subgroups: list[str]) -> list[Breakdown]:
    found = [Breakdown("", [""], np.zeros(len(cohort), dtype=np.int64))]
    if cohort.layout.classes:
        found.append(Breakdown("label", cohort.layout.classes, cohort.outcomes))
    for name in subgroups:
        values, codes = np.unique(cohort[name], return_inverse=True)
        fix = "group its values in a new column"
        limits.require_within(
            len(values), limits.CATEGORIES, f"values of the subgroup {name!r}", fix
        )
        named = cohort.layout.levels.get(cohort.name(name))
        levels = [
            "(missing)" if np.isnan(value) else named[int(value)] if named else f"{value:.15g}"
            for value in values
        ]
        large = shown(codes, len(levels), cohort.patients)
        recoded = np.where(large, large.cumsum() - 1, large.sum())[codes]
        found.append(Breakdown(name, list(compress(levels, large)), recoded))
    return found


@dataclass(frozen=True)
class Marked:
    """One split's counted test patients, at `positions` of the cohort, and how each fared."""

    positions: Ints
    risk: Floats
    side: Ints
    side_names: tuple[str, ...]
    marks: dict[tuple[str, str], Floats]
    calls: dict[str, tuple[int, int]]

    @classmethod
    def from_answers(cls, answered: "Answered", cohort: Cohort) -> "Marked":
        outcomes, counted = cohort.outcomes[answered.rows], answered.counted
        marks = {
            key: _marks(
                answer.covers(outcomes),
                answer.size,
                answer.fewest_references < answer.needed,
                answer.clears(cohort.layout.events),
            )[:, counted]
            for key, answer in answered.answers.items()
        }
        side = answered.sides.side[counted]
        positions = np.flatnonzero(answered.rows)[counted]
        calls = (
            {}
            if answered.calls is None
            else _call_counts(answered.calls[counted], cohort.is_event[positions])
        )
        return cls(
            positions, answered.batch.risk[counted], side, answered.rule.side_names, marks, calls
        )

    @classmethod
    def from_predictions(
        cls, table: pd.DataFrame, cohort: Cohort, sides: list[str], needed: int
    ) -> "Marked":
        marks = {}
        for key, part in table[table["counted"]].groupby(["method", "score"], sort=False):
            columns = (part["covered"], part["size"], part["references"] < needed, part["cleared"])
            marks[key] = _marks(*(column.to_numpy() for column in columns))
        positions, side = np.searchsorted(cohort.rows, part["row"]), codes_of(part["side"], sides)
        calls = (
            _call_counts(part["call"].to_numpy(), cohort.is_event[positions])
            if "call" in part
            else {}
        )
        return cls(positions, part["risk"].to_numpy(), side, tuple(sides), marks, calls)

    def groups(self, ways: list[Breakdown]) -> pd.DataFrame:
        """Names the rows that `tally` counts."""
        groups = []
        for way, _, sides in self._divisions(ways):
            for side, level in product(sides, way.levels):
                suffix = f"/{level}" if way.by == "label" else f"/{way.by}={level}" * bool(way.by)
                groups.append((side + suffix, side, way.by, level))
        rows = [(*key, *group) for key in self.marks for group in groups]
        rows += [(*CALLS, kind, kind, "", "") for kind in self.calls]
        return pd.DataFrame(rows, columns=KEYS)

    def tally(self, ways: list[Breakdown]) -> Floats:
        """COUNTS for each method, score and group."""
        stacked = np.concatenate(list(self.marks.values()))
        sums = []
        for way, codes, sides in self._divisions(ways):
            shape = (len(self.marks), len(COUNTS), len(self.side_names), len(way.levels) + 1)
            cell_count = shape[2] * shape[3]
            slots = np.arange(len(stacked))[:, None] * cell_count + self.side * shape[3] + codes
            totals = np.bincount(slots.ravel(), stacked.ravel(), len(stacked) * cell_count)
            sums += [
                totals.reshape(shape)[:, :, chosen, :-1].sum(axis=2) for chosen in sides.values()
            ]
        counts = np.concatenate(sums, axis=2).transpose(0, 2, 1).reshape(-1, len(COUNTS))
        padding = [0] * (len(COUNTS) - 2)
        return np.vstack([counts, *([*made, *padding] for made in self.calls.values())])

    def _divisions(
        self, ways: list[Breakdown]
    ) -> Iterator[tuple[Breakdown, Ints, dict[str, slice]]]:
        sides = {"selected": slice(-1, None), "unselected": slice(-1), "all": slice(None)}
        sides |= {
            name: slice(i, i + 1) for i, name in enumerate(self.side_names) if name not in sides
        }
        for way in ways:
            yield way, way.codes[self.positions], sides
        fifths = np.searchsorted(np.sort(self.risk), self.risk) * RISK_BANDS // len(self.risk)
        levels = [str(band + 1) for band in range(RISK_BANDS)]
        yield Breakdown("risk fifth", levels, fifths), fifths, {"all": slice(None)}


def _marks(covered: Array, size: Array, too_few: Array, cleared: Array) -> Floats:
    """A row for each of COUNTS. A size is a count of labels, or a width, summed where bounded."""
    unbounded = np.isinf(size)
    labels = size if size.dtype.kind == "i" else np.full(len(size), np.nan)
    single = labels == 1
    rows = [np.ones(len(size)), covered, np.where(unbounded, 0, size), labels == 0, single]
    return np.array(
        [*rows, single & covered, labels > 1, unbounded, too_few, cleared], dtype=np.float64
    )


def _call_counts(calls: Array, is_event: Mask) -> dict[str, tuple[int, int]]:
    is_right = {"rule_in": is_event, "rule_out": ~is_event}
    return {
        kind: (np.sum(calls == kind), np.sum((calls == kind) & right))
        for kind, right in is_right.items()
    }


def counts_frame(groups: pd.DataFrame, counts: Floats) -> pd.DataFrame:
    whole = {name: np.int64 for name in COUNTS if name != "size"}
    frame = pd.DataFrame(counts, columns=COUNTS).astype(whole)
    return pd.concat([groups.reset_index(drop=True), frame], axis=1)

"""Counting one split's answers by method, score and group."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product

import numpy as np
import pandas as pd

from selcp import limits
from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.files.parquet import codes_of
from selcp.fitting.answered import Answered, Key
from selcp.stats.arrays import Array, Floats, Ints

RISK_BANDS = 5
KEYS = ["method", "score", "group", "side", "by", "level"]
CALLS = ("calls", "risk")
"""The method and score under which calls are counted. A correct call is `covered`."""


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
    if cohort.outcome.classes:
        found.append(Breakdown("label", *cohort.outcome.groups(cohort.outcomes)))
    return found + [subgroup(cohort, name) for name in subgroups]


def subgroup(cohort: Cohort, name: str) -> Breakdown:
    values, codes = np.unique(cohort[name], return_inverse=True)
    fix = "group its values in a new column"
    limits.require_within(len(values), limits.CATEGORIES, f"values of the subgroup {name!r}", fix)
    named = cohort.layout.levels.get(cohort.name(name))
    levels = [
        "(missing)" if np.isnan(value) else named[int(value)] if named else f"{value:.15g}"
        for value in values
    ]
    large = shown(codes, len(levels), cohort.patients)
    recoded = np.where(large, large.cumsum() - 1, large.sum())[codes]
    return Breakdown(name, list(compress(levels, large)), recoded)


@dataclass(frozen=True)
class Marked:
    """One split's counted test patients, at `positions` of the cohort, and how each fared."""

    positions: Ints
    risk: Floats
    side: Ints
    side_names: tuple[str, ...]
    marks: dict[Key, dict[str, Array]]
    calls: dict[str, tuple[int, int]]

    @classmethod
    def from_answers(cls, answered: Answered, cohort: Cohort) -> "Marked":
        counted, comparison = answered.counted, answered.comparison
        positions = np.searchsorted(cohort.rows, answered.cohort.rows[counted])
        marks = {
            key: cohort.outcome.marks(
                {name: column[counted] for name, column in answered.judged(key).items()},
                cohort.outcomes[positions],
                comparison.needed,
            )
            for key in answered.answers
        }
        calls = (
            {}
            if answered.calls is None
            else _call_counts(answered.calls[counted], cohort, positions)
        )
        sides = comparison.policy.side_names
        return cls(
            positions,
            comparison.batch.risk[counted],
            answered.sides.side[counted],
            sides,
            marks,
            calls,
        )

    @classmethod
    def from_predictions(
        cls,
        parts: Iterator[tuple[Key, pd.DataFrame]],
        cohort: Cohort,
        sides: list[str],
        needed: int,
    ) -> "Marked":
        """From the counted rows of predictions.parquet, for one method and score at a time."""
        marks = {}
        for key, part in parts:
            part["covered"] = part["covered"].eq(True)  # it is null where the label is unknown
            positions = np.searchsorted(cohort.rows, part["row"])
            judged = {
                name: part[name].to_numpy() for name in part if part[name].dtype.kind in "bif"
            }
            marks[key] = cohort.outcome.marks(judged, cohort.outcomes[positions], needed)
        calls = _call_counts(part["call"].to_numpy(), cohort, positions) if "call" in part else {}
        return cls(
            positions,
            part["risk"].to_numpy(),
            codes_of(part["side"], sides),
            tuple(sides),
            marks,
            calls,
        )

    def counts(self, ways: list[Breakdown], tallies: list[Floats] | None = None) -> pd.DataFrame:
        """This split's tally beside the names of its groups, or several splits' in a row."""
        groups = []
        for way, _, sides in self._divisions(ways):
            for side, level in product(sides, way.levels):
                suffix = f"/{level}" if way.by == "label" else f"/{way.by}={level}" * bool(way.by)
                groups.append((side + suffix, side, way.by, level))
        rows = [(*key, *group) for key in self.marks for group in groups]
        rows += [(*CALLS, kind, kind, "", "") for kind in self.calls]
        tallies, marks = tallies or [self.tally(ways)], next(iter(self.marks.values()))
        whole = {name: np.int64 for name, mark in marks.items() if mark.dtype == bool}
        sums = pd.DataFrame(np.concatenate(tallies), columns=list(marks)).astype(whole)
        names = pd.concat([pd.DataFrame(rows, columns=KEYS)] * len(tallies), ignore_index=True)
        return names.join(sums)

    def tally(self, ways: list[Breakdown]) -> Floats:
        """The sum of each mark, for each method, score and group."""
        stacked = np.array(
            [mark for marks in self.marks.values() for mark in marks.values()], float
        )
        width, sums = len(stacked) // len(self.marks), []
        for way, codes, sides in self._divisions(ways):
            shape = (len(self.marks), width, len(self.side_names), len(way.levels) + 1)
            cell_count = shape[2] * shape[3]
            slots = np.arange(len(stacked))[:, None] * cell_count + self.side * shape[3] + codes
            totals = np.bincount(slots.ravel(), stacked.ravel(), len(stacked) * cell_count)
            sums += [
                totals.reshape(shape)[:, :, chosen, :-1].sum(axis=2) for chosen in sides.values()
            ]
        counts = np.concatenate(sums, axis=2).transpose(0, 2, 1).reshape(-1, width)
        return np.vstack([counts, *([*made, *[0] * (width - 2)] for made in self.calls.values())])

    def _divisions(
        self, ways: list[Breakdown]
    ) -> Iterator[tuple[Breakdown, Ints, dict[str, slice]]]:
        sides = {"selected": slice(-1, None), "unselected": slice(-1), "all": slice(None)}
        sides |= {
            name: slice(i, i + 1) for i, name in enumerate(self.side_names) if name not in sides
        }
        for way in ways:
            yield way, way.codes[self.positions], sides
        fifths = (
            np.searchsorted(np.sort(self.risk), self.risk) * RISK_BANDS // max(len(self.risk), 1)
        )
        levels = [str(band + 1) for band in range(RISK_BANDS)]
        yield Breakdown("risk fifth", levels, fifths), fifths, {"all": slice(None)}


def _call_counts(calls: Array, cohort: Cohort, positions: Ints) -> dict[str, tuple[int, int]]:
    """A call is right only if the outcome is known."""
    is_event = cohort.is_event[positions]
    is_right = {"rule_in": is_event, "rule_out": ~is_event & (cohort.labels[positions] >= 0)}
    return {
        kind: (np.sum(calls == kind), np.sum((calls == kind) & right))
        for kind, right in is_right.items()
    }

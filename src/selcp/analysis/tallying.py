"""Counting answers by group, and turning counts into coverage."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp import limits
from selcp.analysis.cohort import Cohort, codes_of
from selcp.stats.arrays import Array, Floats, Ints
from selcp.stats.uncertainty import exact_interval, pooled_ratio

if TYPE_CHECKING:
    from selcp.analysis.answering import Answered

RISK_BANDS = 5
GROUP_COLUMNS = ["group", "side", "by", "level"]
KEYS = ["method", "score", *GROUP_COLUMNS]
COUNTS = ["n", "covered", "size", "empty", "single", "right", "several", "unbounded", "too_few"]


@dataclass(frozen=True)
class Breakdown:
    """A way to divide a cohort's rows: by class, by a subgroup, by risk, or not at all."""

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
        found.append(Breakdown(name, levels, codes))
    return found


@dataclass(frozen=True)
class Marked:
    """One split's counted test patients, at `positions` of the cohort, and how each fared."""

    positions: Ints
    risk: Floats
    side: Ints
    side_names: tuple[str, ...]
    marks: dict[tuple[str, str], Floats]

    @classmethod
    def from_answers(cls, answered: "Answered", cohort: Cohort) -> "Marked":
        outcomes, counted = cohort.outcomes[answered.rows], answered.counted
        marks = {
            key: _marks(
                answer.covers(outcomes), answer.size, answer.fewest_references < answer.needed
            )[:, counted]
            for key, answer in answered.answers.items()
        }
        side = next(iter(answered.answers.values())).sides.side[counted]
        positions = np.flatnonzero(answered.rows)[counted]
        return cls(positions, answered.batch.risk[counted], side, answered.rule.side_names, marks)

    @classmethod
    def from_predictions(
        cls, predictions: pd.DataFrame, cohort: Cohort, sides: list[str]
    ) -> "Marked":
        marks = {}
        for key, part in predictions[predictions["counted"]].groupby(
            ["method", "score"], sort=False
        ):
            marks[key] = _marks(
                *(c.to_numpy() for c in (part["covered"], part["size"], part["note"] != ""))
            )
        positions = np.searchsorted(cohort.rows, part["row"])
        return cls(
            positions, part["risk"].to_numpy(), codes_of(part["side"], sides), tuple(sides), marks
        )

    def groups(self, ways: list[Breakdown]) -> pd.DataFrame:
        """Names the rows that `tally` counts."""
        groups = []
        for way, _, sides in self._divisions(ways):
            for side, level in product(sides, way.levels):
                suffix = f"/{level}" if way.by == "label" else f"/{way.by}={level}" * bool(way.by)
                groups.append((side + suffix, side, way.by, level))
        return pd.DataFrame(
            [(*key, *group) for key in self.marks for group in groups], columns=KEYS
        )

    def tally(self, ways: list[Breakdown]) -> Floats:
        """COUNTS for each method, score and group."""
        stacked = np.concatenate(list(self.marks.values()))
        sums = []
        for way, codes, sides in self._divisions(ways):
            shape = (len(self.marks), len(COUNTS), len(self.side_names), len(way.levels))
            cell_count = shape[2] * shape[3]
            slots = np.arange(len(stacked))[:, None] * cell_count + self.side * shape[3] + codes
            totals = np.bincount(slots.ravel(), stacked.ravel(), len(stacked) * cell_count)
            sums += [totals.reshape(shape)[:, :, chosen].sum(axis=2) for chosen in sides.values()]
        return np.concatenate(sums, axis=2).transpose(0, 2, 1).reshape(-1, len(COUNTS))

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


def _marks(covered: Array, size: Array, too_few: Array) -> Floats:
    """A row for each of COUNTS. A size is a count of labels, or a width, summed where bounded."""
    unbounded = np.isinf(size)
    labels = size if size.dtype.kind == "i" else np.full(len(size), np.nan)
    single = labels == 1
    rows = [np.ones(len(size)), covered, np.where(unbounded, 0, size), labels == 0, single]
    return np.array([*rows, single & covered, labels > 1, unbounded, too_few], dtype=np.float64)


def counts_frame(groups: pd.DataFrame, counts: Floats) -> pd.DataFrame:
    whole = {name: np.int64 for name in COUNTS if name != "size"}
    frame = pd.DataFrame(counts, columns=COUNTS).astype(whole)
    return pd.concat([groups.reset_index(drop=True), frame], axis=1)


def _shares(counts: pd.DataFrame) -> pd.DataFrame:
    n = counts["n"].where(counts["n"] > 0)
    bounded = n - counts["unbounded"]
    shares = counts[["empty", "single", "right", "several", "unbounded", "too_few"]].div(n, axis=0)
    shares.insert(0, "mean_size", (counts["size"] / bounded).mask(bounded == 0, np.inf))
    return shares


def coverage_table(counts: pd.DataFrame) -> pd.DataFrame:
    """For one split, with exact binomial intervals."""
    low, high = exact_interval(counts["covered"].to_numpy(), counts["n"].to_numpy())
    table = counts[[*KEYS, "n", "covered"]].assign(
        coverage=counts["covered"] / counts["n"], ci_low=low, ci_high=high
    )
    return table.join(_shares(counts))


def pooled_table(counts: pd.DataFrame) -> pd.DataFrame:
    """Over replicates. `fcr` is the mean share missed, counting an empty group as no misses."""
    grouped = counts.groupby(KEYS, sort=False, observed=True)
    totals = grouped[COUNTS].sum().reset_index()
    covered, n = counts["covered"].to_numpy(), counts["n"].to_numpy()
    missed = (n - covered) / np.maximum(n, 1)
    members = np.split(np.argsort(grouped.ngroup(), kind="stable"), grouped.size().cumsum()[:-1])
    measures = pd.DataFrame(
        [
            (len(m), *pooled_ratio(covered[m], n[m]), missed[m].mean())
            for m in map(np.asarray, members)
        ],
        columns=["replicates", "coverage", "coverage_se", "fcr"],
    )
    return totals[[*KEYS, "n", "covered"]].join(measures).join(_shares(totals))


def sweep_table(pooled: list[tuple[dict[str, object], pd.DataFrame]]) -> pd.DataFrame:
    """The pooled tables of a sweep's points, under a first column for each swept key."""
    keys = list(pooled[0][0])
    table = pd.concat(
        [
            frame.assign(**{key: str(value) for key, value in point.items()})
            for point, frame in pooled
        ],
        ignore_index=True,
    )
    for key in keys:
        numbers = pd.to_numeric(table[key], errors="coerce")
        table[key] = table[key] if numbers.isna().any() else numbers
    return table[[*keys, *pooled[0][1].columns]]

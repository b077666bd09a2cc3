"""Counting one split's answers by method, score and group."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, product
from math import prod

import numpy as np
import pandas as pd

from selcp import limits
from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.conformal.calls import CALLS as KINDS
from selcp.evaluation.site_means import site_sums, sum_names
from selcp.files.parquet import codes_of
from selcp.model.answers import CohortAnswers, Key
from selcp.numerics.arrays import Array, Floats, Ints, Mask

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
    named = cohort.levels(name)
    levels = [
        "(missing)" if np.isnan(value) else named[int(value)] if named else f"{value:.15g}"
        for value in values
    ]
    large = shown(codes, len(levels), cohort.patients)
    recoded = np.where(large, large.cumsum() - 1, large.sum())[codes]
    return Breakdown(name, list(compress(levels, large)), recoded)


@dataclass(frozen=True)
class PatientTallies:
    """One split's counted test patients, at `positions` of the cohort, and how each fared.

    Each of `values` runs over the patients once for each of `keys`. If coverage is a mean
    over `sites`, a tally also has the sums over them of each `guaranteed` share.
    """

    positions: Ints
    risk: Floats
    side: Ints
    side_names: tuple[str, ...]
    keys: list[Key]
    values: dict[str, Array]
    calls: dict[str, list[float]]
    sites: Ints | None
    guaranteed: dict[str, tuple[str, str]]

    @classmethod
    def from_answers(cls, answered: CohortAnswers, cohort: Cohort) -> "PatientTallies":
        counted, ranking = answered.counted, answered.ranking
        positions = np.searchsorted(cohort.rows, answered.cohort.rows[counted])
        results = _stacked([answered.results(key) for key in answered.answers], counted)
        return cls(
            positions,
            ranking.batch.risk[counted],
            answered.sides.side[counted],
            ranking.policy.side_names,
            list(answered.answers),
            cohort.outcome.answers.tallies(
                results,
                np.tile(cohort.outcomes[positions], len(answered.answers)),
                ranking.needed,
            ),
            _call_tallies(
                None if answered.calls is None else answered.calls[counted],
                results,
                cohort,
                positions,
            ),
            None if cohort.whole_sites is None else cohort.whole_sites[positions],
            cohort.outcome.answers.guaranteed,
        )

    @classmethod
    def from_predictions(
        cls,
        parts: Iterator[tuple[Key, pd.DataFrame]],
        cohort: Cohort,
        sides: list[str],
        needed: int,
    ) -> "PatientTallies":
        """From the counted rows of predictions.parquet, for one method and score at a time."""
        results: dict[Key, dict[str, Array]] = {}
        for key, part in parts:
            part["covered"] = part["covered"].eq(True)  # it is null where the label is unknown
            results[key] = {
                name: part[name].to_numpy()
                for name in part
                if part[name].dtype.kind in "bif" and not name.startswith("p_")
            }
        positions = np.searchsorted(cohort.rows, part["row"])
        y = np.tile(cohort.outcomes[positions], len(results))
        return cls(
            positions,
            part["risk"].to_numpy(),
            codes_of(part["side"], sides),
            tuple(sides),
            list(results),
            cohort.outcome.answers.tallies(
                _stacked(list(results.values()), slice(None)), y, needed
            ),
            _call_tallies(
                codes_of(part["call"], KINDS) if "call" in part else None,
                results[key],
                cohort,
                positions,
            ),
            None if cohort.whole_sites is None else cohort.whole_sites[positions],
            cohort.outcome.answers.guaranteed,
        )

    def of_one_site(self, members: Mask) -> "PatientTallies":
        """Of those patients, by the first method and score alone."""
        rows = np.flatnonzero(members)
        return PatientTallies(
            self.positions[rows],
            self.risk[rows],
            self.side[rows],
            self.side_names,
            self.keys[:1],
            {name: values[rows] for name, values in self.values.items()},
            {},
            None,
            self.guaranteed,
        )

    def counts(self, ways: list[Breakdown], tallies: list[Floats] | None = None) -> pd.DataFrame:
        """This split's tally beside the names of its groups, or several splits' in a row."""
        groups = []
        for way, _, sides in self._groupings(ways):
            for side, level in product(sides, way.levels):
                suffix = {"": "", "label": f"/{level}"}.get(way.by, f"/{way.by}={level}")
                groups.append((side + suffix, side, way.by, level))
        rows = [(*key, *group) for key in self.keys for group in groups]
        rows += [(*CALLS, kind, kind, "", "") for kind in self.calls]
        tallies, values = tallies or [self.tally(ways)], self.values
        whole = {name: np.int64 for name, value in values.items() if value.dtype == bool}
        columns = [*values, *([] if self.sites is None else sum_names(self.guaranteed))]
        sums = pd.DataFrame(np.concatenate(tallies), columns=columns).astype(whole)
        names = pd.concat([pd.DataFrame(rows, columns=KEYS)] * len(tallies), ignore_index=True)
        return names.join(sums)

    def tally(self, ways: list[Breakdown]) -> Floats:
        """The sum of each value, for each method, score and group."""
        width, sums = len(self.values), []
        stacked = np.array(list(self.values.values()), float).ravel()
        for way, codes, sides in self._groupings(ways):
            shape = (width * len(self.keys), len(self.side_names), len(way.levels) + 1)
            slots = np.arange(shape[0])[:, None] * (shape[1] * shape[2]) + (
                self.side * shape[2] + codes
            )
            totals = np.bincount(slots.ravel(), stacked, prod(shape)).reshape(shape)
            sums += [totals[:, chosen, :-1].sum(axis=1) for chosen in sides.values()]
        counts = np.concatenate(sums, axis=1).reshape(width, -1).T
        if self.sites is not None:
            counts = np.hstack([counts, self._site_sums(ways, self.sites)])
        return np.vstack([counts, *self.calls.values()])

    def _site_sums(self, ways: list[Breakdown], sites: Ints) -> Floats:
        """In the rows of a tally."""
        hits = np.array([self.values[name] for name, _ in self.guaranteed.values()], float)
        weights = self.values[self.guaranteed["coverage"][1]].astype(float)
        sums, count, numbers = [], len(sites), np.arange(len(self.side_names))
        for key in range(len(self.keys)):
            own = slice(key * count, (key + 1) * count)
            for way, codes, sides in self._groupings(ways):
                for chosen in sides.values():
                    groups = np.where(np.isin(self.side, numbers[chosen]), codes, len(way.levels))
                    sums.append(
                        site_sums(hits[:, own], weights[own], groups, len(way.levels), sites)
                    )
        return np.vstack(sums)

    def _groupings(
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


def _stacked(results: list[dict[str, Array]], rows: Mask | slice) -> dict[str, Array]:
    return {name: np.array([own[name] for own in results])[:, rows].ravel() for name in results[0]}


def _call_tallies(
    calls: Ints | None, results: dict[str, Array], cohort: Cohort, positions: Ints
) -> dict[str, list[float]]:
    """A call is tallied as an answer of one label. `results` begin with these patients'."""
    if calls is None:
        return {}
    is_event, found = cohort.is_event[positions], {}
    is_right = {"rule_in": is_event, "rule_out": ~is_event & (cohort.labels[positions] >= 0)}
    for kind, right in is_right.items():
        made = np.flatnonzero(calls == KINDS.index(kind))
        as_answers = {name: column[made] for name, column in results.items()} | {
            "size": np.ones(len(made)),
            "covered": right[made],
            "cleared": np.full(len(made), kind == "rule_out"),
        }
        tallies = cohort.outcome.answers.tallies(as_answers, cohort.outcomes[positions[made]], 0)
        found[kind] = [float(values.sum()) for values in tallies.values()]
    return found

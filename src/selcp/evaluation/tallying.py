"""Counting one split's answers by method, score and group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from math import prod

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.conformal.calls import CALLS as KINDS
from selcp.evaluation.disclosure import padded
from selcp.evaluation.site_means import site_sums, sum_names
from selcp.files.parquet import codes_of
from selcp.model.answers import CohortAnswers, Key
from selcp.numerics.arrays import Array, Floats, Ints, Mask

RISK_BANDS = 5
KEYS = ["method", "score", "group", "side", "by", "level"]
CALLS = ("calls", "risk")
"""The method and score under which calls are counted. A correct call is `covered`."""
_MADE = ("rule_in", "rule_out")


@dataclass(frozen=True)
class Breakdown:
    """A way to divide a cohort's rows: by class, by a subgroup, by risk, or not at all.

    Rows of a category that is too small to show have the code `len(levels)`.
    """

    by: str
    levels: list[str]
    codes: Ints

    def name_of(self, side: str, level: str) -> str:
        return side + {"": "", "label": f"/{level}"}.get(self.by, f"/{self.by}={level}")


def breakdowns(cohort: Cohort, subgroups: list[str]) -> list[Breakdown]:
    found = [Breakdown("", [""], np.zeros(len(cohort), dtype=np.int64))]
    if cohort.outcome.classes:
        found.append(Breakdown("label", *cohort.outcome.groups(cohort.outcomes)))
    return found + [subgroup(cohort, name) for name in subgroups]


def subgroup(cohort: Cohort, name: str) -> Breakdown:
    column, named = cohort.grouped(name)
    values, codes = np.unique(column, return_inverse=True)
    levels = [
        "(missing)" if np.isnan(value) else named[int(value)] if named else f"{value:.15g}"
        for value in values
    ]
    large = shown(codes, len(levels), cohort.patients)
    recoded = np.where(large, large.cumsum() - 1, large.sum())[codes]
    return Breakdown(name, list(compress(levels, large)), recoded)


@dataclass(frozen=True)
class PatientTallies:
    """How each answer fared, for the patients at `positions` of the cohort: one row for each.

    The model's own method and score are the first of `results`. `calls` are positions in `KINDS`.
    """

    cohort: Cohort
    positions: Ints
    risk: Floats
    side: Ints
    side_names: tuple[str, ...]
    results: dict[Key, dict[str, Array]]
    calls: Ints | None
    needed: int

    @classmethod
    def from_answers(cls, answered: CohortAnswers, cohort: Cohort) -> "PatientTallies":
        ranking = answered.ranking
        return cls(
            cohort,
            np.searchsorted(cohort.rows, answered.cohort.rows),
            ranking.batch.risk,
            answered.sides.side,
            ranking.policy.side_names,
            {key: answered.results(key) for key in answered.answers},
            answered.calls,
            ranking.needed,
        ).take(answered.counted)

    @classmethod
    def from_predictions(
        cls,
        parts: Iterable[tuple[Key, pd.DataFrame]],
        cohort: Cohort,
        sides: Iterable[str],
        needed: int,
    ) -> "PatientTallies":
        """From the counted rows of predictions.parquet, for one method and score at a time."""
        results: dict[Key, dict[str, Array]] = {}
        calls = []
        for key, part in parts:
            part = part.assign(covered=part["covered"].eq(True).fillna(False).astype(bool))
            results[key] = {
                name: part[name].to_numpy()
                for name in part
                if part[name].dtype.kind in "bif" and not name.startswith("p_")
            }
            calls.append(codes_of(part["call"], KINDS) if "call" in part else None)
        positions, names = np.searchsorted(cohort.rows, part["row"]), tuple(sides)
        risk, side = part["risk"].to_numpy(), codes_of(part["side"], list(names))
        return cls(cohort, positions, risk, side, names, results, calls[0], needed)

    def take(self, rows: Mask) -> "PatientTallies":
        if rows.all():
            return self
        return replace(
            self,
            positions=self.positions[rows],
            risk=self.risk[rows],
            side=self.side[rows],
            results={
                key: {name: column[rows] for name, column in own.items()}
                for key, own in self.results.items()
            },
            calls=None if self.calls is None else self.calls[rows],
        )

    @property
    def own(self) -> dict[str, Array]:
        return next(iter(self.results.values()))

    @property
    def selected(self) -> Mask:
        return np.asarray(self.side == len(self.side_names) - 1)

    @cached_property
    def values(self) -> dict[str, Array]:
        """What is added up. Each runs over the patients once for each method and score."""
        every = self.results.values()
        stacked = {name: np.concatenate([one[name] for one in every]) for name in self.own}
        outcomes = np.tile(self.cohort.outcomes[self.positions], len(every))
        return self.cohort.outcome.answers.tallies(stacked, outcomes, self.needed)

    @cached_property
    def sites(self) -> Ints | None:
        """If coverage is a mean over sites, a tally also has the sums over them."""
        sites = self.cohort.whole_sites
        return None if sites is None else sites[self.positions]

    def counts(self, ways: list[Breakdown], tallies: list[Floats] | None = None) -> pd.DataFrame:
        """This split's tally beside the names of its groups, or several splits' in a row."""
        groups = []
        for way, _, sides in self._groupings(ways):
            for side, level in product(sides, way.levels):
                groups.append((way.name_of(side, level), side, way.by, level))
        rows = [(*key, *group) for key in self.results for group in groups]
        rows += [(*CALLS, kind, kind, "", "") for kind in _MADE if self.calls is not None]
        tallies, values = tallies or [self.tally(ways)], self.values
        guaranteed = self.cohort.outcome.answers.guaranteed
        whole = {name: np.int64 for name, value in values.items() if value.dtype == bool}
        columns = [*values, *([] if self.sites is None else sum_names(guaranteed))]
        sums = pd.DataFrame(np.concatenate(tallies), columns=columns).astype(whole)
        names = pd.concat([pd.DataFrame(rows, columns=KEYS)] * len(tallies), ignore_index=True)
        return names.join(sums)

    def tally(self, ways: list[Breakdown]) -> Floats:
        """The sum of each value, for each method, score and group."""
        width, sums = len(self.values), []
        stacked = np.array(list(self.values.values()), float).ravel()
        for way, codes, sides in self._groupings(ways):
            shape = (width * len(self.results), len(self.side_names), len(way.levels) + 1)
            slots = np.arange(shape[0])[:, None] * (shape[1] * shape[2]) + (
                self.side * shape[2] + codes
            )
            totals = np.bincount(slots.ravel(), stacked, prod(shape)).reshape(shape)
            sums += [totals[:, chosen, :-1].sum(axis=1) for chosen in sides.values()]
        counts = np.concatenate(sums, axis=1).reshape(width, -1).T
        if self.sites is not None:
            counts = np.hstack([counts, self._site_sums(ways, self.sites)])
        return np.vstack([counts, *self._call_tallies()])

    def _site_sums(self, ways: list[Breakdown], sites: Ints) -> Floats:
        """In the rows of a tally."""
        guaranteed = self.cohort.outcome.answers.guaranteed
        hits = np.array([self.values[name] for name, _ in guaranteed.values()], float)
        weights = self.values[guaranteed["coverage"][1]].astype(float)
        sums, count, numbers = [], len(sites), np.arange(len(self.side_names))
        for key in range(len(self.results)):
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
            codes = way.codes[self.positions]
            if way.by not in ("", "label"):
                codes = padded(codes, len(way.levels), self.cohort.keys[self.positions])
            yield way, codes, sides
        bands = (
            np.searchsorted(np.sort(self.risk), self.risk) * RISK_BANDS // max(len(self.risk), 1)
        )
        levels = [str(band + 1) for band in range(RISK_BANDS)]
        yield Breakdown("risk fifth", levels, bands), bands, {"all": slice(None)}

    def _call_tallies(self) -> Iterator[list[float]]:
        """A call is tallied as an answer of one label."""
        cohort, positions = self.cohort, self.positions
        for kind in _MADE if self.calls is not None else ():
            made, is_event = np.asarray(self.calls == KINDS.index(kind)), cohort.is_event[positions]
            is_right = (
                is_event if kind == "rule_in" else ~is_event & (cohort.labels[positions] >= 0)
            )
            as_answers = {name: column[made] for name, column in self.own.items()} | {
                "size": np.ones(made.sum()),
                "covered": is_right[made],
                "cleared": np.full(made.sum(), kind == "rule_out"),
            }
            tallies = cohort.outcome.answers.tallies(
                as_answers, cohort.outcomes[positions[made]], 0
            )
            yield [float(values.sum()) for values in tallies.values()]

"""What the tables of several sites say, for a study's report and for pooled checks."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from selcp.cohort.sites import site_shortage
from selcp.evaluation.pooling import BOUND, COVERAGE, OF_PROBABILITY, SINGLE, WIDTH, kind_and_group
from selcp.outcomes.words import Words
from selcp.report.formats import decimals, percent, series
from selcp.report.naming import name_of_key
from selcp.study.new_site import without_form_at_new_site

if TYPE_CHECKING:
    from selcp.study.schema import Study

Row = dict[str, Any]
MOST_LISTED = 500
ROUGH_UNDER = 10
_UNPLOTTED = ("root mean squared error", "R²")


@dataclass(frozen=True)
class SiteFindings:
    """`each` is `tables/sites`, and `sides` are the rule's `side_names`.

    A study holds its sites out. Those of pooled checks are what the verdict is already about.
    """

    each: pd.DataFrame
    pooled: pd.DataFrame
    words: Words
    sides: list[str]
    target: float
    are_held_out: bool = True

    @cached_property
    def rows(self) -> dict[str, Row]:
        """The pooled rows by measure, each with its `kind`, and the `title` that a reader sees."""
        return {
            row["measure"]: row
            | {"kind": kind_and_group(row["measure"])[0], "title": self.title(row["measure"])}
            for row in self.pooled.to_dict("records")
        }

    @property
    def count(self) -> int:
        return int((self.pooled["sites"] + self.pooled["sites_left_out"]).max())

    @property
    def unnamed(self) -> int:
        return int(self.count - self.each["site"].nunique())

    @property
    def performance(self) -> list[Row]:
        return [row for name, row in self.rows.items() if not kind_and_group(name)[1]]

    @property
    def coverage(self) -> list[Row]:
        rows = [row for row in self.rows.values() if row["kind"] in (COVERAGE, BOUND)]
        return sorted(
            rows, key=lambda row: (row["kind"], kind_and_group(row["measure"])[1] != "selected")
        )

    @property
    def least_covered(self) -> Row | None:
        measured = [row for row in self.coverage if pd.notna(row["value"])]
        return min(measured, key=lambda row: row["value"], default=None)

    @property
    def plotted(self) -> list[Row]:
        """Coverage of the selected and of the worst group, and what the verdict quotes."""
        worst = self.least_covered
        names = [f"{COVERAGE}: selected", *([worst["measure"]] if worst else [])]
        for name in (row["measure"] for row in self.performance):
            if name + OF_PROBABILITY not in self.rows and name not in _UNPLOTTED:
                names.append(name)
        return [self.rows[name] for name in dict.fromkeys(names) if name in self.rows]

    @property
    def listed(self) -> list[tuple[str, int, dict[str, Row]]]:
        """The largest sites, each with its patients and its rows by measure."""
        sites: dict[str, dict[str, Row]] = {}
        for row in self.each.to_dict("records"):
            sites.setdefault(row["site"], {})[row["measure"]] = row
        return [
            (site, max(row["n"] for row in rows.values()), rows)
            for site, rows in list(sites.items())[:MOST_LISTED]
        ]

    def title(self, measure: str) -> str:
        kind, group = kind_and_group(measure)
        if kind in (COVERAGE, BOUND):
            who = name_of_key(self.words, self.sides, group)
            return f"coverage of {who}" if kind == COVERAGE else f"bound’s coverage of {who}"
        return kind

    @property
    def ranges(self) -> dict[str, str]:
        """By question of the verdict, what to expect at a new site. It changes no answer."""
        of_chance = [f"{name}{OF_PROBABILITY}" for name in ("O:E", "calibration slope")]
        if not set(of_chance) & set(self.rows):
            of_chance = ["O:E", "mean error", "calibration slope"]
        return {
            "sites": self._coverage_range,
            "discrimination": self._range_of(["AUROC", "signed r²"]),
            "calibration": self._range_of(of_chance),
        }

    @property
    def _coverage_range(self) -> str:
        if not (worst := self.least_covered) or pd.isna(worst["new_site_low"]):
            return ""
        low, high = (percent(worst[end], 0) for end in ("new_site_low", "new_site_high"))
        return (
            f"At a new site, expect the {worst['title']} to be {low} to {high}{_roughness(worst)}."
        )

    def _range_of(self, measures: list[str]) -> str:
        rows = [self.rows[name] for name in measures if name in self.rows]
        spans = [
            f"{row['measure'].removesuffix(OF_PROBABILITY)} from {decimals(row['new_site_low'])} "
            f"to {decimals(row['new_site_high'])}"
            for row in rows
            if pd.notna(row["new_site_low"])
        ]
        if spans:
            return f"At a new site, expect {', and '.join(spans)}{_roughness(rows[0])}."
        return "A range for a new site takes three sites that are large enough." if rows else ""


def _roughness(row: Row) -> str:
    return f" (a rough range, from {row['sites']} sites)" if row["sites"] < ROUGH_UNDER else ""


def gain_and_cost(table: pd.DataFrame) -> list[tuple[str, Row, Row]]:
    """From `tables/holds_at`: each measure without and with the guarantee for a new site."""
    plain, weighed = (
        {row["measure"]: row for row in table[table["holds_at"] == setting].to_dict("records")}
        for setting in ("same_sites", "new_site")
    )
    both = [(name, row, weighed[name]) for name, row in plain.items() if name in weighed]
    return sorted(both, key=lambda item: kind_and_group(item[0])[0] in (SINGLE, WIDTH))


def new_site_obstacle(study: "Study", sites: int) -> str:
    """Why `holds_at: new_site` can't be had. It follows "It"."""
    if settings := without_form_at_new_site(study.conformal, study.selection, None):
        return f"has no form with {series(settings).removesuffix(',')}"
    return site_shortage(study.site_studies["new_site"], sites, study.conformal.needed) or ""

"""The measures, and the medians of the columns, from one period to the next."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from selcp.answers.sentences import opening
from selcp.evaluation.performance import IDEAL, OFFSET, RATIO
from selcp.evaluation.pooling import COVERAGE, OF_PROBABILITY, kind_and_group, measure_name
from selcp.monitoring.check import CheckResults
from selcp.monitoring.periods import MEDIAN
from selcp.report.figures import style
from selcp.report.formats import series
from selcp.report.site_findings import SiteFindings

MOST_MEDIANS = 3


@dataclass(frozen=True)
class ByPeriod:
    """`rows` are `tables/periods`. A period's measures are named as those of the `sites` are."""

    rows: pd.DataFrame
    sites: SiteFindings
    check: CheckResults

    @cached_property
    def names(self) -> list[str]:
        return list(self.rows["period"].unique())

    @cached_property
    def titles(self) -> dict[str, str]:
        """By measure: the lowest coverage, the ranking, the calibration, and what moved most."""
        verdict, present = self.check.judgement, set(self.rows["measure"])
        lowest = verdict.guarantees.sort_values("coverage")["group"][:1]
        levels = [name for name in (RATIO + OF_PROBABILITY, RATIO, OFFSET) if name in present]
        measures = [
            *(measure_name(COVERAGE, group) for group in lowest),
            verdict.risk.skill,
            *levels[:1],
        ]
        titles = {name: self.sites.title(name) for name in measures if name in present}
        medians = self.rows[self.rows["measure"].str.startswith(f"{MEDIAN}: ")].groupby("measure")[
            "value"
        ]
        moved = (medians.std() / medians.mean().abs()).nlargest(MOST_MEDIANS)
        heading = self.sites.words.variables.heading
        return titles | {
            name: f"{MEDIAN} {heading(kind_and_group(name)[1])}" for name in moved.index
        }

    def draw(self) -> style.Drawings:
        if len(self.names) < 2 or not self.titles:
            return
        count, places = len(self.titles), np.arange(len(self.names))
        figure, panels = style.canvas(
            "From period to period", 1.4 + 1.15 * count, count, True, sharex=True
        )
        ideals = IDEAL | {COVERAGE: self.sites.target}
        for axes, (measure, title) in zip(panels, self.titles.items(), strict=True):
            rows = (
                self.rows[self.rows["measure"] == measure].set_index("period").reindex(self.names)
            )
            axes.plot(places, rows["value"], "o-", color=style.BLUE, lw=1.2)
            axes.vlines(places, rows["ci_low"], rows["ci_high"], style.BLUE, lw=0.8)
            kind = kind_and_group(measure)[0].removesuffix(OF_PROBABILITY)
            if kind in ideals:
                axes.axhline(ideals[kind], **style.REFERENCE)
            if kind == COVERAGE:
                style.as_percent(axes.yaxis)
            if self.check.began:
                start = self.names.index(self.check.began) - 0.5
                axes.axvspan(start, len(places) - 0.5, color=style.VERMILION, alpha=0.1, lw=0)
            axes.set_title(style.short(opening(title), 60))
        axes.set_xticks(
            places, [name.split(" to ")[0] for name in self.names], rotation=40, ha="right"
        )
        figure.subplots_adjust(bottom=0.65 / figure.get_figheight())
        shows = f"Lines over {len(places)} periods, of {series(self.titles.values())}."
        yield style.Drawing("periods", figure, shows)

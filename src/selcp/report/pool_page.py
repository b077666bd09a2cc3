"""The page of `selcp pool`, and the lines that it prints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from selcp.monitoring.pool import COLLECT, CORRECT, RECALIBRATE, USE, Pool
from selcp.outcomes.base import Outcome, outcome_from
from selcp.report.figures import forest_plots, style
from selcp.report.formats import count, level, model_title, series
from selcp.report.kinds import wording_of
from selcp.report.reasons import TITLES, Reasons
from selcp.report.site_findings import SiteFindings
from selcp.report.templating import fill, image
from selcp.report.verdict import VerdictWords

_ACTIONS = {
    CORRECT: "Correct the data, and check again",
    RECALIBRATE: "Recalibrate on its own patients, if the data are right",
    COLLECT: "Collect about {} more patients",
    USE: "Use it",
}


@dataclass(frozen=True)
class PoolWords:
    pool: Pool

    @cached_property
    def _outcome(self) -> Outcome:
        return outcome_from(self.pool.about["outcome"])

    @cached_property
    def sites(self) -> SiteFindings:
        frames, about, words = self.pool.frames, self.pool.about, self._outcome.own_words
        target = 1 - about["alpha"]
        return SiteFindings(frames["sites"], frames["pooled"], words, about["sides"], target, False)

    @cached_property
    def verdict(self) -> VerdictWords:
        """An interval across sites is narrowed by more sites, and little by more patients."""
        sites = self.sites
        reasons = Reasons(self.pool.judgement, sites.words, sites.sides, "sites")
        return VerdictWords(reasons, wording_of(self._outcome, sites.words), ranges=sites.ranges)

    @property
    def actions(self) -> list[dict[str, Any]]:
        """The most urgent first."""
        rows = sorted(
            self.pool.frames["actions"].to_dict("records"),
            key=lambda row: list(_ACTIONS).index(row["action"]),
        )
        return [
            row | {"text": _ACTIONS[row["action"]].format(count(row["more_patients"]))}
            for row in rows
        ]

    def page(self) -> str:
        with style.styled():
            drawings = forest_plots.draw_all(self.sites)
            images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
        return fill("pool.html", **self._shared(), images=images, titles=TITLES)

    def summary(self) -> str:
        return fill("pool.txt", **self._shared())

    def _shared(self) -> dict[str, Any]:
        pool, verdict = self.pool, self.verdict
        headlines = verdict.headlines
        if pool.failed_checks and not verdict.faults:
            headlines = ["The mean over sites shows no clear fault, but not every site is sound."]
        lacking = f"To pool the calls of {series(pool.without_calls, 5)}, ask for tables/calls."
        return {
            "pool": pool,
            "sites": self.sites,
            "verdict": verdict,
            "headlines": headlines,
            "actions": self.actions,
            "lacking": lacking if pool.without_calls else "",
            "model_name": model_title(pool.about["name"], pool.about["checked_model"]),
            "target": level(self.sites.target),
        }

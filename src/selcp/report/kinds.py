"""What a page says that depends on the kind of answer. An outcome has its own `Words`."""

from typing import Any, ClassVar

import pandas as pd

from selcp.answers.base import AnswerKind
from selcp.answers.censored_sets import CensoredSets
from selcp.answers.sets import SetAnswers
from selcp.evaluation.tables import usefulness
from selcp.limits import FEWEST_JUDGED
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.formats import count, number, percent, share

Row = dict[str, Any]
Rows = dict[str, Row]
"""`tables/usefulness`, by measure."""
FEW_SINGLE_ANSWERS = 0.25


class IntervalWording:
    weighted: ClassVar[str] = ""  # follows the heading of a share that rests on the outcomes
    references: ClassVar[str] = "References"
    coverage_intervals: ClassVar[str] = "exact (Clopper–Pearson)"
    disagreement: ClassVar[str] = "whom only one of two methods covers"
    sections: ClassVar[dict[str, str]] = {}

    def __init__(self, words: Words) -> None:
        self.words = words

    @property
    def answer_columns(self) -> dict[str, str]:
        """The columns that say what a group was told, where `Words.sizes` are not enough."""
        return {}

    def judged(self, score: str) -> str:
        """What the performance tables are of, when the rule reads that score."""
        return self.words.risk

    def covered(self, row: Row) -> str:
        """Of one split's group."""
        if "sites" in row:
            return f"{percent(row['coverage'])} over {count(row['sites'])} sites"
        return f"{count(row['covered'])} of {count(row['n'])}"

    def worst_case(self, row: Row) -> str:
        return ""

    def key_figures(self, rows: Rows) -> dict[str, str]:
        return {"Mean width": number(rows[usefulness.WIDTH]["value"])}

    def is_vague(self, rows: Rows) -> bool:
        return bool(rows[usefulness.UNBOUNDED]["value"] > 0)

    def usable(self, rows: Rows) -> str:
        unbounded = rows[usefulness.UNBOUNDED]["value"]
        if unbounded == 1:
            return "Every answer was unbounded, and so says nothing."
        width = f"Answers were {number(rows[usefulness.WIDTH]['value'])} wide on average"
        if unbounded:
            return f"{width}, apart from {percent(unbounded)} that were unbounded."
        return f"{width}."

    def ruled_out(self, rows: Rows) -> str:
        """The harm of an answer that reassures."""
        return ""

    def not_selected(self, rows: Rows, selects_high_risk: bool) -> str:
        """The harm of the rule."""
        return ""


class SetWording(IntervalWording):
    disagreement = "on whom two methods differ"

    @property
    def answer_columns(self) -> dict[str, str]:
        sizes = {"right": "One, right", "wrong": "One, wrong", "several": "Several"}
        return sizes | {"empty": "Empty", "cleared": f"Without {self.words.event}"}

    def judged(self, score: str) -> str:
        return score

    def key_figures(self, rows: Rows) -> dict[str, str]:
        """They stand without an interval, so none rests on a handful."""
        named = {
            "Single answers": rows[usefulness.SINGLE],
            f"Wrong of those{self.weighted}": rows[usefulness.WRONG],
        }
        return {
            name: percent(row["value"], 0)
            for name, row in named.items()
            if _is_shown(row, FEWEST_JUDGED)
        }

    def is_vague(self, rows: Rows) -> bool:
        return bool(rows[usefulness.SINGLE]["value"] < FEW_SINGLE_ANSWERS)

    def usable(self, rows: Rows) -> str:
        single, wrong = rows[usefulness.SINGLE], rows[usefulness.WRONG]
        if not single["value"]:
            return "Nobody got a single answer."
        start = f"{percent(single['value'])} of patients got a single answer"
        if not _is_shown(wrong):
            return f"{start}."
        return f"{start}, and {share(wrong['value'], wrong, self.weighted)} of those were wrong."

    def ruled_out(self, rows: Rows) -> str:
        if not _is_shown(row := rows[usefulness.RULED_OUT]):
            return ""
        whom, cleared = f"patients {self.words.with_event}", share(row["value"], row, self.weighted)
        if pd.isna(row["count"]):
            return f"Of {whom}, {cleared} {self.words.cleared}."
        return f"{count(row['count'])} of {count(row['n'])} {whom} {self.words.cleared}: {cleared}."

    def not_selected(self, rows: Rows, selects_high_risk: bool) -> str:
        if not _is_shown(row := rows[usefulness.EVENTS_SELECTED]):
            return ""
        if not selects_high_risk:
            return f"The rule selected {share(row['value'], row)} of them as of low risk."
        rest = {"ci_low": 1 - row["ci_high"], "ci_high": 1 - row["ci_low"]}
        return f"The rule left {share(1 - row['value'], rest)} of them unselected."


class CensoredSetWording(SetWording):
    weighted = ", weighted"
    references = "References, effective"
    coverage_intervals = "Wilson’s, on the effective number of weighted patients"
    sections: ClassVar[dict[str, str]] = {"follow-up": "Follow-up and censoring"}

    def covered(self, row: Row) -> str:
        if "sites" in row:
            return super().covered(row)
        return f"{percent(row['coverage'])} of {count(row['n'])}"

    def worst_case(self, row: Row) -> str:
        if not row["n"]:
            return ""
        worst, best = percent(row["coverage_worst"]), percent(row["coverage_best"])
        return (
            "Coverage is weighted for patients lost before the horizon. Whatever their outcomes "
            f"were, it is between {worst} and {best} of all patients."
        )


_WORDINGS: dict[type[AnswerKind], type[IntervalWording]] = {
    CensoredSets: CensoredSetWording,
    SetAnswers: SetWording,
    AnswerKind: IntervalWording,
}


def wording_of(outcome: Outcome, words: Words) -> IntervalWording:
    return next(_WORDINGS[kind] for kind in outcome.Answers.__mro__ if kind in _WORDINGS)(words)


def _is_shown(row: Row, fewest: int = 1) -> bool:
    return bool(pd.notna(row["value"]) and row["n"] >= fewest)

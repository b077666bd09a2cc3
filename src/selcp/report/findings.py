"""What a study found, gathered for the report and the closing summary."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from selcp.cohort.cohort import PARTS, REST, Layout
from selcp.conformal.methods import METHODS
from selcp.conformal.ranks import references_needed
from selcp.evaluation.tallying import CALLS
from selcp.report.coverage import Coverage, Key

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class Findings:
    study: "Study"
    settings: dict[str, Any]
    versions: dict[str, str]
    input_sha256: str
    layout: Layout
    learnt_rule: dict[str, Any]
    coverage: Coverage
    reference_counts: pd.DataFrame
    excluded: pd.DataFrame
    split: pd.DataFrame
    table1: pd.DataFrame
    table2: pd.DataFrame
    risk_model: pd.DataFrame
    coefficients: pd.DataFrame

    @property
    def numeric(self) -> bool:
        return not self.layout.outcome.classes

    @property
    def noun(self) -> str:
        return self.layout.outcome.noun

    def key(self, method: str) -> Key | None:
        """That method with the answer's score, if it ran and is not the answer itself."""
        key = (method, self.coverage.answer[1])
        return key if key in self.coverage.keys[1:] else None

    @property
    def rival(self) -> Key | None:
        """What the answer is compared with in the first sentences."""
        return self.key("split") or self.key("selective")

    @property
    def who(self) -> str:
        rule = self.study.rule
        learnt = (
            f" (here, a cut at {self.learnt_rule['value']:.4g})"
            if "value" in self.learnt_rule and rule.basis == "train"
            else ""
        )
        return rule.describe() + learnt

    @property
    def score_name(self) -> str:
        if column := getattr(self.study.risk, "column", None):
            return f"the column “{column}”"
        if self.numeric:
            return f"the predicted {self.study.data.outcome}"
        if self.study.model.kind == "sklearn" and hasattr(self.study.risk, "source"):
            return f"the model’s score for “{self.layout.outcome.event_name}”"
        return f"the predicted probability of “{self.layout.outcome.event_name}”"

    @property
    def tested(self) -> int:
        return int(self.coverage.overall(self.coverage.answer, "all", single=True)["n"])

    @property
    def selected(self) -> int:
        return int(self.coverage.overall(self.coverage.answer, single=True)["n"])

    @cached_property
    def missed_events(self) -> float:
        """The share of patients with the event whom the rule does not select."""
        events = [self.layout.outcome.classes[event] for event in self.layout.outcome.events]
        left, everyone = (
            self.coverage.rows(self.coverage.answer, side, "label")
            .set_index("level")
            .loc[events, "n"]
            .sum()
            for side in ("unselected", "all")
        )
        return float(left / everyone) if everyone else float("nan")

    @property
    def worst_class(self) -> pd.Series | None:
        rows = self.coverage.rows(self.coverage.answer, "selected", "label").dropna(
            subset="coverage"
        )
        return rows.loc[rows["coverage"].idxmin()] if len(rows) else None

    @property
    def worst_class_overall(self) -> pd.Series:
        rows = self.coverage.rows(self.coverage.answer, "all", "label")
        return rows.loc[rows["coverage"].idxmin()]

    @property
    def events_cleared(self) -> float:
        """The share of patients with the event who are told "no event" alone."""
        rows = self.coverage.rows(self.coverage.answer, "all", "label").iloc[
            self.layout.outcome.events
        ]
        return (
            float((rows["cleared"] * rows["n"]).sum() / rows["n"].sum())
            if rows["n"].any()
            else float("nan")
        )

    @property
    def short_of_references(self) -> list[str]:
        name = METHODS[self.coverage.answer[0]].title
        return [
            f"{group} ({count})" for method, group, count in self.short_groups if method == name
        ]

    def class_coverage(self, key: Key) -> dict[str, float]:
        rows = self.coverage.rows(key, "selected", "label")
        return dict(zip(rows["level"], rows["coverage"], strict=True))

    @property
    def needed(self) -> int:
        return references_needed(self.study.conformal.alpha, self.study.conformal.delta)

    @cached_property
    def short_groups(self) -> list[tuple[str, str, int]]:
        """Method, group and reference count, wherever this run had too few references."""
        short = self.reference_counts[self.reference_counts["references"] < self.needed]
        return [
            (METHODS[method].title, ", ".join(filter(None, group)) or "everyone", count)
            for method, *group, count in short.itertuples(index=False)
        ]

    @property
    def flow(self) -> list[tuple[str, int, int]]:
        """Rows and patients in each part."""
        counted = self.split.groupby("part")["counted"].agg(["size", "sum"])
        return list(counted.reindex(PARTS[:REST]).dropna().astype(int).itertuples(name=None))

    @property
    def calls(self) -> list[tuple[str, float, pd.Series, pd.Series]]:
        """Each kind of call, its allowed rate, and its counts in this split and at best."""
        return [
            (
                kind,
                rate,
                self.coverage.overall(CALLS, kind, single=True),
                self.coverage.overall(CALLS, kind),
            )
            for kind, rate in self.study.calls or ()
            if rate
        ]

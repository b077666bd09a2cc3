"""What a study found, gathered for the report and the closing summary."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from selcp.cohort.cohort import PARTS, Layout
from selcp.conformal.methods import METHODS
from selcp.conformal.ranks import references_needed
from selcp.evaluation.tables.flow import PART_NAMES
from selcp.evaluation.verdict import Verdict
from selcp.limits import is_few
from selcp.numerics.arrays import Mask
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.formats import MOST_NAMED, count, counted, series
from selcp.report.groups import Groups
from selcp.report.kinds import wording_of
from selcp.report.naming import certain_of, cut_text, group_name, score_name, selection_text
from selcp.report.patients import PatientTable
from selcp.report.plain import PlainTable
from selcp.report.reasons import Reasons
from selcp.report.site_findings import SiteFindings
from selcp.report.verdict import VerdictWords
from selcp.study import blocks

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class Findings:
    """`tables` are by the names of their files, and `answered` is the predictions' metadata.

    `endings` marks the rows of the table `split` that the flow counts, by what happened to them.
    """

    study: "Study"
    settings: dict[str, Any]
    versions: dict[str, str]
    input_sha256: str
    layout: Layout
    words: Words
    answered: dict[str, Any]
    coverage: Coverage
    tables: dict[str, pd.DataFrame]
    patient_tables: dict[str, PatientTable]
    plain_tables: list[PlainTable]
    endings: dict[str, Mask]

    @cached_property
    def groups(self) -> Groups:
        sides, outcome = self.answered["sides"], self.layout.outcome
        return Groups(self.coverage, outcome, self.words, sides, self.study.subgroups)

    @cached_property
    def verdict(self) -> VerdictWords:
        verdict = Verdict.of_study(self.study.conformal.alpha, self.tables)
        return VerdictWords(
            Reasons(verdict, self.words, self.answered["sides"]),
            wording_of(self.layout.outcome, self.words),
            self.tables["usefulness"],
            self.study.selection.end == "high",
            self.sites.ranges if self.sites else {},
        )

    @cached_property
    def sites(self) -> SiteFindings | None:
        if "sites" not in self.tables:
            return None
        each, pooled = self.tables["sites"], self.tables["pooled"]
        return SiteFindings(each, pooled, self.words, self.answered["sides"], self.coverage.target)

    @property
    def lacks_guarantee(self) -> bool:
        """Cross-fitting alone leaves coverage measured and not proved, which is much less."""
        return len(self.study.caveats) > bool(self.study.drawn_parts.folds)

    @property
    def headlines(self) -> list[str]:
        """A fault leads. With none, the study's own limits come before the good news."""
        verdict, limits = self.verdict, self.limits
        return verdict.faults + limits if verdict.faults else limits + verdict.headlines

    @property
    def limits(self) -> list[str]:
        found, calls = [], self.verdict.verdict.findings.get("calls")
        if extreme := self.extreme():
            found.append(f"The rule selected {extreme}.")
        if calls and calls.reason == "never_called":
            found.append(self.verdict.reasons.headline(calls))
        return found + ["This study has no guarantee."] * self.lacks_guarantee

    @property
    def replays_paper(self) -> bool:
        """Its quantile serves nothing else, and its point is the comparison of methods."""
        return self.study.conformal.quantile == "interpolated"

    @property
    def about(self) -> str:
        """What is predicted, in whom, and from what."""
        outcome, label = self.layout.outcome, self.words.variables.label
        what, whom = outcome.naming.target, counted(self.patients, "patient")
        if len(outcome.classes) > 2:
            what = (
                f"which of {len(outcome.classes)} classes of {label(outcome.column)} a patient has"
            )
        if self.endings and len(outcome.classes) == 2:
            whom += f", of whom {count(self.flow.iloc[:, 2].sum())} had it"
        inputs = series(map(label, self.layout.features or self.layout.inputs), MOST_NAMED)
        return f"Predicts {what} from {inputs}, in {whom}."

    # Who is selected

    @property
    def who(self) -> str:
        rule, learnt = self.study.rule, self.answered["rule"]
        is_learnt = "value" in learnt and rule.basis == "train"
        certain = certain_of(self.layout.outcome, self.study.certain_risk)
        who = selection_text(rule, self.score_name, certain, variables=self.words.variables)
        corrections = self.tables.get("corrections", pd.DataFrame()).to_dict("records")
        for own in corrections if len(corrections) == 1 else ():
            if own["correction"] != "none" and pd.notna(own["flag_at"]):
                return f"{who} (a chance of {cut_text(own['flag_at'], 1.0)}, once corrected)"
        if is_learnt:
            return f"{who} (for the saved model, a cut at {cut_text(learnt['value'], certain)})"
        return who

    @property
    def score_name(self) -> str:
        column = getattr(self.study.risk, "column", None)
        return score_name(self.words, column, bool(self.study.certain_risk))

    def extreme(self, single: bool = False) -> str:
        """Says "nobody" or "everybody", if that is whom the rule selected."""
        chosen, everyone = (
            self.coverage.overall(self.coverage.answer, side, single=single)["n"]
            for side in ("selected", "all")
        )
        return {0: "nobody", everyone: "everybody"}.get(chosen, "") if everyone else ""

    # Whom the figures are of

    @cached_property
    def tested(self) -> int:
        return int(self.coverage.overall(self.coverage.answer, "all", single=True)["n"])

    @cached_property
    def patients(self) -> int:
        return int(self.tables["split"]["counted"].sum())

    @property
    def redraws_test(self) -> bool:
        return isinstance(self.study.split, blocks.RandomSplit)

    @property
    def of_split(self) -> str:
        if self.study.keeps_nobody_back:
            return f"all {self.tested:,} patients, each held out in turn"
        return f"this split’s {counted(self.tested, 'test patient')}"

    @property
    def in_split(self) -> str:
        return (
            "with each patient held out in turn"
            if self.study.keeps_nobody_back
            else "in this split"
        )

    @property
    def of_coverage(self) -> str:
        if not self.coverage.is_pooled:
            return self.of_split
        if self.redraws_test:
            splits = counted(self.coverage.replicates, "random split")
            return f"the test patients of {splits} of all {self.patients:,} patients, pooled"
        draws = counted(self.coverage.replicates, "draw")
        return f"the same {self.tested:,} test patients, pooled over {draws} of the other parts"

    @property
    def of_performance(self) -> str:
        everyone = f"all {self.patients:,} patients"
        tested = self.flow["patients"].get("testing", 0)
        return {
            "test": f"this split’s {counted(tested, 'test patient')}",
            "everyone": f"{everyone}, since the risk was fitted to none of them",
            "held_out": f"{everyone}, each held out in turn",
        }[self.study.validated_on]

    @property
    def of_verdict(self) -> str:
        if self.redraws_test:
            return f"all {self.patients:,} patients, each held out in turn"
        return self.of_performance

    # Tables

    @cached_property
    def flow(self) -> pd.DataFrame:
        """The rows and patients of each part, and the patients with each of the `endings`."""
        split = self.tables["split"]
        counts = {"rows": True, "patients": split["counted"]}
        counts |= {name: rows & split["counted"] for name, rows in self.endings.items()}
        flow = pd.DataFrame(counts).groupby(split["part"]).sum()
        return flow.loc[[part for part in PARTS if part in flow.index]].rename(index=PART_NAMES)

    @property
    def rows_read(self) -> int:
        return len(self.tables["split"]) + len(self.tables["excluded"])

    @property
    def repeats(self) -> int:
        return len(self.tables["split"]) - self.patients

    @cached_property
    def exclusions(self) -> dict[str, int]:
        counts = self.tables["excluded"]["reason"].value_counts()
        return {self.words.variables.phrase(reason): count for reason, count in counts.items()}

    @property
    def bounds(self) -> str:
        """Empty if the table had none."""
        label = self.words.variables.label
        counts = [
            f"{'a few' if is_few(rows) else f'{rows:,}'} of {label(name)}"
            for name, rows in self.layout.bounded.items()
        ]
        said = "Values that were given as a bound, such as “> 89”, were read as its limit"
        return f"{said}: {series(counts)}." if counts else ""

    @property
    def needed(self) -> int:
        return references_needed(self.study.conformal.alpha, self.study.conformal.delta)

    @cached_property
    def references(self) -> pd.DataFrame:
        """Those of the saved model's split, for each method and group."""
        table = self.tables["references"]
        names = [
            group_name(self.words, row.side or "all", "label" if row.label else "", row.label)
            + (f" ({self.words.variables.term(row.subgroup)})" if row.subgroup else "")
            for row in table.itertuples()
        ]
        return table.assign(
            who=names,
            title=[METHODS[method].title for method in table["method"]],
            is_own=table["method"] == self.coverage.answer[0],
            is_short=table["references"] < self.needed,
        )

    @property
    def short_of_references(self) -> list[str]:
        short = self.references.query("is_own and is_short")
        return [f"{row.who} ({row.references})" for row in short.itertuples()]

    @property
    def baseline(self) -> pd.DataFrame:
        """Without an outcome so rare that its column would describe single patients."""
        table = self.tables["baseline"]
        return table.groupby("group").filter(lambda rows: rows[["mean", "share"]].count().any())

    @property
    def subgroups(self) -> pd.DataFrame:
        """Performance only."""
        table = self.tables["subgroups"]
        return table[~table["measure"].str.startswith("coverage")]

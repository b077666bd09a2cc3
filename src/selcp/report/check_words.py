"""What a check found and what to do about it, for its page and for the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selcp.evaluation.verdict import NO, SLOPE, YES
from selcp.limits import FEWEST_JUDGED, FEWEST_SHOWN
from selcp.monitoring.check import Check
from selcp.monitoring.shift import LEAST_EFFECT, NOTABLY_MISSING
from selcp.report.formats import MISSING, number, percent, quoted
from selcp.report.judgement import Judgement
from selcp.report.kinds import wording_of
from selcp.report.naming import certain_of, name_of_key, score_name, selection_text
from selcp.report.verdict_table import guarantee_name

Row = dict[str, Any]


@dataclass(frozen=True)
class CheckWords:
    check: Check

    @cached_property
    def judgement(self) -> Judgement:
        check = self.check
        wording, selects_high_risk = (
            wording_of(check.outcome, check.words),
            check.policy.selects_high_risk,
        )
        return Judgement(
            check.evidence, check.verdicts, check.usefulness, wording, selects_high_risk
        )

    @property
    def title(self) -> str:
        model = f"model {self.check.model_id}"
        return f"{self.check.name} ({model})" if self.check.name else model

    @property
    def is_under_target(self) -> bool:
        """A sound method with few calibration patients can leave one model clearly under it."""
        groups, target = self.check.coverage, 1 - self.check.policy.conformal.alpha
        return bool(((groups["ci_high"] < target) & (groups["n"] >= FEWEST_JUDGED)).any())

    @property
    def tone(self) -> str:
        if self.check.needs_attention:
            return "bad"
        return "wary" if self.is_under_target or any(self.alarms) else self.judgement.tone

    @property
    def headlines(self) -> list[str]:
        """A fault in the file comes first, since it may cause the others."""
        found = []
        if self.check.is_mostly_unread:
            found.append("Most rows could not be scored, so this verdict is of the rest alone.")
        if self.check.drift["out_of_range"].any():
            found.append("A unit seems to have changed.")
        if self.is_under_target and not self.judgement.faults:
            found.append("Coverage is under the target in a group, though chance could explain it.")
        return found + self.judgement.faults if found else self.judgement.headlines

    @property
    def advice(self) -> str:
        """It follows the cause: new references can't mend a ranking that is lost."""
        check, evidence = self.check, self.judgement.evidence
        ranking = evidence.answers["discrimination"]
        if len(moved := check.drift.query("out_of_range")["name"]):
            return f"Mend the unit of {quoted(moved)} in the file, and check again."
        if check.is_mostly_unread:
            return "Mend the file, and check again."
        if ranking == NO:
            return (
                "Recalibrating can’t mend a lost ranking. Look for a fault in the data, such as "
                "swapped columns or outcome codes. If there is none, fit a new model."
            )
        if not (self.judgement.faults or evidence.only_risk_is_off or self.is_under_target):
            return ""
        if ranking != YES or evidence.risk.is_weak:
            return "The ranking is in doubt, so look for a fault in the data before all else."
        command = "selcp recalibrate"
        if evidence.risk.calibration == NO and len(check.outcome.classes) == 2:
            command += " --update " + (
                "slope" if SLOPE in evidence.risk.miscalibrated else "intercept"
            )
        return f"The model still ranks patients, so if the data are right, run “{command}”."

    @property
    def certain(self) -> float | None:
        return certain_of(self.check.outcome, self.check.certain_risk)

    @property
    def score(self) -> str:
        return score_name(self.check.words, self.check.risk_column, bool(self.certain))

    @property
    def selected(self) -> str:
        return selection_text(self.check.policy.rule, self.score, self.certain)

    @property
    def sides(self) -> list[str]:
        return list(self.check.policy.side_names)

    @property
    def guarantees(self) -> list[Row]:
        """Without the figures of a group that is too small to show."""
        table = self.check.coverage
        figures = table.filter(regex="^(cover|ci_)").columns
        table = table.assign(**table[figures].astype(float).where(table["n"] >= FEWEST_SHOWN))
        return [
            row | {"who": guarantee_name(row, self.check.words, self.sides)}
            for row in table.to_dict("records")
        ]

    @cached_property
    def streams(self) -> pd.DataFrame:
        keys = self.check.monitor["stream"]
        names = {key: name_of_key(self.check.words, self.sides, key) for key in keys.unique()}
        return self.check.monitor.assign(who=keys.map(names))

    @property
    def alarms(self) -> Iterator[str]:
        for row in (
            self.streams[self.streams["alarm"].astype(bool)].drop_duplicates("stream").itertuples()
        ):
            when = f", by {row.date:%Y-%m-%d}" if pd.notna(row.date) else ""
            yield f"Alarm: scores had risen for {row.who}, after {row.patients:,} of them{when}."

    @cached_property
    def shifts(self) -> list[Row]:
        """Each column among all patients, followed by its clear shifts within an outcome.

        Those are news only if the column has not moved among all patients.
        """
        within = self.check.drift_by_outcome
        clear = within[within["shifted"].astype(bool)].to_dict("records")
        rows: list[Row] = []
        for row in self.check.drift.assign(among="").to_dict("records"):
            own = [one for one in clear if (one["kind"], one["name"]) == (row["kind"], row["name"])]
            whole = self._shift(row) | {"is_news": True}
            rows += [whole, *(self._shift(one) | {"is_news": not whole["change"]} for one in own)]
        return rows

    def _shift(self, row: Row) -> Row:
        words, certain = self.check.words, self.certain
        name = f"{row['name']}: {row['level']}" if row["level"] else row["name"]
        if row["kind"] == "risk":
            name = self.score
        elif row["kind"] == "outcome" and row["level"]:
            name = f"share of patients {words.groups.get(row['level'], row['level'])}"
        unit = 1.0 if row["measure"] == "share" else certain if row["kind"] == "risk" else None
        then, now = (
            percent(row[key] / unit) if unit else number(row[key]) for key in ("known", "new")
        )
        if row["measure"] == "mean":
            name = f"mean {name}"
        whom = f"patients {words.groups.get(row['among'], row['among'])}" if row["among"] else ""
        change = _change(row)
        figures = f"{now}, against {then}"
        if change.endswith("missing") or now == MISSING:
            figures = f"{percent(row['new_missing'])}, against {percent(row['known_missing'])}"
        text = f"{name}{f' among {whom}' if whom else ''} is {change} ({figures})"
        return row | {
            "name": name,
            "whom": whom,
            "change": change,
            "then": then,
            "now": now,
            "text": text,
        }


def _change(row: Row) -> str:
    """Which way a clear shift went."""
    if not (row["shifted"] or row["out_of_range"]):
        return ""
    gaps = row["new_missing"] - row["known_missing"]
    if abs(gaps) > NOTABLY_MISSING and not row["out_of_range"]:
        return "more often missing" if gaps > 0 else "less often missing"
    moved = np.nan_to_num(row["new"] - row["known"])
    is_level = row["measure"] != "share" and abs(row["standardised_difference"]) < LEAST_EFFECT
    if not moved or (is_level and not row["out_of_range"]):
        return "spread differently"
    way = "higher" if moved > 0 else "lower"
    if row["measure"] == "share" and row["kind"] == "feature":
        way = "more common" if moved > 0 else "less common"
    return f"far {way}" if row["out_of_range"] else way

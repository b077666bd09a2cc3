"""What a check found, for its page and for the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selcp.monitoring.check import CheckResults
from selcp.monitoring.shift import LEAST_EFFECT, NOTABLY_MISSING
from selcp.outcomes.words import Words
from selcp.report.advice import Advice, Command
from selcp.report.formats import MISSING, counted, during, model_title, number, percent
from selcp.report.kinds import wording_of
from selcp.report.naming import certain_of, name_of_key, score_name, selection_text
from selcp.report.reasons import Reasons, guarantee_name
from selcp.report.verdict import VerdictWords

Row = dict[str, Any]


@dataclass(frozen=True)
class CheckWords:
    check: CheckResults
    command: Command | None = None

    @cached_property
    def words(self) -> Words:
        return self.check.model.layout.outcome.own_words

    @cached_property
    def verdict(self) -> VerdictWords:
        check, outcome = self.check, self.check.model.layout.outcome
        return VerdictWords(
            Reasons(check.judgement, self.words, self.sides),
            wording_of(outcome, self.words),
            check.frames["usefulness"],
            check.model.policy.selects_high_risk,
        )

    @cached_property
    def advice(self) -> Advice:
        return Advice(self.check, self.command)

    @property
    def title(self) -> str:
        return model_title(self.check.name, self.check.model_id)

    @property
    def whom(self) -> str:
        """The patients, their file and their period."""
        check = self.check
        parts = [
            check.source and f"in {check.source}",
            check.period and f"seen {during(check.period)}",
        ]
        return " ".join(
            filter(None, [counted(check.patients, "patient"), ", ".join(filter(None, parts))])
        )

    @property
    def risk_scale(self) -> float | None:
        return certain_of(self.check.model.layout.outcome, self.check.certain_risk)

    @property
    def score(self) -> str:
        return score_name(self.words, self.check.model.scorer.risk.column, bool(self.risk_scale))

    @property
    def selected(self) -> str:
        model = self.check.model
        if (
            model.curve
            and not model.curve.is_own
            and not np.isnan(cut := model.flag_at(model.curve))
        ):
            return selection_text(model.policy.rule, f"chance of {self.words.event}", 1.0, [cut])
        return selection_text(
            model.policy.rule, self.score, self.risk_scale, variables=self.words.variables
        )

    @property
    def sides(self) -> list[str]:
        return list(self.check.model.policy.side_names)

    @property
    def guarantees(self) -> list[Row]:
        return [
            row | {"who": guarantee_name(row, self.words, self.sides)}
            for row in self.check.frames["coverage"].to_dict("records")
        ]

    @cached_property
    def streams(self) -> pd.DataFrame:
        keys = self.check.frames["monitor"]["stream"]
        names = {key: name_of_key(self.words, self.sides, key) for key in keys.unique()}
        return self.check.frames["monitor"].assign(who=keys.map(names))

    @property
    def alarms(self) -> Iterator[str]:
        for row in (
            self.streams[self.streams["alarm"].astype(bool)].drop_duplicates("stream").itertuples()
        ):
            when = f", by the end of {row.date:%Y-%m}" if pd.notna(row.date) else ""
            yield f"Alarm: scores had risen for {row.who}, after {row.patients:,} of them{when}."

    @cached_property
    def shifts(self) -> list[Row]:
        """Each column among all patients, followed by its clear shifts within an outcome.

        Those are news only if the column has not moved among all patients.
        """
        within = self.check.frames["drift_by_outcome"]
        clear = within[within["shifted"].astype(bool)].to_dict("records")
        rows: list[Row] = []
        for row in self.check.frames["drift"].assign(among="").to_dict("records"):
            own = [one for one in clear if (one["kind"], one["name"]) == (row["kind"], row["name"])]
            whole = self._shift(row) | {"is_news": True}
            rows += [whole, *(self._shift(one) | {"is_news": not whole["change"]} for one in own)]
        return rows

    def _shift(self, row: Row) -> Row:
        words, scale = self.words, self.risk_scale
        name = words.variables.heading(row["name"])
        if row["level"]:
            name += f": {words.variables.level(row['name'], row['level'])}"
        if row["kind"] == "risk":
            name = self.score
        elif row["kind"] == "outcome" and row["level"]:
            name = f"share of patients {words.groups.get(row['level'], row['level'])}"
        unit = 1.0 if row["measure"] == "share" else scale if row["kind"] == "risk" else None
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

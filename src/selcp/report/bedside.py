"""The bedside form and its result, in a clinician's words."""

import math
from decimal import ROUND_FLOOR, Context
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selcp import limits
from selcp.answers.sentences import opening, side_sentences
from selcp.answers.sets import ROUGH, whole_percent
from selcp.conformal.scores import log_hazards
from selcp.files.card import Card, Finding
from selcp.model.drivers import Driver
from selcp.model.fields import Field
from selcp.model.folder import About
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.report.calls import call_name
from selcp.report.figures.patient_curve import patient_curve
from selcp.report.formats import level
from selcp.report.naming import certain_of, cut_text, promised_to, score_name, selection_text
from selcp.report.templating import fill
from selcp.report.verdict_table import TITLES

MEND_MARKED = "No answer yet: mend the marked values."
MOST_DRIVERS = 5
_LONGEST_BAR = 50


def asset(name: str) -> bytes:
    return files("selcp.report").joinpath("templates", "bedside", name).read_bytes()


def render_form(
    model: Model, about: About, card: Card, fields: list[Field], not_alone: str | None
) -> str:
    """`not_alone` says why there can be no form for one patient, if that is so."""
    outcome, policy = model.layout.outcome, model.policy
    target = outcome.naming.target
    return fill(
        "bedside/form.html",
        card=card,
        failures=_failures(card),
        predicts=f"the chance of {target}" if outcome.Answers.has_classes else target,
        fields=fields,
        id_column=model.layout.id,
        not_alone=not_alone,
        hint=hint,
        titles=TITLES,
        target=level(1 - policy.conformal.alpha),
        promised_to=promised_to(policy.conformal, [*policy.side_names], policy.strata),
        caveats=about.caveats,
        references=len(model.references),
        assumes_censoring="weight" in model.references.extra,
        parent=about.provenance.get("parent"),
        longest=limits.REQUEST_CHARACTERS,
        most_bytes=limits.REQUEST_BYTES,
    )


def _failures(card: Card) -> list[Finding]:
    return [finding for finding in card.verdict if finding.answer == "no"]


def hint(field: Field) -> str:
    """Its unit and usual range."""
    if field.certain:
        return "in percent, from 0 to 100" if field.certain == 100 else "a probability, from 0 to 1"
    parts = [f"in {field.unit}"] if field.unit else []
    if field.usual and not field.levels:
        low, high = field.usual
        digits = 2 if high - low > 0.2 * abs(high) else 3
        parts.append("usually " + " to ".join(_figure(end, digits) for end in field.usual))
    return ", ".join(parts)


def asking_for(field: Field) -> str:
    verb = "Choose one" if field.levels else "Enter a number"
    return f"{verb}, or say that it is unknown." if field.may_be_unknown else f"{verb}."


def as_read(field: Field, typed: Any, value: float, model: Model) -> str:
    """What the model took a value to be, unless that is just what was typed."""
    encoder = model.scorer.encoder
    if math.isnan(value):
        if field.name not in encoder.columns:
            return ""
        typical = _shown(model, field.name, encoder.fill[encoder.columns.index(field.name)])
        return f"Unknown, so the model takes a typical value: {typical}."
    if field.levels or pd.to_numeric(str(typed).replace(",", "."), errors="coerce") == value:
        return ""
    return f"Read as {value:.10g}."


def _figure(value: float, digits: int = 3) -> str:
    """With no mark for thousands, which a reader might copy into the form."""
    whole = len(f"{abs(value):.0f}")
    return np.format_float_positional(value, max(digits, whole), fractional=False, trim="-")


def _rounded_down(time: float) -> str:
    if time >= 10:
        return f"{math.floor(time + 1e-9):,}"
    return f"{Context(2, ROUND_FLOOR).create_decimal(f'{time:.9g}'):f}"


def _shown(model: Model, name: str, value: float) -> str:
    if math.isnan(value):
        return "unknown"
    levels = model.layout.levels.get(name)
    return levels[int(value)] if levels else _figure(value, 6)


class _Chance(NamedTuple):
    """Of 100 patients. The two differ where censoring leaves only a range."""

    least: int
    most: int
    is_rough: bool

    @property
    def text(self) -> str:
        return " to ".join(dict.fromkeys(map(whole_percent, self[:2])))

    @property
    def of_hundred(self) -> str:
        if self.least < self.most:
            return f"from {self.least} to {self.most}"
        return {0: "fewer than 1", 100: "more than 99"}.get(self.most, f"about {self.most}")


def render_result(
    model: Model,
    about: About,
    card: Card,
    row: pd.Series,
    patient: ScoredCohort,
    drivers: list[Driver],
) -> str:
    """`row` is the patient's answer. A doubtful one gets no figure, since any could reassure."""
    is_doubtful, outcome = row["status"] != "ok", model.layout.outcome
    curve = None
    if (hazards := patient.cause_hazards) and not is_doubtful:
        risks = hazards.risk_curves(log_hazards(patient.scores))[0]
        curve = patient_curve(risks, hazards.horizon, row["lower"], row["probability"])
    notices = [row["status"]] if is_doubtful else [row["warning"], row.get("note")]
    return fill(
        "bedside/result.html",
        sentence=row["answer"],
        is_doubtful=is_doubtful,
        failures=_failures(card),
        notices=[opening(text) for text in notices if isinstance(text, str) and text],
        chance=_chance(row),
        event=outcome.naming.target,
        facts=_facts(model, row, certain_of(outcome, about.certain_risk)),
        curve=curve,
        time_unit=getattr(outcome, "time_unit", None) or "time",
        drivers=[] if is_doubtful else _bars(model, drivers[:MOST_DRIVERS]),
    )


def _chance(row: pd.Series) -> _Chance | None:
    chance, low, high = (row.get(f"probability{end}", np.nan) for end in ("", "_low", "_high"))
    if math.isnan(low):
        return None
    if math.isnan(chance):
        return _Chance(round(100 * low), round(100 * high), False)
    return _Chance(round(100 * chance), round(100 * chance), high - low > ROUGH)


def _facts(model: Model, row: pd.Series, certain: float | None) -> dict[str, str]:
    policy, outcome = model.policy, model.layout.outcome
    facts = {"Flag": "Not decided, since a value is in doubt."}
    if pd.notna(row["side"]):
        side = side_sentences(policy, outcome.Answers.has_classes)[
            policy.side_names.index(row["side"])
        ]
        score = score_name(outcome.own_words, model.scorer.risk.column, bool(certain))
        facts["Flag"] = f"{side} The model selects {selection_text(policy.rule, score, certain)}."
        if row["status"] == "ok":
            facts["Flag"] += f" This patient’s is {cut_text(row['risk'], certain)}."
            if certain and _chance(row):
                facts["Flag"] += " That decides the flag; for the chance, go by the figure above."
    if policy.calls and "call" in row:
        facts["Call"] = "Review. The model makes no call for this patient."
        if row["call"] != "review":
            facts["Call"] = (
                f"{call_name(row['call'])} “{outcome.naming.target}”. With "
                f"{level(policy.calls.confidence)} confidence, at most "
                f"{level(policy.calls.by_call[row['call']])} of such calls are wrong."
            )
    if outcome.Answers.is_censored and pd.notna(row["lower"]):
        unit = getattr(outcome, "time_unit", None)
        time = _rounded_down(row["lower"])
        when = f"{time} {unit}" if unit else f"time {time}"
        facts["How soon"] = (
            f"The event is unlikely before {when}: it comes sooner in at most "
            f"{level(policy.conformal.alpha)} of patients."
            if row["lower"] > 0
            else "The event could come at any time."
        )
    return facts


def _bars(model: Model, drivers: list[Driver]) -> list[dict[str, Any]]:
    return [
        {
            "feature": driver.feature,
            "value": _shown(model, driver.feature, driver.value),
            "typical": _shown(model, driver.feature, driver.typical),
            "way": "raises" if driver.change > 0 else "lowers",
            "bar": round(_LONGEST_BAR * driver.change / abs(drivers[0].change), 1),
        }
        for driver in drivers
    ]

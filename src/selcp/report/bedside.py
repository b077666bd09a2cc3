"""The bedside form and its result, in a clinician's words."""

import math
from decimal import ROUND_FLOOR, Context
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selcp import limits
from selcp.answers.censored_sets import corrected_log_hazards
from selcp.answers.sentences import flag_words, opening
from selcp.answers.set_sentences import in_percent, outwards, percent_text
from selcp.conformal.ranking import Ranking
from selcp.files.card import Card, Finding
from selcp.model.answers import CohortAnswers
from selcp.model.drivers import Driver
from selcp.model.fields import Field
from selcp.model.folder import About
from selcp.model.model import Model
from selcp.report.calls import call_name
from selcp.report.figures.patient_curve import patient_curve
from selcp.report.formats import level
from selcp.report.naming import promised_to, selection_text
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
        if encoder.joint:
            return "Unknown, so the answer is an average over the values that it could well have."
        typical = _shown(model, field.name, encoder.fill[encoder.columns.index(field.name)])
        return f"Unknown, so the model takes a typical value: {typical}."
    is_as_typed = pd.to_numeric(str(typed).replace(",", "."), errors="coerce") == value
    said = "" if field.levels or is_as_typed else f"Read as {value:.10g}."
    low, high = encoder.limits.get(field.name, (value, value))
    if (held := min(max(value, low), high)) != value:
        said += f" Few patients lay beyond {held:.10g}, so the model takes it as that."
    return said.strip()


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
    """In percent. The two differ where censoring leaves only a range."""

    least: float
    most: float

    @classmethod
    def of(cls, ranking: Ranking) -> "_Chance":
        chance = ranking.chance
        if np.isnan(chance.value[0]):
            return cls(*np.ravel(outwards(chance.low, chance.high)))
        return cls(*in_percent(chance.value, ranking).repeat(2))

    @property
    def text(self) -> str:
        return " to ".join(dict.fromkeys(map(percent_text, self)))

    @property
    def of_hundred(self) -> str:
        least, most = map(round, self)
        if least < most:
            return f"from {least} to {most}"
        return {0: "fewer than 1", 100: "more than 99"}.get(most, f"about {most}")


def render_result(
    model: Model, card: Card, row: pd.Series, answered: CohortAnswers, drivers: list[Driver]
) -> str:
    """`row` is the patient's answer. A doubtful one gets no figure, since any could reassure."""
    is_doubtful, outcome, patient = row["status"] != "ok", model.layout.outcome, answered.patients
    chance = _Chance.of(answered.ranking) if outcome.events and not is_doubtful else None
    curve = None
    if (hazards := patient.cause_hazards) and chance and not math.isnan(row["probability"]):
        risks = hazards.risk_curves(corrected_log_hazards(answered.ranking, hazards))[0]
        curve = patient_curve(hazards.grid, risks, row["lower"])
    notices = [row["status"]] if is_doubtful else [row["warning"], row["note"]]
    return fill(
        "bedside/result.html",
        sentence=row["answer"],
        is_wary=is_doubtful or answered.queried[0],
        failures=_failures(card),
        notices=[opening(text) for text in notices if isinstance(text, str) and text],
        chance=chance,
        event=outcome.naming.target,
        facts=_facts(model, row, answered.ranking),
        curve=curve,
        time_unit=getattr(outcome, "time_unit", None) or "time",
        drivers=[] if is_doubtful else _bars(model, drivers[:MOST_DRIVERS]),
    )


def _how_flagged(model: Model, row: pd.Series, ranking: Ranking) -> str:
    """A threshold on the model's own risk is given as a chance. No other score is worded as one."""
    rule, outcome, column = model.policy.rule, model.layout.outcome, model.scorer.risk.column
    if (cuts := ranking.cuts[0]).size and not np.isnan(cuts).any():
        # Towards the selected, as a chance just past the threshold is rounded.
        shown = rule.sign * np.ceil(rule.sign * 1000 * cuts - 1e-6) / 1000
        return f"The model selects {selection_text(rule, 'chance', 1.0, shown.tolist())}."
    is_own = not outcome.classes or model.references.risk_scale
    score = f"value in “{column}”" if column else "score" if is_own else "separate score"
    said = f"The model selects {selection_text(rule, score, None)}."
    return f"{said} This patient’s is {row['risk']:.4g}." if row["status"] == "ok" else said


def _facts(model: Model, row: pd.Series, ranking: Ranking) -> dict[str, str]:
    policy, outcome = model.policy, model.layout.outcome
    facts = {"Flag": "Not decided, since a value is in doubt."}
    if pd.notna(row["side"]):
        side = flag_words(policy, outcome.Answers.has_classes)[ranking.sides.side[0]]
        facts["Flag"] = f"{side}. {_how_flagged(model, row, ranking)}"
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

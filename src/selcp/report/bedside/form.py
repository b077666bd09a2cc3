"""The form's page, and what it says of each field."""

import math
import re
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from selcp import limits
from selcp.answers.sentences import opening
from selcp.files.card import Card
from selcp.model.fields import Field, fields_of
from selcp.model.folder import Opened
from selcp.model.model import Model
from selcp.reading.units import in_plural
from selcp.report.formats import level
from selcp.report.naming import promised_to
from selcp.report.reasons import TITLES
from selcp.report.templating import fill

MEND_MARKED = "No answer yet: mend the marked values."


def asset(name: str) -> str:
    return files("selcp.report").joinpath("templates", "bedside", name).read_text("utf-8")


def render_form(template: str, opened: Opened, card: Card, **values: Any) -> str:
    model, about, _ = opened
    outcome, policy = model.layout.outcome, model.policy
    target = outcome.naming.target
    shared = {
        "card": card,
        "failures": [finding for finding in card.verdict if finding.answer == "no"],
        "predicts": f"the chance of {target}" if outcome.events else target,
        "fields": fields_of(model, about),
        "id_column": model.layout.id,
        "variables": outcome.variables,
        "hint": hint,
        "titles": TITLES,
        "target": level(1 - policy.conformal.alpha),
        "promised_to": promised_to(
            policy.conformal, [*policy.side_names], policy.strata, outcome.variables
        ),
        "caveats": about.caveats,
        "references": len(model.references),
        "assumes_censoring": "weight" in model.references.extra,
        "parent": about.provenance.get("parent"),
        "longest": limits.REQUEST_CHARACTERS,
        "not_alone": None,
    }
    return fill(f"bedside/{template}", **shared | values)


def hint(field: Field) -> str:
    """Its unit and usual range."""
    if field.probability_scale:
        is_percent = field.probability_scale == 100
        return "in percent, from 0 to 100" if is_percent else "a probability, from 0 to 1"
    is_news = field.unit and not re.search(rf"\b{re.escape(field.unit)}s?\b", field.label, re.I)
    parts = [f"in {in_plural(field.unit or '')}"] if is_news else []
    if field.usual and not field.choices:
        low, high = field.usual
        digits = 2 if high - low > 0.2 * abs(high) else 3
        parts.append("usually " + " to ".join(figure(end, digits) for end in field.usual))
    return ", ".join(parts)


def asking_for(field: Field) -> str:
    verb = "Choose one" if field.choices else "Enter a number"
    verb += f" of {in_plural(field.unit)}" if field.unit and not field.choices else ""
    return f"{verb}, or say that it is unknown." if field.may_be_unknown else f"{verb}."


def remark(text: str, model: Model, quote: str = "") -> str:
    """One of the reader's, as a sentence in the study's words."""
    return f"{opening(model.layout.outcome.variables.phrase(text))}{quote}."


def held_at(limit: float) -> str:
    return f"Few patients lay beyond {limit:.10g}, so the model takes it as that."


def as_read(field: Field, typed: Any, value: float, model: Model) -> str:
    """What the model took a value to be, unless that is just what was typed."""
    encoder = model.scorer.encoder
    if math.isnan(value):
        if field.name not in encoder.columns:
            return ""
        if encoder.joint:
            return "Unknown, so the answer is an average over the values that it could well have."
        typical = shown(model, field.name, encoder.fill[encoder.columns.index(field.name)])
        return f"Unknown, so the model takes a typical value: {typical}."
    is_as_typed = pd.to_numeric(str(typed).replace(",", "."), errors="coerce") == value
    said = [] if field.choices or is_as_typed else [f"Read as {value:.10g}."]
    low, high = encoder.limits.get(field.name, (value, value))
    held = min(max(value, low), high)
    return " ".join(said if held == value else [*said, held_at(held)])


def figure(value: float, digits: int = 3) -> str:
    """With no mark for thousands, which a reader might copy into the form."""
    whole = len(f"{abs(value):.0f}")
    return np.format_float_positional(value, max(digits, whole), fractional=False, trim="-")


def shown(model: Model, name: str, value: float) -> str:
    if math.isnan(value):
        return "unknown"
    levels = model.layout.levels.get(name)
    text = levels[int(value)] if levels else figure(value, 6)
    return model.layout.outcome.variables.level(name, text)

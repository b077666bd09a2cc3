"""The calls in words."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from selcp.report.formats import count, counted, level, share


def call_name(call: str) -> str:
    return call.replace("_", " ").capitalize()


def cutoff_text(row: dict[str, Any]) -> str:
    """To three digits, rounded so that the printed cut-off calls nobody more than the exact one."""
    is_below = row["calls_risks"] == "at or below"
    digits = Context(3, ROUND_FLOOR if is_below else ROUND_CEILING)
    value = digits.create_decimal(Decimal(repr(float(row["cutoff"]))))
    text = f"{value.normalize():f}"
    if (scale := row.get("risk_scale", math.nan)) > 0:
        text = f"{(value * 100 / Decimal(scale)).normalize():f}%"
    return f"{text} or {'less' if is_below else 'more'}"


def call_sentence(row: dict[str, Any]) -> str:
    """Of one row of the table `calls`."""
    name, rate = call_name(row["call"]), level(row["rate"])
    own = f"at most {rate}" if row["call"] == "rule_out" else f"at least {level(1 - row['rate'])}"
    if math.isnan(row["cutoff"]) and not math.isnan(row["certified"]):
        return f"{name}: nobody can be called, since no patient’s own chance is {own}."
    if math.isnan(row["cutoff"]):
        hint = "No useful rate can be certified either."
        if not math.isnan(row["tightest_rate"]):
            hint = f"The tightest rate that could be certified is {level(row['tightest_rate'])}."
        return f"{name}: nobody can be called with at most {rate} wrong. {hint}"
    when = f"at a risk of {cutoff_text(row)}, if the patient’s chance is {own}"
    return f"{name} {when}: certified for at most {rate} wrong."


def wrong_calls(row: dict[str, Any]) -> str:
    """Under censoring the share is weighted, and the count is of those known to be wrong."""
    known = f"{count(row['n_wrong'])} of {counted(row['n_called'], 'call')}"
    if abs(row["wrong"] * row["n_called"] - row["n_wrong"]) > 1e-6:
        return f"at least {known}, or {share(row['wrong'], row)} when weighted for censoring"
    return f"{known}, or {share(row['wrong'], row)}"

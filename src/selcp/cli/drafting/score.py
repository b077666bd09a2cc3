"""An existing score or model's column: its scale, its direction and a threshold."""

import re
from typing import Any

import numpy as np

from selcp.cli.drafting.gaps import declare_number_gaps
from selcp.errors import InputError
from selcp.numerics.arrays import Mask
from selcp.outcomes.base import OutcomeColumn
from selcp.reading.measurements import refuse_stray
from selcp.reading.table import Table


def outside_risk(table: Table, name: str, labelled: OutcomeColumn, usable: Mask) -> dict[str, Any]:
    """What an existing score is, and a threshold that fits it."""
    declare_number_gaps(table, name := table.column(name), usable)
    measured, outcome = table.measure(name), labelled.outcome
    refuse_stray(table, name, measured.stray & usable)
    known = usable & ~np.isnan(measured.values)
    values, is_event = measured.values[known], outcome.is_event(labelled.values[known])
    if len(np.unique(values)) < 2:
        raise InputError(
            f"--risk: {name!r} has fewer than two different numbers; name another column"
        )
    lower = 0 < is_event.sum() < len(values) and values[is_event].mean() < values[~is_event].mean()
    named_percent = measured.unit == "%" or re.search(r"(?i)%|percent|pct", name)
    # Points can run to 100 too, so a percentage must say so, or be fine and near the event's rate.
    like_percent = (
        len(np.unique(values)) > 20
        and values.max() > 20
        and 0.4 < values.mean() / max(100 * is_event.mean(), 1e-9) < 2.5
    )
    scale = None
    if values.min() >= 0 and not lower and outcome.classes:
        if values.max() <= 100 and (named_percent or like_percent):
            scale = "percent"
        elif values.max() <= 1 and len(np.unique(values)) > 2:
            scale = "probability"
    if named_percent and values.max() <= 1 and measured.unit != "%":
        scale = scale and "probability"
    sign, ordered = -1 if lower else 1, np.sort(-values if lower else values)
    cut = max(ordered[3 * len(ordered) // 4], ordered[ordered > ordered[0]][0])
    return {
        "column": name,
        "scale": scale,
        "lower": bool(lower),
        "cut": float(sign * cut),
        "share": float((ordered >= cut).mean()),
    }

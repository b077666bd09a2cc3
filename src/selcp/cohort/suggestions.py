"""What `selcp init` makes of columns that are no features: follow-up, outcomes and scores."""

import re
from typing import Any

import numpy as np

from selcp.errors import InputError
from selcp.files.measurements import refuse_stray
from selcp.files.table import Table, UnreadableColumn
from selcp.numerics.arrays import Mask
from selcp.outcomes.base import OutcomeColumn

_UNIT = r"(time|days?|weeks?|months?|mos?|years?|yrs?)"
_ENDPOINT = (
    r"(os|dfs|pfs|rfs|efs|dss|mfs|fu|follow[\W_]*up|surv\w*|death|dead|died|deceased|mortality|"
    r"recur\w*|relapse\w*|progress\w*|event|censor\w*)"
)
_TIME = re.compile(
    rf"(?i)^([a-z]{{0,4}}time|time[\W_]*\d|days|months|tt[a-z]{{1,2}}|fu|follow[\W_]*up|survival)$|"
    r"^(os|[dpre]fs|dss|mfs|duration)$|"
    rf"^{_UNIT}[\W_]*(to|until|of[\W_]*follow)|^{_UNIT}[\W_]+{_ENDPOINT}$|"
    rf"^{_ENDPOINT}([\W_]*free)?([\W_]*survival)?[\W_]*{_UNIT}\W*$|随访|生存时间|生存期"
)
_STATUS = re.compile(
    rf"(?i)^({_ENDPOINT}([\W_]*(event|status|flag|ind))?|vital[\W_]*status|[a-z]{{0,2}}stat(us)?)$|死亡|复发"
)
# Laboratory times are measurements.
_MEASURED_TIME = re.compile(r"(?i)^(pro|bed|wait|op)time$|^tt[a-z]?[gr]$")


def is_follow_up_time(table: Table, name: str, usable: Mask) -> bool:
    """Named as a time, and holding many different numbers, none of them negative."""
    if not _TIME.search(name) or _MEASURED_TIME.search(name):
        return False
    try:
        values = table.numbers(name)[0][usable]
    except UnreadableColumn:
        return False
    return len(np.unique(values[values >= 0])) > 5 and not (values < 0).any()


def is_other_outcome(table: Table, name: str) -> bool:
    """Named as an endpoint, with a few values. Only a table that has follow-up is asked."""
    return bool(_STATUS.search(name)) and 2 <= table.cells[name].nunique() <= 4


def outside_risk(table: Table, name: str, labelled: OutcomeColumn, usable: Mask) -> dict[str, Any]:
    """What an existing score is, and a threshold that fits it."""
    measured, outcome = table.measure(name := table.column(name)), labelled.outcome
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
        "classes": len(outcome.classes),
    }

"""Columns that are known only after the outcome: by their names, their values or their gaps."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import OutcomeColumn
from selcp.outcomes.follow_up import FOLLOW_UP
from selcp.reading.table import Table
from selcp.survival.curves import CENSORED, EVENT

# No clinical feature removes so much of the error of a blind guess on its own.
TOO_GOOD = 0.85
_MOST_ROWS = 20_000
FOLLOW_UP_TIME = (
    "looks like the outcome's follow-up time. Patients who left early are not event-free, so "
    "declare it: --time COLUMN --horizon TIME"
)
OTHER_OUTCOME = (
    "looks like another outcome. Does it compete with this one? If so, set data.competing"
)
_IF_NOT = "; use it only if it is known beforehand"

_UNIT = r"(time|days?|weeks?|wks?|months?|mos?|years?|yrs?)"
_ENDPOINT = (
    r"(os|dfs|pfs|rfs|efs|dss|mfs|[dp]fi|fup?|follow[\W_]*up|surv\w*|death|dead|died|deceased|"
    r"mortality|recur\w*|relapse\w*|progress\w*|event|censor\w*)"
)
_TIME = re.compile(
    r"(?i)^([a-z]{0,4}time|time[\W_]*\d|tt[a-z]{1,2}|t2[a-z]+|fup?|follow[\W_]*up|survival)$|"
    r"^(os|[dpre]fs|dss|mfs|duration|lenfol|survt?|p(erson)?[\W_]*y(ea)?rs)$|"
    rf"^{_UNIT}[\W_]*(to|until|of[\W_]*follow)|^({_UNIT}|t)[\W_]+({_ENDPOINT}|{_UNIT})\W*$|"
    rf"^({_ENDPOINT}|obs)([\W_]*free)?([\W_]*survival)?[\W_]*({_UNIT}[\W_]*|t)+$|随访|生存时间|生存期"
)
# These are times only if their values run from near zero: T is a temperature too.
_SHORT_TIME = re.compile(r"(?i)^_?(t[defs]?|dur|t?stop|t?end|exit|days|weeks|months|years|yrs)$")
# Laboratory times are measurements.
_MEASURED_TIME = re.compile(r"(?i)^(pro|bed|wait|op)time$|^tt[a-z]?[gr]$")
_STATUS = re.compile(
    rf"(?i)^({_ENDPOINT}([\W_]*(event|status|flag|ind))?|vital[\W_]*status|[a-z]{{0,2}}stat(us)?)$|"
    r"死亡|复发"
)
_LATER = re.compile(
    r"(?i)(?<![a-z])(deaths?|died|dead|deceased|mortality|cod|autopsy|survival|survived|vital stat|"
    r"discharged?|length of stay|los|readmi[a-z]+|follow ?up|last (contact|seen|known|visit)|"
    r"new tumou?r event|(tumou?r|neoplasm cancer) status|recurrence|recurred|relapsed?|"
    r"progression|outcome|censor(ed)?|(os|dfs|pfs|rfs|dss) (status|event))(us)?(?![a-z])|"
    r"死因|出院|转归"
)
_EARLIER = re.compile(
    r"(?i)(?<![a-z])(prior|prev(ious)?|past|history|hx|family|mother|father|baseline|risk|score|"
    r"pred[a-z]*|prob[a-z]*|expected|nipple|vaginal|urethral)(?![a-z])"
)


def is_other_outcome(table: Table, name: str) -> bool:
    """Named as an endpoint, with a few values. Only a table that has follow-up is asked."""
    return bool(_STATUS.search(name)) and 2 <= len(table.categories(name)[1]) <= 4


def is_time_name(name: str) -> bool:
    return bool(_TIME.search(name) or _SHORT_TIME.search(name))


def known_later(
    table: Table, columns: Mapping[str, Floats], labelled: OutcomeColumn, usable: Mask
) -> dict[str, str]:
    """Why each such column is. `columns` have the usable rows, with categories as codes."""
    outcome, y = labelled.outcome, labelled.values[usable]
    is_timed, notes = y.dtype == FOLLOW_UP, {}
    if outcome.classes:
        note = "looks like the time of another outcome" if is_timed else FOLLOW_UP_TIME
        notes = {name: note for name, values in columns.items() if _is_time(name, values)}
    if notes or is_timed:
        notes |= {name: OTHER_OUTCOME for name in columns if is_other_outcome(table, name)}
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    columns, y = {name: values[rows] for name, values in columns.items()}, y[rows]
    for name, values in columns.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
        is_named_so = _LATER.search(words) and not _EARLIER.search(words)
        why = _gives_away(values, outcome.labels(y), bool(outcome.classes), y if is_timed else None)
        if name not in notes and (why or is_named_so):
            notes[name] = (why or "is named like something that comes later") + _IF_NOT
    return _companions(columns, list(notes)) | notes


def _is_time(name: str, values: Floats) -> bool:
    """Named as one, and holding many different numbers, hardly any of them negative."""
    times = np.unique(values[values >= 0])
    if len(times) <= 5 or np.mean(values < 0) > 0.05 or _MEASURED_TIME.search(name):
        return False
    return bool(_TIME.search(name) or (_SHORT_TIME.search(name) and times[0] < times[-1] / 4))


def _gives_away(values: Floats, labels: Array, has_classes: bool, follow_up: Array | None) -> str:
    known = ~np.isnan(values)
    if not has_classes:
        is_copy = _correlation(values[known], labels[known]) ** 2 > TOO_GOOD
        return "predicts the outcome almost perfectly" if is_copy else ""
    if follow_up is not None:
        status, time = follow_up["status"], follow_up["time"][known]
        for ending in (status == EVENT, status == CENSORED):
            if _is_filled_by(known, ending.astype(int)):
                return "is filled for only one status, so it gives away the status"
            if _explained(values, ending.astype(int)) > TOO_GOOD:
                return "gives away the status"
        ranks = (pd.Series(column).rank().to_numpy() for column in (values[known], time))
        if _correlation(*ranks) > TOO_GOOD or np.sum(values[known] == time) > len(values) / 2:
            return "runs with the follow-up time"
    elif _is_filled_by(known, labels):
        return "is filled for only one outcome, so it gives away the outcome"
    strength = _explained(values[labels >= 0], labels[labels >= 0])
    if strength > 0.9999:
        return "predicts the outcome perfectly, so it may be the outcome in disguise"
    return "predicts the outcome almost perfectly" if strength > TOO_GOOD else ""


def _is_filled_by(filled: Mask, groups: Ints) -> bool:
    """Only one group has it, or most of one group and nobody else lacks it, beyond chance."""
    sizes = np.bincount(groups)
    for rows, least_share in ((filled, 0.0), (~filled, 0.5)):
        counts = np.bincount(groups[rows], minlength=len(sizes))
        count, size = counts.max(), sizes[counts.argmax()]
        is_pure = count >= 0.98 * rows.sum() and size < 0.9 * len(groups)
        if is_pure and count > least_share * size and (size / len(groups)) ** count < 1e-3:
            return True
    return False


def _companions(columns: Mapping[str, Floats], later: list[str]) -> dict[str, str]:
    """The time of another outcome, or the indicators of its classes, give that one away."""
    notes = {}
    codes = {name: pd.factorize(values)[0] for name, values in columns.items()}

    def tells(name: str, told: str) -> bool:
        known = codes[told] >= 0
        is_class = codes[told].max(initial=0) < 20
        return is_class and _explained(columns[name][known], codes[told][known]) > TOO_GOOD

    for name in columns.keys() - later:
        if source := next((o for o in later if tells(name, o) or tells(o, name)), None):
            notes[name] = f"goes with {source!r}, which is left out{_IF_NOT}"
    return notes


def _correlation(first: Floats, second: Floats) -> float:
    varies = len(first) > 2 and np.ptp(first) and np.ptp(second)
    return float(np.corrcoef(first, second)[0, 1]) if varies else 0.0


def _explained(values: Floats, classes: Ints) -> float:
    """The share of the error of a blind guess that this one column removes."""
    values, classes = values[~np.isnan(values)], classes[~np.isnan(values)]
    sizes = np.bincount(classes, minlength=1)
    blind_errors = len(classes) - sizes.max()
    if blind_errors < 3 or not np.ptp(values):  # one or two patients stand apart by chance
        return 0.0
    distinct, ranks, repeats = np.unique(values, return_inverse=True, return_counts=True)

    def errors(groups: Ints) -> int:
        cells = np.zeros((groups.max() + 1, len(sizes)), dtype=np.int64)
        np.add.at(cells, (groups, classes), 1)
        return int(len(classes) - cells.max(axis=1).sum())

    if len(distinct) <= min(20, len(values) / 10):
        return float(1 - errors(ranks) / blind_errors)
    # Only enough leaves for a clean separation; or the commonest value, such as `none`, apart.
    tree = DecisionTreeClassifier(max_leaf_nodes=np.count_nonzero(sizes), random_state=0)
    leaves = tree.fit(ranks[:, None], classes).apply(ranks[:, None])
    fewest = min(errors(leaves), errors((ranks == repeats.argmax()).astype(np.int64)))
    return float(1 - fewest / blind_errors)

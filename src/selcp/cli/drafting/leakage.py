"""Columns that are known only after the outcome: by their names, their values or their gaps."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import OutcomeColumn
from selcp.outcomes.follow_up import FOLLOW_UP
from selcp.reading.table import Table
from selcp.survival.curves import CENSORED, EVENT

# No clinical feature removes so much of the error of a blind guess on its own.
TOO_GOOD = 0.85
_MOST_ROWS, _MOST_LEVELS = 20_000, 50
FOLLOW_UP_TIME = (
    "looks like the outcome's follow-up time. Patients who left early are not event-free, so "
    "declare it: --time COLUMN --horizon TIME"
)
OTHER_OUTCOME = (
    "looks like another outcome. Does it compete with this one? If so, set data.competing"
)
_IF_NOT = "; use it only if it is known beforehand"
LATER_ROW = f"is filled no earlier in a record than the outcome{_IF_NOT}"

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
_TIME_WORD = re.compile(rf"(?i)\b({_UNIT}|fu|tage|monate|jours|mois|d[ií]as|meses)\b|surv|offset")
_EARLIER_TIME = re.compile(r"(?i)\b(age|old|since|before|prior|school|educ\w*|pack|per|onset)\b")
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
    r"discharg|mortality|死因|出院|转归"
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
    table: Table,
    columns: Mapping[str, Floats],
    categorical: Collection[str],
    labelled: OutcomeColumn,
    usable: Mask,
) -> dict[str, str]:
    """Why each such column is. `columns` have the usable rows, with categories as codes."""
    outcome, y = labelled.outcome, labelled.values[usable]
    is_timed, notes = y.dtype == FOLLOW_UP, {}
    if outcome.classes:
        note = "looks like the time of another outcome" if is_timed else FOLLOW_UP_TIME
        notes = {n: note for n in columns if _is_time(n, columns[n], outcome.is_event(y))}
    if notes or is_timed:
        notes |= {name: OTHER_OUTCOME for name in columns if is_other_outcome(table, name)}
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    columns, y = {name: values[rows] for name, values in columns.items()}, y[rows]
    for name, values in columns.items():
        words = _words(name)
        is_named_so = _LATER.search(words) and not _EARLIER.search(words)
        why = _gives_away(values, outcome.labels(y), bool(outcome.classes), y if is_timed else None)
        if outcome.classes and not why:
            ended = y["status"] == EVENT if is_timed else outcome.is_event(y)
            is_ordered = name not in categorical
            if len(found := _deciding_values(values, ended, is_ordered)):
                level = f"{found[0]:g}" if is_ordered else table.categories(name)[1][int(found[0])]
                why = f"is {level!r} only with one outcome, so it gives away the outcome"
        if name not in notes and (why or is_named_so):
            notes[name] = (why or "is named like something that comes later") + _IF_NOT
    return _companions(columns, list(notes)) | notes


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)


def _is_time(name: str, values: Floats, is_event: Mask) -> bool:
    """It holds many different numbers, hardly any negative, and is named or shaped as one.

    A survival time starts near zero and is shorter with the event. At the end of a study it is
    the same for many patients, none of whom has the event.
    """
    times = np.unique(values[values >= 0])
    if len(times) <= 5 or np.mean(values < 0) > 0.05 or _MEASURED_TIME.search(name):
        return False
    if _TIME.search(name) or times[0] >= times[-1] / 4:
        return bool(_TIME.search(name))
    at_end = values == times[-1]
    is_cut_off = at_end.sum() > 0.3 * np.sum(~is_event) and is_event[at_end].mean() < 0.01
    is_shorter = np.sum(values[is_event] < np.nanmedian(values)) > 0.65 * is_event.sum()
    is_hinted = _TIME_WORD.search(_words(name)) and not _EARLIER_TIME.search(_words(name))
    return bool(_SHORT_TIME.search(name) or (is_shorter and (is_hinted or is_cut_off)))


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
        if _correlation(*ranks) > TOO_GOOD or _mostly_equal(values[known], time) > 0.45 * len(
            values
        ):
            return "runs with the follow-up time"
    elif _is_filled_by(known, labels):
        return "is filled for only one outcome, so it gives away the outcome"
    strength = _explained(values[labels >= 0], labels[labels >= 0])
    if strength > 0.9999:
        return "predicts the outcome perfectly, so it may be the outcome in disguise"
    return "predicts the outcome almost perfectly" if strength > TOO_GOOD else ""


def _mostly_equal(values: Floats, time: Floats) -> int:
    """In how many rows it is the time, but for rounding and its unit."""
    if len(np.unique(values)) <= 5 or not (both := (values > 0) & (time > 0)).any():
        return 0
    scaled = time * np.median(values[both] / time[both])
    margin = np.maximum(0.02 * scaled, 0.01 * np.ptp(scaled))
    own, by_chance = (int(np.sum(abs(np.roll(values, n) - scaled) <= margin)) for n in (0, 1))
    return own - by_chance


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

    def tells(name: str, other: str) -> bool:
        known = codes[other] >= 0
        is_class = codes[other].max(initial=0) < 20
        return is_class and _explained(columns[name][known], codes[other][known]) > TOO_GOOD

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
    distinct, ranks = np.unique(values, return_inverse=True)
    cells = np.zeros((len(distinct), len(sizes)), dtype=np.int64)
    np.add.at(cells, (ranks, classes), 1)
    if len(distinct) <= min(20, len(values) / 10):
        right = cells.max(axis=1).sum()
    else:  # with as many ranges as classes; or with the commonest value, such as `none`, apart
        below = np.vstack([np.zeros(len(sizes)), cells.cumsum(axis=0)])
        best = below.max(axis=1)
        for _ in range(np.count_nonzero(sizes) - 1):
            best = (below + np.maximum.accumulate(best[:, None] - below)).max(axis=1)
        commonest = cells[cells.sum(axis=1).argmax()]
        right = max(best[-1], commonest.max() + (sizes - commonest).max())
    return float(1 - (len(classes) - right) / blind_errors)


def _deciding_values(values: Floats, is_event: Mask, is_ordered: bool) -> Floats:
    """Those at which nearly everyone has the event, while at no other value most do.

    A strong predictor has a gradient instead. Among numbers, a rare value can be pure by chance.
    """
    known = ~np.isnan(values)
    distinct, codes, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    rows = is_event[known] ^ (is_event.mean() > 0.7)  # as when the event is to survive
    if len(distinct) > _MOST_LEVELS or not rows.any():
        return distinct[:0]
    shares, is_large = np.bincount(codes, rows) / sizes, sizes >= 10
    decides = is_large & (shares >= 0.95) & (rows.mean() ** sizes < 1e-3)
    if is_ordered:
        is_end_of_scale = decides[:2].all() or decides[-2:].all()
        decides &= not is_end_of_scale and sizes[decides].sum() > 0.2 * rows.sum()
    return np.asarray(distinct[decides & (shares[is_large & ~decides] < 0.75).all()])

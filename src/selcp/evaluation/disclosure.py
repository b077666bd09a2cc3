"""The rule for summaries: no figure, and no difference of two, is of fewer than five patients.

Every table of a study, a check and a pool is written through `withheld`. How many patients a group
has is a figure of the larger group that holds it, and so stays.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.limits import FEWEST_SHOWN, is_few
from selcp.numerics.arrays import Array, Ints, Keys, Mask

HIDDEN, UNCOUNTED = "hidden", "uncounted"
"""Columns that mark the rows to blank, and those whose very size must go."""
EXACT_FROM = 100
"""The outcomes of fewer patients could be solved for from sixteen digits of a Brier score."""
_NOT_FIGURES = {
    *("n", "patients", "replicates", "references", "effective_references", "threshold", "time"),
    *("rate", "confidence", "cutoff", "certified", "tightest_rate", "n_called", "called"),
    "risk_scale",
}
_OF_ALL_OUTCOMES = r"O:E|flagged|coverage"
_CALLS, _SIDES, _BANDS = ("rule_in", "rule_out"), ("selected", "unselected"), "risk fifth"


def withheld(table: pd.DataFrame) -> pd.DataFrame:
    """Blanks each row that is marked, or whose `n` is too small. Its first column names it.

    Most measures also set the `events` against the others, and so describe the fewer of those.
    """
    if table.empty:
        return unmarked(table)
    table = table[~table[UNCOUNTED]].reset_index(drop=True) if UNCOUNTED in table else table
    size = table.get("n", pd.Series(np.inf, table.index)).astype(float)
    hidden = is_few(size) | table.get(HIDDEN, False)
    table = unmarked(table)
    figures = table.iloc[:, 1:].select_dtypes("number").columns.difference(list(_NOT_FIGURES))
    table = _blank(table, hidden, figures)
    if not {"measure", "events"} <= set(table):
        return table
    events, figures = table["events"].astype(float), figures.difference(["events"])
    is_compared = ~table["measure"].str.match(_OF_ALL_OUTCOMES)
    table = _blank(table, (is_few(events) | is_few(size - events)) & is_compared, figures)
    is_rough = (size < EXACT_FROM) & events.notna()
    return table.assign(**table[figures].mask(is_rough, table[figures].round(3), axis=0))


def shared(table: pd.DataFrame, may_show_patients: bool) -> pd.DataFrame:
    return unmarked(table) if may_show_patients else withheld(table)


def unmarked(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=[HIDDEN, UNCOUNTED], errors="ignore")


def _blank(table: pd.DataFrame, rows: pd.Series, columns: Iterable[str]) -> pd.DataFrame:
    return table.assign(**{name: table[name].mask(rows) for name in columns})


# Choosing groups that differ by enough


def padded(codes: Ints, unnamed: int, keys: Keys) -> Ints:
    """If a handful have the last code, some of the largest group, drawn at random, join them.

    Otherwise everyone less the named groups would be that handful.
    """
    if not (unnamed and is_few(count := (codes == unnamed).sum())):
        return codes
    largest = np.flatnonzero(codes == np.bincount(codes, minlength=unnamed)[:unnamed].argmax())
    moved = largest[np.argsort(keys[largest], kind="stable")[: FEWEST_SHOWN - count]]
    return np.where(np.isin(np.arange(len(codes)), moved), unnamed, codes)


def named_or_padded(codes: Ints, count: int, keys: Keys) -> Ints:
    """As `padded`, if the groups that are too small, and any code of `count`, hold a handful."""
    is_unnamed = np.append(is_few(np.bincount(codes, minlength=count)[:count]), True)[codes]
    if not is_few(is_unnamed.sum()):
        return codes
    return padded(np.where(is_unnamed, count, codes), count, keys)


def spaced(counts: Iterable[float], taken: list[float]) -> Mask:
    """Which points of a running count to show, each in turn. It adds them to those `taken`."""
    taken.sort()
    shown = []
    for count in counts:
        place = bisect_left(taken, count)
        shown.append(not any(is_few(abs(count - t)) for t in taken[max(place - 1, 0) : place + 1]))
        if shown[-1]:
            insort(taken, count)
    return np.array(shown, dtype=bool)


def runs_of_months(dates: Array, fewest: int = FEWEST_SHOWN) -> Array:
    """The last month of each date's run: as few whole months as hold that many of the dates."""
    months, known = dates.astype("datetime64[M]"), ~np.isnat(dates)
    distinct, counts = np.unique(months[known], return_counts=True)
    ends, before = [], 0
    for month, total in zip(distinct, counts.cumsum(), strict=True):
        if month == distinct[-1] or min(total - before, known.sum() - total) >= fewest:
            ends.append(month)
            before = total
    months[known] = np.array(ends, dtype=months.dtype)[np.searchsorted(ends, months[known])]
    return months


# Groups that are given, and add up to one another


class _Cell(NamedTuple):
    site: str
    stratum: str
    side: str
    by: str
    level: str


def marked(coverage: pd.DataFrame) -> pd.DataFrame:
    """Marks the small groups of a coverage table, and others until none follows by subtraction."""
    keys = pd.DataFrame({name: coverage.get(name, "") for name in _Cell._fields}, coverage.index)
    cells = [_Cell(*row) for row in keys.itertuples(index=False)]
    patients = np.minimum(coverage.get("patients", np.inf), coverage["n"])
    # Replicates count a patient several times.
    sizes = dict(
        zip(cells, coverage["n"] * patients.max() / max(coverage["n"].max(), 1), strict=True)
    )
    hidden = {cell for cell, count in zip(cells, patients, strict=True) if is_few(count)}
    uncounted = _uncounted(sizes)
    hidden |= uncounted | set(_bands_beside_a_side(sizes))
    lines = list(_lines(sizes))
    for cell in [cell for cell in sizes if cell.site]:  # the whole may be shown elsewhere
        whole = cell._replace(site="")
        sizes[whole] = sizes.get(whole, 0) + sizes[cell]
    while more := set(filter(None, (_complement(*line, sizes, hidden) for line in lines))):
        hidden |= more
    marks = {HIDDEN: hidden, UNCOUNTED: uncounted}
    return coverage.assign(**{name: [cell in own for cell in cells] for name, own in marks.items()})


def _lines(cells: dict[_Cell, float]) -> Iterator[tuple[_Cell, list[_Cell]]]:
    """Each group, with a set of groups that divide it."""
    tiers = [s for s in dict.fromkeys(c.side for c in cells) if s not in ("all", *_SIDES, *_CALLS)]
    lines: dict[tuple[_Cell, object], list[_Cell]] = defaultdict(list)
    for cell in cells:
        totals = {
            "site": cell._replace(site=""),
            "stratum": cell._replace(stratum=""),
            ("by", cell.by): cell._replace(by="", level=""),
            (cell.side in _SIDES, cell.side in _CALLS): cell._replace(side="all"),
        }
        if cell.side in tiers:
            totals["tier"] = cell._replace(side=_SIDES[cell.side != tiers[-1]])
        for way, total in totals.items():
            if total != cell and (total in cells or way == "site"):
                lines[total, way].append(cell)
    return ((total, parts) for (total, _), parts in lines.items())


def _complement(
    total: _Cell, parts: list[_Cell], sizes: dict[_Cell, float], hidden: set[_Cell]
) -> _Cell | None:
    """The group to hide next, if this sum gives away a hidden group or a handful."""
    shown = [part for part in parts if sizes[part] and part not in hidden]
    unknown = [sizes[cell] for cell in (total, *parts) if cell in hidden and sizes[cell]]
    if rest := round(sizes[total] - sum(sizes[part] for part in parts), 6):
        unknown.append(rest)
    is_alone = len(unknown) == 1 and not rest
    if not (is_alone or (total not in hidden and is_few(sum(unknown)))):
        return None
    return min(shown, key=sizes.__getitem__, default=None if total in hidden else total)


def _uncounted(sizes: dict[_Cell, float]) -> set[_Cell]:
    """The classes on each side, if a side is a handful, or differs from a call by a handful."""
    wholes: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for cell, size in sizes.items():
        if not cell.by and cell.side != "all":
            wholes[cell[:2]][cell.side] = size
    exposed = set()
    for place, own in wholes.items():
        calls = [0, *(own.pop(call) for call in _CALLS if call in own)]
        if any(is_few(abs(side - call)) for side, call in product(own.values(), calls)):
            exposed.add(place)
    return {c for c in sizes if c.by == "label" and c.side != "all" and c[:2] in exposed}


def _bands_beside_a_side(sizes: dict[_Cell, float]) -> Iterator[_Cell]:
    bands = [cell for cell in sizes if cell.by == _BANDS]
    cuts = [size for cell, size in sizes.items() if not cell.by] if bands else []
    for pair, edge in zip(pairwise(bands), accumulate(map(sizes.__getitem__, bands)), strict=False):
        if any(is_few(abs(edge - cut)) for cut in cuts):
            yield from pair

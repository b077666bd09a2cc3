"""Finding a table's header among its first rows, and naming its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest
from typing import TypeVar

from selcp.errors import InputError, SettingNeeded
from selcp.names import fold, listing, suggestion
from selcp.reading.options import Reading

Row = tuple[int, list[str]]
"""A line number and its cells."""

Column = TypeVar("Column")
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")


def header_position(rows: Sequence[Row], wanted: Iterable[str]) -> tuple[int | None, int]:
    """The row that holds most of the `wanted` names, and how many it holds."""
    names = {fold(name) for name in wanted}
    headers = [_joined(rows, position) or cells for position, (_, cells) in enumerate(rows)]
    found = [len(names & {fold(cell) for cell in cells}) for cells in headers]
    if not any(found):
        return None, 0
    filled = [sum(map(bool, cells)) for cells in headers]
    best = [position for position, count in enumerate(found) if count == max(found)]
    # A title such as "Outcome:, biopsy" can hold a name too, but is narrow.
    return next((p for p in best if 2 * filled[p] > max(filled)), best[0]), max(found)


def header_and_rest(
    top: list[Row], wanted: Sequence[str], options: Reading
) -> tuple[list[str], list[Row]]:
    position, _ = header_position(top, [*wanted, *(options.columns or [])])
    if position is not None and not (options.columns and _is_data(top[position][1])):
        joined = _joined(top, position)
        names = [" ".join(name.split()) for name in joined or top[position][1]]
        return names, top[position + (2 if joined else 1) :]
    widest = max((cells for _, cells in top), key=lambda cells: sum(map(bool, cells)))
    if not options.columns:
        raise SettingNeeded(
            f"the table has no column {wanted[0]!r}; {suggestion(wanted[0], widest)}",
            "a file with no header needs data.columns, or --columns (see also data.delimiter and "
            "data.encoding)",
            "columns",
        )
    if any(widest[len(options.columns) :]) or len(widest) < len(options.columns):
        raise InputError(
            f"data.columns names {len(options.columns)} columns, but the rows have {len(widest)} "
            f"({listing(widest, 4)}); name every column, or give the file a header"
        )
    return options.columns, top


def named_columns(header: Sequence[str], columns: Iterable[Column]) -> dict[str, Column]:
    """Unnamed columns are row names or padding. Repeated names are numbered."""
    counts, seen = Counter(header), Counter[str]()
    named = {}
    for name, column in zip(header, columns, strict=True):
        seen[name] += 1
        if not _UNNAMED.fullmatch(name):
            named[f"{name} (#{seen[name]})" if counts[name] > 1 else name] = column
    return named


def _joined(rows: Sequence[Row], position: int) -> list[str] | None:
    """The names in a header of two rows, where `Pressure` spans `systolic` and `diastolic`."""
    if position + 1 == len(rows):
        return None
    pairs = list(zip_longest(rows[position][1], rows[position + 1][1], fillvalue=""))
    spanned = [
        column
        for column, (first, second) in enumerate(pairwise(pairs), 1)
        if all(first) and not second[0] and second[1]
    ]
    is_merged = any(upper and upper == lower for upper, lower in pairs)
    has_single = is_merged or any(upper and not lower for upper, lower in pairs)
    if not (spanned and has_single) or (_is_data(rows[position + 1][1]) and not is_merged):
        return None
    below = {cell for _, cells in rows[position + 2 :] for cell in cells}
    if not is_merged and any(pairs[column][1] in below for column in spanned):
        return None  # a patient, under a header that leaves one column unnamed
    names, group = [], ""
    for upper, lower in pairs:
        group = upper or (group if lower else "")
        names.append(group if lower == group else f"{group} {lower}".strip())
    return names


def _is_data(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.,]+", cell))

"""From rows of cells, as in a text file or a sheet, to a table: where it starts and ends."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice

import numpy as np
import pandas as pd

from selcp import limits
from selcp.errors import InputError
from selcp.files.options import Reading
from selcp.files.table import Table
from selcp.names import fold, listing, suggestion

Row = tuple[int, list[str]]
"""A line number and its cells."""

HEADER_SEARCH_ROWS = 100
TOO_MANY_CELLS = "has more cells than the header"
_CHUNK_CELLS = 500_000
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计"}
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__")


def header_position(rows: Sequence[Row], wanted: Iterable[str]) -> tuple[int | None, int]:
    """The row that holds most of the `wanted` names, and how many it holds."""
    names = {fold(name) for name in wanted}
    found = [len(names & {fold(cell) for cell in cells}) for _, cells in rows]
    if not any(found):
        return None, 0
    filled = [sum(map(bool, cells)) for _, cells in rows]
    best = [position for position, count in enumerate(found) if count == max(found)]
    # A title such as "Outcome:, biopsy" can hold a name too, but is narrow.
    return next((p for p in best if 2 * filled[p] > max(filled)), best[0]), max(found)


def named_columns(header: Sequence[str], columns: Sequence[pd.Series]) -> dict[str, pd.Series]:
    """Unnamed columns are row names or padding. Repeated names are numbered."""
    counts, seen = Counter(header), Counter[str]()
    named = {}
    for name, column in zip(header, columns, strict=True):
        seen[name] += 1
        if not _UNNAMED.fullmatch(name):
            named[f"{name} (#{seen[name]})" if counts[name] > 1 else name] = column
    return named


def first_rows(rows: Iterable[Row]) -> list[Row]:
    return [
        (line, [cell.strip() for cell in cells])
        for line, cells in islice(dropwhile(_is_blank, rows), HEADER_SEARCH_ROWS)
    ]


def _is_blank(row: Row) -> bool:
    cells = row[1]
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def to_table(
    rows: Iterable[Row], wanted: Sequence[str], options: Reading, has_row_names: bool = False
) -> Table:
    rows = iter(rows)
    top = first_rows(rows)
    if not top:
        raise InputError("the file is empty; export it again")
    header, top = _header_and_rest(top, wanted, options)
    header = [""] * has_row_names + header
    width = max(position for position, name in enumerate(header) if name) + 1
    limits.check_table_size(0, width)
    lines: list[int] = []
    faults: dict[int, str] = {}
    gaps: list[int] = []
    chunks: list[list[pd.Series]] = [[] for _ in range(width)]
    remaining = chain(top, rows)
    while block := list(islice(remaining, _CHUNK_CELLS // width)):
        kept = []
        for line, cells in block:
            if _is_blank((line, cells)):
                gaps += [len(lines)] * (len(cells) >= width or width == 1)
                continue
            if len(cells) < width:
                faults[len(lines)] = f"has {len(cells)} of the {width} cells"
                cells = cells + [""] * (width - len(cells))
            elif len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                faults[len(lines)] = TOO_MANY_CELLS
            kept.append(cells)
            lines.append(line)
        limits.check_table_size(len(lines), width)
        for chunk, texts in zip(chunks, zip(*kept, strict=False), strict=False):
            chunk.append(pd.Series(texts, dtype="str").str.strip())
    if not lines:
        raise InputError("the file has a header but no rows; export it again")
    columns = [pd.concat(chunk, ignore_index=True) for chunk in chunks]
    faults |= _summary_rows(columns[0])
    return Table(
        named_columns(header[:width], columns),
        np.array(lines),
        options,
        faults,
        [gap for gap in gaps if gap < len(lines)],
    )


def _header_and_rest(
    top: list[Row], wanted: Sequence[str], options: Reading
) -> tuple[list[str], list[Row]]:
    position, _ = header_position(top, [*wanted, *(options.columns or [])])
    if position is not None and not (options.columns and _is_data(top[position][1])):
        return [" ".join(name.split()) for name in top[position][1]], top[position + 1 :]
    widest = max((cells for _, cells in top), key=lambda cells: sum(map(bool, cells)))
    if not options.columns:
        raise InputError(
            f"the table has no column {wanted[0]!r}; {suggestion(wanted[0], widest)} "
            "(a file with no header needs data.columns; see also data.delimiter and data.encoding)"
        )
    if any(widest[len(options.columns) :]) or len(widest) < len(options.columns):
        raise InputError(
            f"data.columns names {len(options.columns)} columns, but the rows have {len(widest)} "
            f"({listing(widest, 4)}); name every column, or give the file a header"
        )
    return options.columns, top


def _is_data(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[+-]?[\d.,]+", cell) for cell in cells)


def _summary_rows(first_column: pd.Series) -> dict[int, str]:
    last = first_column.iloc[-5:]
    return {
        position: "is a summary row"
        for position, text in last.items()
        if fold(text).rstrip(":") in _SUMMARY_WORDS and (first_column == text).sum() == 1
    }

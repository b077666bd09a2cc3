"""From rows of cells, as in a text file or a sheet, to a table: where it starts and ends."""

from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice

import numpy as np
import pandas as pd

from selcp import limits
from selcp.errors import InputError
from selcp.files.header import Row, header_and_rest, named_columns
from selcp.files.options import Reading
from selcp.files.table import Table
from selcp.names import fold

HEADER_SEARCH_ROWS = 100
TOO_MANY_CELLS = "has more cells than the header"
_CHUNK_CELLS = 500_000
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计"}


def first_rows(rows: Iterable[Row]) -> list[Row]:
    return [
        (line, [cell.strip() for cell in cells])
        for line, cells in islice(dropwhile(_is_blank, rows), HEADER_SEARCH_ROWS)
    ]


def _is_blank(row: Row) -> bool:
    cells = row[1]
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def to_table(
    rows: Iterable[Row],
    wanted: Sequence[str],
    options: Reading,
    has_row_names: bool = False,
    line_count: int = 0,
) -> Table:
    """With `line_count`, a table past the limits is refused before it fills the memory."""
    rows = iter(rows)
    top = first_rows(rows)
    if not top:
        raise InputError("the file is empty; export it again")
    header, top = header_and_rest(top, wanted, options)
    header = [""] * has_row_names + header
    width = max(position for position, name in enumerate(header) if name) + 1
    limits.check_table_size(line_count - top[0][0] + 1 if top else 0, width)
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
        wanted=wanted,
    )


def _summary_rows(first_column: pd.Series) -> dict[int, str]:
    last = first_column.iloc[-5:]
    return {
        position: "is a summary row"
        for position, text in last.items()
        if fold(text).rstrip(":") in _SUMMARY_WORDS and (first_column == text).sum() == 1
    }

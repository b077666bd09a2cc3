"""From rows of cells, as in a text file or a sheet, to a table: where it starts and ends."""

from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp import limits
from selcp.errors import InputError
from selcp.names import fold
from selcp.reading.header import Row, header_and_rest, named_columns
from selcp.reading.options import Reading
from selcp.reading.table import Table

HEADER_SEARCH_ROWS = 100
TOO_MANY_CELLS = "row has more cells than the header"
_BLOCK_CELLS = 100_000
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计"}


def first_rows(rows: Iterable[Row]) -> list[Row]:
    filled = dropwhile(lambda row: _is_blank(row[1]), rows)
    return [
        (line, [cell.strip() for cell in cells])
        for line, cells in islice(filled, HEADER_SEARCH_ROWS)
    ]


def _is_blank(cells: list[str]) -> bool:
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def to_table(
    rows: Iterable[Row],
    wanted: Sequence[str],
    options: Reading,
    has_row_names: bool = False,
    last_line: int = 0,
) -> Table:
    """If the `last_line` is known, too large a table is refused before it fills the memory."""
    rows = iter(rows)
    if not (top := first_rows(rows)):
        raise InputError("the file is empty; export it again")
    header, rest = header_and_rest(top, wanted, options)
    header = ["", *header] if has_row_names else header
    width = max(position for position, name in enumerate(header) if name) + 1
    limits.check_table_size(last_line - top[0][0], width)
    lines: list[int] = []
    blocks, block, faults, gaps = [], [], {}, []
    for line, cells in chain(rest, rows):
        if _is_blank(cells):
            gaps += [line] if len(cells) >= width or width == 1 else []
            continue
        if len(cells) != width:
            if len(cells) < width:
                faults[len(lines)] = f"row has {len(cells)} of the {width} cells"
            elif not _is_blank(cells[len(header) :]):
                faults[len(lines)] = TOO_MANY_CELLS
            cells = (cells + [""] * width)[:width]
        lines.append(line)
        block += cells
        if len(block) > _BLOCK_CELLS:  # Python's strings take many times the memory of Arrow's
            limits.check_table_size(len(lines), width)
            blocks.append(_columns(block, width))
            block = []
    if not lines:
        raise InputError("the file has a header but no rows; export it again")
    chunked = zip(*blocks, _columns(block, width), strict=True)
    columns = [pd.Series(pa.chunked_array(chunks), dtype="str") for chunks in chunked]
    return Table(
        named_columns(header[:width], columns),
        np.array(lines),
        options,
        faults | _summary_rows(columns[0]) | _header_rows(header, columns),
        [gap for gap in gaps if gap < lines[-1]],
        wanted=wanted,
    )


def _columns(cells: list[str], width: int) -> list[pa.Array]:
    stripped = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
    return [stripped[position::width] for position in range(width)]


def _header_rows(header: list[str], columns: list[pd.Series]) -> dict[int, str]:
    """As in files that were pasted together, and under the names in TCGA's tables."""
    named = [(name, column) for name, column in zip(header, columns, strict=False) if name][:2]
    repeats = np.all([(column == name).to_numpy() for name, column in named], axis=0)
    repeats[:2] |= columns[0].iloc[:2].str.startswith("CDE_ID:").to_numpy()
    return dict.fromkeys(np.flatnonzero(repeats).tolist(), "row is a further header")


def _summary_rows(first_column: pd.Series) -> dict[int, str]:
    last = first_column.iloc[-5:]
    return {
        position: "row is a summary row"
        for position, text in last.items()
        if fold(text).rstrip(":") in _SUMMARY_WORDS and (first_column == text).sum() == 1
    }

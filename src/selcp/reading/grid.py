"""From rows of cells, as in a text file or a sheet, to a table: where it starts and ends."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from selcp import limits
from selcp.errors import InputError
from selcp.names import fold
from selcp.numerics.arrays import Ints
from selcp.reading.cell_bytes import stripped
from selcp.reading.header import Row, header_and_rest, named_columns
from selcp.reading.options import Reading
from selcp.reading.table import Table

HEADER_SEARCH_ROWS = 100
TOO_MANY_CELLS = "has more cells than the header"
_CHUNK_CELLS = 20_000
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计"}


def first_rows(rows: Iterable[Row]) -> list[Row]:
    return [
        (line, [cell.strip() for cell in cells])
        for line, cells in islice(dropwhile(_is_blank, rows), HEADER_SEARCH_ROWS)
    ]


def _is_blank(row: Row) -> bool:
    cells = row[1]
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def to_table(rows: Iterable[Row], wanted: Sequence[str], options: Reading) -> Table:
    rows = iter(rows)
    grid = Grid(first_rows(rows), wanted, options)
    grid.add_rows(rows)
    return grid.table()


class Grid:
    """A table that grows from its `top` rows, which hold the header."""

    def __init__(
        self, top: list[Row], wanted: Sequence[str], options: Reading, has_row_names: bool = False
    ) -> None:
        if not top:
            raise InputError("the file is empty; export it again")
        header, rest = header_and_rest(top, wanted, options)
        self.header = ["", *header] if has_row_names else header
        self.width = max(position for position, name in enumerate(self.header) if name) + 1
        limits.check_table_size(0, self.width)
        self._wanted, self._options = wanted, options
        self._count = 0
        self._lines: list[Ints] = []
        self._chunks: list[list[pa.Array]] = [[] for _ in range(self.width)]
        self._faults: dict[int, str] = {}
        self._gaps: list[int] = []
        self.add_rows(rest)

    def add_rows(self, rows: Iterable[Row]) -> None:
        rows, width, named = iter(rows), self.width, len(self.header)
        while block := list(islice(rows, max(500, _CHUNK_CELLS // width))):
            kept: list[list[str]] = []
            lines = []
            for line, cells in block:
                position = self._count + len(kept)
                if _is_blank((line, cells)):
                    if len(cells) >= width or width == 1:
                        self._gaps.append(line)
                    continue
                if len(cells) < width:
                    self._faults[position] = f"has {len(cells)} of the {width} cells"
                    cells = cells + [""] * (width - len(cells))
                elif len(cells) > named and "".join(cells[named:]).strip():
                    self._faults[position] = TOO_MANY_CELLS
                kept.append(cells)
                lines.append(line)
            columns = (pa.array(texts, pa.large_string()) for texts in zip(*kept, strict=False))
            self.add_columns(np.array(lines, dtype=np.int64), map(stripped, columns))

    def add_columns(self, lines: Ints, columns: Iterable[pa.ChunkedArray]) -> None:
        """Rows that are all whole, with their cells stripped."""
        self._count += len(lines)
        limits.check_table_size(self._count, self.width)
        self._lines.append(lines)
        for chunks, column in zip(self._chunks, columns, strict=False):
            chunks += column.chunks

    def table(self) -> Table:
        if not self._count:
            raise InputError("the file has a header but no rows; export it again")
        columns = [pd.Series(pa.chunked_array(chunks), dtype="str") for chunks in self._chunks]
        lines = np.concatenate(self._lines)
        return Table(
            named_columns(self.header[: self.width], columns),
            lines,
            self._options,
            self._faults | _summary_rows(columns[0]) | _header_rows(self.header, columns),
            [gap for gap in self._gaps if gap < lines[-1]],
            wanted=self._wanted,
        )


def _header_rows(header: list[str], columns: list[pd.Series]) -> dict[int, str]:
    """As in files that were pasted together, and under the names in TCGA's tables."""
    named = [(name, column) for name, column in zip(header, columns, strict=False) if name][:2]
    repeats = np.all([(column == name).to_numpy() for name, column in named], axis=0)
    repeats[:2] |= columns[0].iloc[:2].str.startswith("CDE_ID:").to_numpy()
    return dict.fromkeys(np.flatnonzero(repeats).tolist(), "is a further header")


def _summary_rows(first_column: pd.Series) -> dict[int, str]:
    last = first_column.iloc[-5:]
    return {
        position: "is a summary row"
        for position, text in last.items()
        if fold(text).rstrip(":") in _SUMMARY_WORDS and (first_column == text).sum() == 1
    }

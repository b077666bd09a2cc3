"""Splitting delimited text into cells: by blocks where it is regular, else row by row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from selcp.errors import InputError
from selcp.reading.cell_bytes import stripped
from selcp.reading.grid import Grid
from selcp.reading.header import Row, is_number
from selcp.reading.marks import MISSING_MARKS

BLOCK_CHARACTERS = 2**22


def cleaned(line: str) -> str:
    return line.replace("\0", "").removeprefix("\ufeff")


class Records:
    """The rows of an open file, from where the last call left off."""

    def __init__(self, text: TextIO, delimiter: str) -> None:
        self._text, self._delimiter = text, delimiter
        self._line = 1
        self._width = 0

    def rows(self, block: str = "") -> Iterator[Row]:
        """The rows that start in `block`, which was just read; with none, all that are left."""
        last = self._line + block.count("\n") if block else np.inf
        record: list[str] = []

        def recorded(lines: Iterable[str]) -> Iterator[str]:
            for line in map(cleaned, lines):
                record.append(line)
                yield line

        lines = recorded(chain(io.StringIO(block), iter(self._text.readline, "")))
        for cells in csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True):
            start, self._line = self._line, self._line + len(record)
            width = self._width or len(cells)
            if len(record) > 1 and _swallows_rows(record, self._delimiter, width):
                raise InputError(
                    f'line {start} opens a quote (") that runs over the next rows; close it'
                )
            record.clear()
            self._width = max(self._width, len(cells))
            yield start, cells
            if self._line >= last and block.endswith("\n"):
                return

    def fill(self, grid: Grid) -> None:
        while block := self._text.read(BLOCK_CHARACTERS) + self._text.readline():
            if columns := _regular_columns(block, self._delimiter, len(grid.header)):
                start, self._line = self._line, self._line + len(columns[0])
                grid.add_columns(np.arange(start, self._line), columns)
            else:
                grid.add_rows(self.rows(block))


def _regular_columns(block: str, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    """The block's columns if each line is one whole row, which Arrow splits as `csv` would."""
    has_quotes = '"' in block
    if delimiter == " " or not delimiter.isascii() or "\0" in block or "\ufeff" in block:
        return []
    if has_quotes and " " in block and ' "' in block:  # Arrow sees no quote after a space
        return []
    names = [str(position) for position in range(width)]
    content = (block if block.endswith("\n") else block + "\n").encode()
    # Arrow's own memory: its threads must not hold a Python object when the program ends.
    buffer = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(buffer).write(content)
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(buffer),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        return []
    count = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    if len(columns[0]) != count or "\n" in columns[-1][-1].as_py():
        return []
    columns = [stripped(column) for column in columns]
    blank = pc.equal(columns[0], "")
    for column in columns[1:]:
        if pc.any(blank).as_py():
            blank = pc.and_(blank, pc.equal(column, ""))
    return [] if pc.any(blank).as_py() else columns


def _swallows_rows(record: list[str], delimiter: str, width: int) -> bool:
    """Whether a cell of several lines comes of a stray quote, and is not a note."""
    unpadded = (re.sub(r'" +(?=[,;\t|]|$)', '"', line) for line in record)
    try:
        list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote closes the first. Then each line still has the shape of a patient.
    first, *others = (line.strip("\r\n").split(delimiter) for line in record if line.strip())
    if len(first) < max(width, 2) or not others:
        return False
    if len(others) == 1 and any(map(_are_unlike, first, others[0])):
        return False  # two lines have the same shape by chance too often
    return all(len(line) == len(first) and any(map(_have_digits, first, line)) for line in others)


def _have_digits(*cells: str) -> bool:
    return all(re.search(r"\d", cell) for cell in cells)


def _are_unlike(*cells: str) -> bool:
    """A number above a word, where patients would have one or the other."""
    texts = [cell.strip().lower() for cell in cells if '"' not in cell]
    return len({is_number(text) for text in texts if text not in MISSING_MARKS}) > 1

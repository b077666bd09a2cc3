"""Splitting delimited text into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, repeat, tee

from selcp.errors import InputError
from selcp.reading.header import Row, is_number
from selcp.reading.marks import MISSING_MARKS


def cleaned(lines: Iterable[str]) -> Iterator[str]:
    without_nuls = map(str.replace, lines, repeat("\0"), repeat(""))
    return map(str.removeprefix, without_nuls, repeat("\ufeff"))


def records(text: Iterable[str], delimiter: str) -> Iterator[Row]:
    lines, lines_again = tee(cleaned(text))
    reader, start, width = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1, 0
    for cells, first in zip(reader, lines_again, strict=False):
        if further := reader.line_num - start:
            record = [first, *islice(lines_again, further)]
            if _swallows_rows(record, delimiter, width or len(cells)):
                raise InputError(
                    f'line {start} opens a quote (") that runs over the next rows; close it'
                )
        yield start, cells
        start += 1 + further
        if len(cells) > width:
            width = len(cells)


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

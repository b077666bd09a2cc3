"""CSV, TSV and other delimited text."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from selcp import limits
from selcp.errors import InputError
from selcp.files.encoding import MARK_ERRORS, encoding_of
from selcp.files.grid import to_table
from selcp.files.header import Row
from selcp.files.options import Reading
from selcp.files.table import NO_DELIMITER, Table
from selcp.names import find


def read_delimited(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    with path.open("rb") as stream:
        line_ends = sum(block.count(b"\n") for block in iter(lambda: stream.read(2**24), b""))
    limits.check_table_size(line_ends - 1, 1)
    csv.field_size_limit(limits.UNPACKED_BYTES)  # a note can be longer than the default
    encoding = codecs.lookup(options.encoding or encoding_of(path, wanted)).name
    with path.open(encoding=encoding, errors=MARK_ERRORS) as text:
        sample = [_cleaned(line[:50_000]) for line in islice(text, 120)]
        delimiter = options.delimiter or _delimiter(sample, wanted, options)
        text.seek(0)
        rows = _numbered(map(_cleaned, text), delimiter)
        has_row_names = _is_from_write_table(sample, delimiter)
        table = to_table(rows, wanted, options, has_row_names, line_ends)
    table.delimiter, table.encoding = delimiter, encoding
    return table


def _delimiter(sample: list[str], wanted: Sequence[str], options: Reading) -> str:
    import clevercsv

    if not sample:
        return ","
    # From the header on: a title's spaces and commas say nothing of the table.
    found = [sum(name.casefold() in line.casefold() for name in wanted) for line in sample]
    lines = sample[found.index(max(found)) :][:30]
    dialect = clevercsv.Detector().detect("".join(lines), delimiters=list(",;\t| "))
    delimiter = (dialect and dialect.delimiter) or ","
    is_lone_name = find(lines[0].strip().strip('"'), wanted) and sum(map(bool, found)) == 1
    if is_lone_name or len(options.columns or ()) == 1:
        return delimiter if _is_from_write_table(sample, delimiter) else NO_DELIMITER
    return delimiter


def _is_from_write_table(sample: list[str], delimiter: str) -> bool:
    """R's `write.table` gives row names no header cell. A stray cell in every row looks alike,
    so the names must be quoted, or count from 1 where no decimal comma can be the cause."""
    header, *rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True)) or [[]]
    rows = [cells for cells in rows[:20] if cells]
    if not all(len(cells) == len(header) + 1 for cells in rows) or not any(c[-1] for c in rows):
        return False
    counts = [cells[0] for cells in rows] == [str(n + 1) for n in range(len(rows))]
    return sample[1].startswith('"') or (counts and delimiter != ",")


def _cleaned(line: str) -> str:
    return line.replace("\0", "").removeprefix("\ufeff")


def _numbered(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    record: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    start = 1
    for cells in csv.reader(recorded(), delimiter=delimiter, skipinitialspace=True):
        if len(record) > 1 and _swallows_rows(record, delimiter):
            raise InputError(
                f'line {start} opens a quote (") that runs over the next rows; close it'
            )
        yield start, cells
        start += len(record)
        record.clear()


def _swallows_rows(record: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines comes of a stray quote, and is not a note."""
    unpadded = (re.sub(r'" +(?=[,;\t|]|$)', '"', line) for line in record)
    try:
        list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote closes the first. Then each line still has the shape of a patient.
    first, *others = (
        [bool(re.search(r"\d", cell)) for cell in line.split(delimiter)]
        for line in record
        if line.strip()
    )
    return (
        len(first) > 1
        and bool(others)
        and all(len(other) == len(first) and any(map(min, first, other)) for other in others)
    )

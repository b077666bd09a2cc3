"""CSV, TSV and other delimited text."""

import csv
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from selcp import limits
from selcp.names import find, fold
from selcp.reading.encoding import MARK_ERRORS, encoding_of
from selcp.reading.grid import to_table
from selcp.reading.options import Reading
from selcp.reading.records import cleaned, records
from selcp.reading.table import NO_DELIMITER, Table


def read_delimited(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    last_line = _line_ends(path)
    limits.check_table_size(last_line - 1, 1)
    csv.field_size_limit(limits.UNPACKED_BYTES)  # a note can be longer than the default
    encoding, is_doubtful = encoding_of(path, wanted, options)
    with path.open(encoding=encoding, errors=MARK_ERRORS) as text:
        sample = [line[:50_000] for line in cleaned(islice(text, 120))]
        delimiter = options.delimiter or _delimiter(sample, wanted, options)
        text.seek(0)
        has_row_names = _is_from_write_table(sample, delimiter)
        table = to_table(records(text, delimiter), wanted, options, has_row_names, last_line)
    table.delimiter, table.encoding, table.doubts_encoding = delimiter, encoding, is_doubtful
    return table


def _line_ends(path: Path) -> int:
    with path.open("rb") as stream:
        return sum(block.count(b"\n") for block in iter(lambda: stream.read(2**18), b""))


def _delimiter(sample: list[str], wanted: Sequence[str], options: Reading) -> str:
    if not sample:
        return ","
    # From the header on: a title's spaces and commas say nothing of the table.
    found = [sum(name.casefold() in line.casefold() for name in wanted) for line in sample]
    lines = sample[found.index(max(found)) :][:30]
    headers = [line for line, count in zip(sample, found, strict=True) if count == max(found) > 0]
    delimiter = _parts_the_names(headers, wanted) or _detected(lines)
    is_lone_name = find(lines[0].strip().strip('"'), wanted) and sum(map(bool, found)) == 1
    if is_lone_name or len(options.columns or ()) == 1:
        return delimiter if _is_from_write_table(sample, delimiter) else NO_DELIMITER
    return delimiter


def _parts_the_names(headers: list[str], wanted: Sequence[str]) -> str | None:
    """The one delimiter that sets the wanted names apart."""
    names = {fold(name) for name in wanted}
    rows = {mark: csv.reader(headers, delimiter=mark, skipinitialspace=True) for mark in ",;\t|"}
    fitting = [
        mark
        for mark in rows
        if any(len(cells) > 1 and names <= set(map(fold, cells)) for cells in rows[mark])
    ]
    return fitting[0] if len(fitting) == 1 else None


def _detected(lines: list[str]) -> str:
    import clevercsv  # takes half as long as scoring a few patients, and is seldom needed

    dialect = clevercsv.Detector().detect("".join(lines), delimiters=list(",;\t| "))
    return (dialect and dialect.delimiter) or ","


def _is_from_write_table(sample: list[str], delimiter: str) -> bool:
    """R's `write.table` gives row names no header cell. A stray cell in every row looks alike,
    so the names must be quoted, or count from 1 where no decimal comma can be the cause."""
    header, *rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True)) or [[]]
    rows = [cells for cells in rows[:20] if cells]
    if not all(len(cells) == len(header) + 1 for cells in rows) or not any(c[-1] for c in rows):
        return False
    counts = [cells[0] for cells in rows] == [str(n + 1) for n in range(len(rows))]
    return sample[1].startswith('"') or (counts and delimiter != ",")

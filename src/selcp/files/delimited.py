"""CSV, TSV and other delimited text."""

import csv
import math
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from selcp import limits
from selcp.errors import InputError
from selcp.files.grid import Row, to_table
from selcp.files.options import Reading
from selcp.files.table import Table

# Left to choose among all code pages, the detector takes short text for rare ones.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


def read_delimited(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    if zipfile.is_zipfile(path):
        raise InputError(f"{path.name} is a zip archive; unzip it, or set data.member")
    with path.open("rb") as stream:
        line_ends = sum(block.count(b"\n") for block in iter(lambda: stream.read(2**24), b""))
    limits.check_table_size(line_ends - 1, 1)
    with path.open(encoding=options.encoding or _encoding(path)) as text:
        sample = [_cleaned(line[:50_000]) for line in islice(text, 120)]
        delimiter = options.delimiter or _delimiter(sample, wanted)
        text.seek(0)
        reader = csv.reader(map(_cleaned, text), delimiter=delimiter, skipinitialspace=True)
        table = to_table(
            _numbered(reader), wanted, options, _is_from_write_table(sample, delimiter)
        )
    table.delimiter = delimiter
    return table


def _encoding(path: Path) -> str:
    """The detector's ranking, except that it can put a code page above valid UTF-8."""
    import charset_normalizer

    matches = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not matches:
        raise InputError(f"{path.name} is not text in a usual encoding; set data.encoding")
    # UTF-16 with no BOM can be valid UTF-8 too, but has a NUL in its first character.
    return min(
        matches, key=lambda match: match.encoding != "utf_8" or b"\0" in match.raw[:2]
    ).encoding


def _delimiter(sample: list[str], wanted: Sequence[str]) -> str:
    import clevercsv

    # From the header on: a title's spaces and commas say nothing of the table.
    found = [sum(name.casefold() in line.casefold() for name in wanted) for line in sample]
    lines = sample[found.index(max(found)) :][:30]
    dialect = clevercsv.Detector().detect("".join(lines), delimiters=list(",;\t| "))
    return (dialect and dialect.delimiter) or ","


def _is_from_write_table(sample: list[str], delimiter: str) -> bool:
    """R's `write.table` gives row names no header cell. A stray cell in every row looks alike,
    so the names must be quoted, or count from 1 where no decimal comma can be the cause."""
    header, *rows = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
    rows = [cells for cells in rows[:20] if cells]
    if not all(len(cells) == len(header) + 1 for cells in rows) or not any(c[-1] for c in rows):
        return False
    counts = [cells[0] for cells in rows] == [str(n + 1) for n in range(len(rows))]
    return sample[1].startswith('"') or (counts and delimiter != ",")


def _cleaned(line: str) -> str:
    return line.replace("\0", "").removeprefix("\ufeff")


def _numbered(reader: Any) -> Iterator[Row]:
    end = 0
    for cells in reader:
        start, end = end + 1, reader.line_num
        # An unclosed quote swallows the following patients into one cell.
        if end > start and any(
            cell.count(reader.dialect.delimiter) >= max(1, len(cells) - 1) * (end - start)
            and "\n" in cell
            for cell in cells
        ):
            raise InputError(
                f'line {start} opens a quote (") that runs over the next rows; close it'
            )
        yield start, cells

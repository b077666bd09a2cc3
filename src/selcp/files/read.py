"""Reading a table from any supported file. The one entry point is `read_table`."""

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp import limits
from selcp.errors import InputError
from selcp.files.grid import Row, first_rows, header_position, named_columns, to_table
from selcp.files.table import EITHER_WAY, Table
from selcp.names import find, listing, suggestion
from selcp.study.blocks import Reading

_EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_STATISTICAL = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}
# Left to choose among all code pages, the detector takes short Western text for rare ones.
_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "gb18030",
    "cp1252",
    "cp1251",
    "cp932",
    "cp949",
]


def read_table(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    """`wanted` names columns that the table must have, which is how its header is found."""
    if not path.is_file():
        raise InputError(f"there is no file {path}; check the path")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty; export it again")
    limits.check_unpacked_size(path.stat().st_size)
    suffix = path.suffix.lower()
    try:
        if suffix in _EXCEL:
            return _read_excel(path, wanted, options)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, options)
        if suffix in _STATISTICAL:
            return _read_statistical(path, _STATISTICAL[suffix], options)
        return _read_delimited(path, wanted, options)
    except (InputError, MemoryError):
        raise
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path.name} is not text in that encoding ({error}); set data.encoding"
        ) from None
    except Exception as error:  # every reader has error types of its own for a damaged file
        raise InputError(
            f"{path.name} cannot be read as {suffix or 'text'} ({error}); export it again, and "
            "check that its extension fits its format"
        ) from error


def from_frame(frame: pd.DataFrame, options: Reading) -> Table:
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    texts = [
        pd.Series(["" if pd.isna(cell) else _cell_text(cell) for cell in column], dtype="str")
        if column.dtype == object
        else _column_text(pa.array(column))
        for column in columns
    ]
    return _typed_table([str(name) for name in frame.columns], texts, len(frame), options)


def _read_delimited(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    import charset_normalizer
    import clevercsv

    if zipfile.is_zipfile(path):
        raise InputError(f"{path.name} is a zip archive; set data.member, or name a workbook .xlsx")
    with path.open("rb") as stream:
        line_ends = sum(block.count(b"\n") for block in iter(lambda: stream.read(2**24), b""))
    limits.check_table_size(line_ends - 1, 1)
    encoding = options.encoding
    if not encoding:
        match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if match is None:
            raise InputError(f"{path.name} is not text in a usual encoding; set data.encoding")
        encoding = match.encoding
        del match  # it holds the whole file
    with path.open(encoding=encoding) as text:
        sample = [_cleaned(line[:50_000]) for line in islice(text, 120)]
        delimiter = options.delimiter
        if not delimiter:
            # From the header on: a title's spaces and commas say nothing of the table.
            start = next(
                (
                    i
                    for i, line in enumerate(sample)
                    if all(w.casefold() in line.casefold() for w in wanted)
                ),
                0,
            )
            dialect = clevercsv.Detector().detect(
                "".join(sample[start:][:30]), delimiters=list(",;\t| ")
            )
            delimiter = (dialect and dialect.delimiter) or ","
        text.seek(0)
        reader = csv.reader(map(_cleaned, text), delimiter=delimiter, skipinitialspace=True)
        # R leaves the header a cell short, but so do unquoted decimal commas.
        row_names = delimiter != "," or sample[-1].startswith('"')
        table = to_table(_numbered(reader), wanted, options, row_names)
    table.delimiter = delimiter
    return table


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


def _read_excel(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_workbook_size(path)
    book = CalamineWorkbook.from_path(path)

    def rows(name: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        for line, cells in enumerate(sheet.iter_rows() if sheet.height else [], 1):
            yield line, [_cell_text(cell) for cell in cells]

    names = book.sheet_names
    if options.sheet:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        chosen = find(options.sheet, names) or numbered.get(options.sheet)
        if not chosen:
            raise InputError(
                f"there is no sheet {options.sheet!r}; {suggestion(options.sheet, names)}"
            )
        return to_table(rows(chosen), wanted, options)
    tops = {name: top for name in names if (top := first_rows(rows(name)))}
    found = {name: header_position(top, wanted)[1] for name, top in tops.items()}
    best = [name for name in found if found[name] == max(found.values())] or names[:1]
    if len(best) > 1:
        raise InputError(
            f"the table could be on the sheets {listing(best)}; name one with data.sheet "
            "(--sheet on the command line)"
        )
    return to_table(rows(best[0]), wanted, options)


def _check_workbook_size(path: Path) -> None:
    """Before it is opened: a sheet is unpacked whole, out to its furthest cell."""
    with zipfile.ZipFile(path) as book:
        limits.check_unpacked_size(sum(member.file_size for member in book.infolist()))
        for name in (name for name in book.namelist() if "worksheets/" in name):
            with book.open(name) as sheet:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if extent:
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
                fix = "delete the stray cells far below or beside the table"
                limits.require_within(columns * int(extent[2]), limits.CELLS, "cells", fix)


def _cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = str(int(cell)) if cell.is_integer() else repr(float(cell))
    return text + "0" if re.fullmatch(EITHER_WAY, text) else text  # this point is no thousands mark


def _read_parquet(path: Path, options: Reading) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        about, names = file.metadata, file.schema_arrow.names
        limits.check_table_size(about.num_rows, len(names))
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
        columns = file.read().columns
    return _typed_table(names, [_column_text(c) for c in columns], about.num_rows, options)


def _read_statistical(path: Path, kind: str, options: Reading) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, about = read(path, metadataonly=True)
    limits.check_table_size(about.number_rows or 0, about.number_columns)
    frame, about = read(path, **({"encoding": options.encoding} if options.encoding else {}))
    table = from_frame(frame, options)
    for name, labels in about.variable_value_labels.items():
        by_code = {_cell_text(code): label for code, label in labels.items()}
        # Labels on a few values, such as the ends of a scale, leave the column numeric.
        if set(table.cells[name].unique()) <= {"", *by_code}:
            table.value_labels[name] = by_code
    return table


def _column_text(column: Any) -> pd.Series:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pd.Series(map(str, column.to_pylist()), dtype="str")
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        # Whole numbers may be ids, which must not turn into 1.2e+10.
        integers = pc.if_else(whole, column, None).cast(pa.int64(), safe=False)
        column = pc.coalesce(integers.cast(pa.string()), column.cast(pa.string()))
    return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str").str.strip()


def _typed_table(names: list[str], columns: list[pd.Series], rows: int, options: Reading) -> Table:
    cells = named_columns([" ".join(name.split()) for name in names], columns)
    # A declared decimal comma is for text files; typed numbers were spelt here, with a point.
    return Table(cells, np.arange(1, rows + 1), options.model_copy(update={"decimal": None}))

"""Tables whose cells have types: DataFrames, Parquet, SPSS, Stata and SAS."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp import limits
from selcp.files.grid import named_columns
from selcp.files.options import Reading
from selcp.files.table import EITHER_WAY, Table


def from_frame(frame: pd.DataFrame, options: Reading) -> Table:
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    texts = [
        pd.Series(["" if pd.isna(cell) else cell_text(cell) for cell in column], dtype="str")
        if column.dtype == object
        else _column_text(pa.array(column))
        for column in columns
    ]
    return _typed_table([str(name) for name in frame.columns], texts, len(frame), options)


def cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = str(int(cell)) if cell.is_integer() else repr(float(cell))
    return text + "0" if re.fullmatch(EITHER_WAY, text) else text  # this point is no thousands mark


def read_parquet_table(path: Path, options: Reading) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        about, names = file.metadata, file.schema_arrow.names
        limits.check_table_size(about.num_rows, len(names))
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
        columns = file.read().columns
    return _typed_table(names, [_column_text(c) for c in columns], about.num_rows, options)


def read_statistical(path: Path, kind: str, options: Reading) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, about = read(path, metadataonly=True)
    limits.check_table_size(about.number_rows or 0, about.number_columns)
    frame, about = read(path, **({"encoding": options.encoding} if options.encoding else {}))
    table = from_frame(frame, options)
    for name, labels in about.variable_value_labels.items():
        by_code = {cell_text(code): label for code, label in labels.items()}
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

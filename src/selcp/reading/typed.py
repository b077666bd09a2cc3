"""Tables whose cells have types: DataFrames and Parquet files."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from selcp import limits
from selcp.errors import InputError
from selcp.numerics.arrays import Floats
from selcp.numerics.texts import text_column
from selcp.reading.encoding import MARK_ERRORS, codec_of
from selcp.reading.header import named_columns
from selcp.reading.numerals import EITHER_WAY
from selcp.reading.options import Reading
from selcp.reading.table import LazyColumns, Table, UnreadableColumn


def from_frame(frame: pd.DataFrame, options: Reading) -> Table:
    columns = [column for _, column in frame.items()]
    dtypes = [column.dtype for column in columns]
    kinds = (getattr(dtype, "categories", None) for dtype in dtypes)
    is_number = [
        pd.api.types.is_numeric_dtype(dtype if levels is None else levels)
        for dtype, levels in zip(dtypes, kinds, strict=True)
    ]
    names = [str(name) for name in frame.columns]
    return typed_table(
        names,
        is_number,
        lambda at: series_text(columns[at]),
        len(frame),
        options,
        lambda at: _exact_numbers(columns[at]),
    )


def _exact_numbers(column: pd.Series) -> Floats | None:
    """A narrower float goes through text, so that it means the 0.1 that it shows."""
    return column.to_numpy(np.float64) if column.dtype in (np.float64, np.int64) else None


def cell_text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if isinstance(cell, bytes):
        cell = cell.decode(errors=MARK_ERRORS)
    if not isinstance(cell, float | Decimal):
        return str(cell).strip()
    if isinstance(cell, float):
        cell = int(cell) if cell.is_integer() else float(cell)
    text = str(cell)
    return text + "0" if re.fullmatch(EITHER_WAY, text) else text  # this point is no thousands mark


def read_parquet_table(path: Path, options: Reading) -> Table:
    """A file, or a folder of parts."""
    partitioning = "hive" if path.is_dir() else None
    parts = ds.dataset(path, partitioning=partitioning)
    if not parts.files:
        raise InputError(f"the folder {path.name} holds no Parquet files; check the path")
    about = [part.metadata for part in parts.get_fragments()]
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    if len(about) > 1:  # else the first part would decide the columns and their types
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        parts = ds.dataset(path, schema, partitioning=partitioning)
    rows, names = sum(part.num_rows for part in about), parts.schema.names
    limits.check_table_size(rows, len(names))
    groups = (part.row_group(group) for part in about for group in range(part.num_row_groups))
    limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
    is_number = [pa.types.is_floating(k) or pa.types.is_decimal(k) for k in parts.schema.types]
    columns = parts.to_table().columns
    codec = codec_of(options.encoding or "utf-8").name
    return typed_table(names, is_number, lambda at: arrow_text(columns[at], codec), rows, options)


def series_text(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):  # a type that Arrow lacks
            return arrow_text(pa.array(column))
    pairs = zip(column, column.isna(), strict=True)
    return pd.Series(["" if absent else cell_text(cell) for cell, absent in pairs], dtype="str")


def arrow_text(column: Any, encoding: str = "utf-8") -> pd.Series:
    """`encoding` is for text that is stored as bytes, as Impala and Hive do."""
    if pa.types.is_nested(column.type):
        return pd.Series(map(str, column.to_pylist()), dtype="str")
    if encoding != "utf-8" and "binary" in str(column.type):
        column = pa.array([cell and cell.decode(encoding) for cell in column.to_pylist()], "str")
    if pa.types.is_duration(column.type):
        column = pa.array(column.to_pandas() / pd.Timedelta(days=1))
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        # Whole numbers may be ids, which must not turn into 1.2e+10.
        integers = pc.if_else(whole, column, None).cast(pa.int64(), safe=False)
        column = pc.coalesce(integers.cast(pa.string()), column.cast(pa.string()))
    texts = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    return pd.Series(text_column(texts.fill_null("") if texts.null_count else texts), copy=False)


def typed_table(
    names: Sequence[str],
    is_number: Sequence[bool],
    text_at: Callable[[int], pd.Series],
    rows: int,
    options: Reading,
    numbers_at: Callable[[int], Floats | None] = lambda at: None,
) -> Table:
    positions = named_columns([" ".join(name.split()) for name in names], range(len(names)))

    def text_of(name: str) -> pd.Series:
        try:
            return text_at(positions[name])
        except (MemoryError, UnreadableColumn):
            raise
        except Exception as error:  # each library has error types of its own
            raise UnreadableColumn(
                f"column {name!r} cannot be read ({error}); leave it out of data.features, "
                "or if it is text, set data.encoding"
            ) from error

    return Table(
        LazyColumns(positions, text_of),
        np.arange(1, rows + 1),
        # A declared decimal comma is for text files; typed numbers were spelt here, with a point.
        options.model_copy(update={"decimal": None}),
        typed_numbers={name for name, position in positions.items() if is_number[position]},
        typed_values=lambda name: numbers_at(positions[name]),
    )

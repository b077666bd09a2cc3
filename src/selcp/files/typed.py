"""Tables whose cells have types: DataFrames, Parquet, SPSS, Stata and SAS."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp import limits
from selcp.errors import InputError
from selcp.files.header import named_columns
from selcp.files.numerals import EITHER_WAY
from selcp.files.options import Reading
from selcp.files.table import Table, UnreadableColumn


class _Columns(Mapping[str, pd.Series]):
    """Each becomes text when it is first used, so that an unused one can't fail."""

    def __init__(self, positions: dict[str, int], text_at: Callable[[int], pd.Series]) -> None:
        self._positions, self._text_at = positions, text_at
        self._texts: dict[str, pd.Series] = {}

    def __getitem__(self, name: str) -> pd.Series:
        position = self._positions[name]
        if name not in self._texts:
            try:
                self._texts[name] = self._text_at(position)
            except MemoryError:
                raise
            except Exception as error:  # each library has error types of its own
                raise UnreadableColumn(
                    f"column {name!r} cannot be read ({error}); leave it out of data.features, "
                    "or if it is text, set data.encoding"
                ) from error
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


def from_frame(frame: pd.DataFrame, options: Reading) -> Table:
    kinds = (getattr(dtype, "categories", None) for dtype in frame.dtypes)
    is_number = [
        pd.api.types.is_numeric_dtype(dtype if levels is None else levels)
        for dtype, levels in zip(frame.dtypes, kinds, strict=True)
    ]
    names = [str(name) for name in frame.columns]
    return _typed_table(
        names, is_number, lambda at: _series_text(frame.iloc[:, at]), len(frame), options
    )


def cell_text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float | Decimal):
        return str(cell).strip()
    if isinstance(cell, float):
        cell = int(cell) if cell.is_integer() else float(cell)
    text = str(cell)
    return text + "0" if re.fullmatch(EITHER_WAY, text) else text  # this point is no thousands mark


def read_parquet_table(path: Path, options: Reading) -> Table:
    """A file, or a folder of parts."""
    import pyarrow.dataset as ds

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
    return _typed_table(names, is_number, lambda at: _arrow_text(columns[at]), rows, options)


def read_statistical(path: Path, kind: str, options: Reading) -> Table:
    import pyreadstat

    def read(**choices: Any) -> Any:
        encoding = {"encoding": options.encoding} if options.encoding else {}
        return getattr(pyreadstat, f"read_{kind}")(path, **encoding, **choices)

    _, about = read(metadataonly=True)
    limits.check_table_size(about.number_rows or 0, about.number_columns)
    names, types = about.column_names, about.readstat_variable_types
    try:
        frame = read()[0]
    except (pyreadstat.ReadstatError, ValueError, OverflowError):
        # A date or a text that can't be read may be in an unused column.
        numeric = [name for name in names if types[name] != "string"]
        frame = read(usecols=numeric, disable_datetime_conversion=True)[0][[]]

    def text_at(position: int) -> pd.Series:
        name = names[position]
        column = (frame if name in frame else read(usecols=[name])[0])[name]
        # Stata's usual type has single precision: widened, its 0.7 is 0.699999988.
        is_single = types[name] == "float" and column.dtype == np.float64
        return _series_text(column.astype(np.float32) if is_single else column)

    is_number = [types[name] != "string" for name in names]
    table = _typed_table(names, is_number, text_at, len(frame), options)
    table.encoding = (options.encoding or about.file_encoding or "utf-8").lower()
    for name, labels in about.variable_value_labels.items():
        by_code = {cell_text(code): label for code, label in labels.items()}
        # Labels on a few values, such as the ends of a scale, leave the column numeric.
        if name in table.cells:
            with suppress(UnreadableColumn):
                if set(table.cells[name].unique()) <= {"", *by_code}:
                    table.value_labels[name] = by_code
    return table


def _series_text(column: pd.Series) -> pd.Series:
    if column.dtype != object:
        with suppress(pa.ArrowException, TypeError):  # a type that Arrow lacks
            return _arrow_text(pa.array(column))
    pairs = zip(column, column.isna(), strict=True)
    return pd.Series(["" if absent else cell_text(cell) for cell, absent in pairs], dtype="str")


def _arrow_text(column: Any) -> pd.Series:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pd.Series(map(str, column.to_pylist()), dtype="str")
    if pa.types.is_duration(column.type):
        column = pa.array(column.to_pandas() / pd.Timedelta(days=1))
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        # Whole numbers may be ids, which must not turn into 1.2e+10.
        integers = pc.if_else(whole, column, None).cast(pa.int64(), safe=False)
        column = pc.coalesce(integers.cast(pa.string()), column.cast(pa.string()))
    return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str").str.strip()


def _typed_table(
    names: Sequence[str],
    is_number: Sequence[bool],
    text_at: Callable[[int], pd.Series],
    rows: int,
    options: Reading,
) -> Table:
    positions = named_columns([" ".join(name.split()) for name in names], range(len(names)))
    return Table(
        _Columns(positions, text_at),
        np.arange(1, rows + 1),
        # A declared decimal comma is for text files; typed numbers were spelt here, with a point.
        options.model_copy(update={"decimal": None}),
        typed_numbers={name for name, position in positions.items() if is_number[position]},
    )

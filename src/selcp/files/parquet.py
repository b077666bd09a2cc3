"""Parquet files that carry, as JSON in their metadata, what made them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from selcp.numerics.arrays import Array, Ints
from selcp.numerics.draws import alike

_KEY = b"selcp"


def write_parquet(frame: pd.DataFrame, path: Path, metadata: dict[str, Any]) -> None:
    lists = set_columns(frame)
    table = pa.Table.from_pandas(frame.drop(columns=lists), preserve_index=False)
    for name in lists:
        table = table.add_column(frame.columns.get_loc(name), name, _lists_of_text(frame[name]))
    for position, column in enumerate(table.schema):
        if pa.types.is_null(column.type):  # text that happens to be empty in every row
            table = table.set_column(position, column.name, table[position].cast(pa.string()))
    # Plain text for R and DuckDB; Parquet compresses the repeats by itself.
    table = table.replace_schema_metadata({_KEY: json.dumps(metadata, ensure_ascii=False)})
    with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(table.schema.metadata)


def _lists_of_text(column: pd.Series) -> pa.Array:
    sets, codes = distinct_sets(column)
    return pa.array(sets, pa.list_(pa.string()), from_pandas=True).take(codes)


def distinct_sets(column: pd.Series) -> tuple[Array, Ints]:
    """Patients share a few lists of labels. These are those lists, and which each patient has."""
    cells = column.to_numpy()
    examples, codes = alike(np.fromiter(map(id, cells), np.int64, len(cells)))
    return cells[examples], codes


def set_columns(frame: pd.DataFrame) -> list[str]:
    return [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.name == "object" and name.endswith("set")
    ]


def read_parquet(path: Path, **options: Any) -> pd.DataFrame:
    # Arrow's own file: given a path, it takes a folder named `a=b` for a column, and given a
    # Python file object, its threads can abort the interpreter at exit.
    with pa.OSFile(str(path)) as file:
        return pq.read_table(file, **options).to_pandas()


def read_all(paths: list[Path]) -> pd.DataFrame:
    return pd.concat(map(read_parquet, paths), ignore_index=True)


def read_metadata(path: Path) -> dict[str, Any]:
    return dict(json.loads((pq.read_metadata(path).metadata or {}).get(_KEY, "{}")))


def codes_of(names: pd.Series, levels: list[str]) -> Ints:
    """Categories are stored as plain text. A missing one has the code -1."""
    positions, seen = pd.factorize(names)
    return np.asarray(np.append(pd.Index(levels).get_indexer(seen), -1)[positions])

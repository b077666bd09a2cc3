"""What a job asks a cluster for. Each retry asks for more."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

BASE_MEMORY_MB, MOST_MEMORY_MB = 1000, 24_000
# Memory for a byte of text, and for a cell, with three times the room that `clean` needed.
PER_TEXT_BYTE, PER_CELL, PER_WORKBOOK_BYTE = 40, 100, 8
SMALL_BYTES = 100_000
BASE_MINUTES, MINUTES_PER_INPUT_MB = 10, 0.1
MINUTES_PER_REPLICATE, MINUTES_PER_REPLICATE_AND_MB = 0.04, 0.01


def memory(wildcards: Any, input: Any, attempt: int) -> int:
    needed = sum(_once_read(Path(path)) for path in input) / 1e6
    return int(attempt * min(BASE_MEMORY_MB + needed, MOST_MEMORY_MB))


def _once_read(path: Path) -> float:
    """Bytes of memory. A packed file can be a hundredth of what it holds, so we look inside."""
    if path.is_dir():
        return sum(map(_once_read, path.iterdir()))
    size = path.stat().st_size  # Snakemake asks again once a missing input is there
    if size < SMALL_BYTES:
        return size * PER_TEXT_BYTE
    with path.open("rb") as stream, suppress(ValueError, OSError, zipfile.BadZipFile):
        start = stream.read(4)
        if start == b"PAR1":
            about = pq.read_metadata(path)
            return float(about.num_rows * about.num_columns * PER_CELL)
        if start.startswith(b"PK"):
            with zipfile.ZipFile(path) as book:
                return sum(member.file_size for member in book.infolist()) * PER_WORKBOOK_BYTE
        if start.startswith(b"\x1f\x8b"):  # gzip ends with its unpacked size
            stream.seek(-4, 2)
            size = max(size, int.from_bytes(stream.read(4), "little"))
    return size * PER_TEXT_BYTE


def minutes(wildcards: Any, input: Any, attempt: int) -> int:
    replicates = int(wildcards.get("stop", 0)) - int(wildcards.get("start", 0))
    each = MINUTES_PER_REPLICATE + MINUTES_PER_REPLICATE_AND_MB * input.size_mb
    return int(attempt * (BASE_MINUTES + MINUTES_PER_INPUT_MB * input.size_mb + replicates * each))

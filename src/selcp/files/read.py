"""Reading a table from any supported file."""

from collections.abc import Sequence
from pathlib import Path

from selcp import limits
from selcp.errors import InputError
from selcp.files.delimited import read_delimited
from selcp.files.excel import read_excel
from selcp.files.options import Reading
from selcp.files.table import Table
from selcp.files.typed import read_parquet_table, read_statistical

_EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_STATISTICAL = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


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
            return read_excel(path, wanted, options)
        if suffix in (".parquet", ".pq"):
            return read_parquet_table(path, options)
        if suffix in _STATISTICAL:
            return read_statistical(path, _STATISTICAL[suffix], options)
        return read_delimited(path, wanted, options)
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

"""Reading a table from any supported file."""

import gzip
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from selcp import limits
from selcp.errors import InputError, SettingNeeded
from selcp.names import listing
from selcp.reading.archive import unpack
from selcp.reading.delimited import read_delimited
from selcp.reading.excel import read_excel
from selcp.reading.options import Reading
from selcp.reading.table import Table
from selcp.reading.typed import read_parquet_table

_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), "workbook"),
    **{f".{kind}": kind for kind in ("parquet", "sav", "por", "dta", "sas7bdat")},
    **{".pq": "parquet", ".zsav": "sav", ".xpt": "xport"},
}
_HIDDEN = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX/|~\$|thumbs\.db$|desktop\.ini$)")
# A download often has no extension, or the wrong one.
_BY_FIRST_BYTES = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*": "xport",
    **dict.fromkeys(
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*", b"RIFF"), "a picture"
    ),
    b"%PDF": "a PDF",
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
}


def read_table(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    """`wanted` names columns that the table must have, which is how its header is found."""
    if not path.exists():
        raise InputError(f"there is no file {path}; check the path")
    try:
        if path.is_dir():
            return read_parquet_table(path, options)
        if not path.is_file() or not path.stat().st_size:
            raise InputError(f"{path.name} is empty; export it again")
        limits.check_unpacked_size(path.stat().st_size)
        with TemporaryDirectory() as scratch:
            return _read_file(_unpacked(path, Path(scratch)), wanted, options)
    except (InputError, MemoryError):
        raise
    except (UnicodeError, LookupError) as error:
        cause = f"{path.name} is not text in that encoding ({error})"
        raise SettingNeeded(cause, "set data.encoding", "encoding") from None
    except Exception as error:  # every reader has error types of its own for a damaged file
        kind = "a folder of Parquet parts" if path.is_dir() else path.suffix.lower() or "text"
        fix = "set data.encoding" if "encoding" in str(error) else "export it again"
        raise InputError(
            f"{path.name} cannot be read as {kind} ({error}); {fix}, and check that its extension "
            "fits its format"
        ) from error


def _kind(path: Path) -> str | None:
    with path.open("rb") as stream:
        start = stream.read(80)
    if b" SPSS PORT FILE" in start:
        return "por"
    kinds = (kind for first, kind in _BY_FIRST_BYTES.items() if start.startswith(first))
    return next(kinds, _BY_SUFFIX.get(path.suffix.lower()))


def _read_file(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    kind = _kind(path)
    if kind in ("a picture", "a PDF"):
        raise InputError(f"{path.name} is {kind}, not a table; export the table as CSV or Excel")
    if kind == "workbook":
        return read_excel(path, wanted, options)
    if kind == "parquet":
        return read_parquet_table(path, options)
    if kind is None or kind == "gzip":
        return read_delimited(path, wanted, options)
    from selcp.reading.statistical import read_statistical  # a tenth of a short command

    return read_statistical(path, kind, options)


def _only_member(archive: Path) -> str | None:
    """None for a workbook. Hidden files, such as a Mac adds, don't count."""
    with zipfile.ZipFile(archive) as zipped:
        names = [member.filename for member in zipped.infolist() if not member.is_dir()]
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return None
    if len(shown := [name for name in names if not _HIDDEN.search(name)]) != 1:
        raise SettingNeeded(
            f"{archive.name} is a zip archive of {listing(shown) or 'nothing'}",
            "unzip it, or name the table with data.member (--member on the command line)",
            "member",
        )
    return shown[0]


def _unpacked(path: Path, folder: Path) -> Path:
    kind = _kind(path)
    if kind == "workbook" and zipfile.is_zipfile(path) and (member := _only_member(path)):
        return unpack(path, member, folder / Path(member).name)
    if kind != "gzip":
        return path
    target = folder / path.name.removesuffix(".gz")
    with gzip.open(path) as packed, target.open("wb") as unpacked:
        while block := packed.read(2**24):
            limits.check_unpacked_size(unpacked.tell() + len(block))
            unpacked.write(block)
    return target

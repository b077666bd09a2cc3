"""Getting the table: from a cache, a URL or a zip archive, checked against its hash."""

import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pooch

from selcp import limits
from selcp.errors import InputError
from selcp.files.atomic import sha256_of
from selcp.reading.archive import unpack
from selcp.reading.options import Source


def fetch(source: Source, target: Path, caches: Iterable[Path]) -> None:
    """Write the table to `target`. The hash may be that of the archive or of its member."""
    with TemporaryDirectory() as scratch:
        found = source.path or _cached(source.sha256, caches)
        file = found or _download(str(source.url), Path(scratch, "download"))
        hashes = [sha256_of(file)]
        is_cached_member = source.url and found and not zipfile.is_zipfile(file)
        if source.member and not is_cached_member:
            file = unpack(file, source.member, Path(scratch, "member"))
            hashes.append(sha256_of(file))
        if source.sha256 and source.sha256 not in hashes:
            raise InputError(
                f"{source.url or source.path} has sha256 {hashes[-1]}, not {source.sha256}; "
                "if the new file is the one you want, update data.sha256"
            )
        shutil.copyfile(file, target)


def _cached(sha256: str | None, caches: Iterable[Path]) -> Path | None:
    files = (path for folder in caches for path in sorted(folder.rglob("*")) if path.is_file())
    return next((path for path in files if sha256_of(path) == sha256), None)


def _download(url: str, target: Path) -> Path:
    try:
        with target.open("wb") as stream:
            pooch.HTTPDownloader(timeout=60, chunk_size=2**20)(url, _Capped(stream), None)
    except OSError as error:  # requests raises subclasses of it
        raise InputError(
            f"could not download {url} ({error}); check data.url, or put the file in resources/"
        ) from None
    return target


class _Capped:
    """A stream that refuses to grow past the size limit."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.flush = stream, stream.flush

    def write(self, chunk: bytes) -> None:
        limits.check_unpacked_size(self._stream.tell() + len(chunk))
        self._stream.write(chunk)

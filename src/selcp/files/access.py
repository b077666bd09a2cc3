"""Making outputs no more readable than the table that they came from."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_GROUP, _OTHERS = stat.S_IRWXG, stat.S_IRWXO


def denied(source: Path, destination: Path) -> int:
    """The permissions that files in the folder `destination` must lack."""
    source = source.resolve()
    existing = next(
        path for path in (destination, *destination.absolute().parents) if path.exists()
    )
    inherits_group = existing.stat().st_mode & stat.S_ISGID
    group = existing.stat().st_gid if inherits_group else os.getegid()
    needs = [(folder, stat.S_IXOTH) for folder in source.parents]
    needs += [(path, stat.S_IROTH) for path in (source, *source.rglob("*"))]
    bits = 0
    for path, permission in needs:
        about = path.stat()
        for_group = permission << 3 if about.st_gid == group else permission
        bits |= 0 if about.st_mode & permission else _OTHERS
        bits |= 0 if about.st_mode & for_group else _GROUP | _OTHERS
    return bits


def deny_to_new_files(bits: int) -> None:
    os.umask(os.umask(0o077) | bits)


@contextmanager
def as_private_as(sources: Iterable[Path], destination: Path) -> Iterator[None]:
    """For files made inside. A source that has gone is taken to have been private."""
    usual = os.umask(0o077)
    try:
        bits = usual
        for source in sources:
            bits |= denied(source, destination) if source.exists() else _GROUP | _OTHERS
        os.umask(bits)
        yield
    finally:
        os.umask(usual)


def deny(bits: int, path: Path) -> None:
    """For a file, or a folder and all in it, that is already there."""
    for item in (path, *path.rglob("*")):
        if item.exists() and not item.is_symlink() and item.stat().st_mode & bits:
            item.chmod(stat.S_IMODE(item.stat().st_mode) & ~bits)

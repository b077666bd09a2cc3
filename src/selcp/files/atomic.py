"""Writes that are whole or absent, whenever the program is stopped."""

import ctypes
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

PARTIAL_PREFIX = ".partial-"
PARTIAL_FILES = f"{PARTIAL_PREFIX}{'[0-9a-f]' * 8}-*"
_HOST = f"{crc32(os.uname().nodename.encode()):08x}"
_LONGEST_WRITE_SECONDS = 24 * 3600


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """A path beside `target` for a file or folder, which becomes `target` on success."""
    with partial_beside(target) as partial:
        yield partial
        if partial.is_dir():
            if exchange(partial, target):
                return
            remove(target)
        partial.replace(target)


@contextmanager
def partial_beside(target: Path) -> Iterator[Path]:
    """A path that is removed at the end or, after a kill, by the next write in its folder."""
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(target.parent)
    owner = f"{_HOST}-{os.getpid()}-{os.urandom(2).hex()}"
    partial = target.with_name(f"{PARTIAL_PREFIX}{owner}-{target.name}")
    try:
        yield partial
    finally:
        remove(partial)


def remove_abandoned(folder: Path) -> None:
    """The partial files of processes that have ended. Another host's are judged by their age."""
    for path in folder.glob(PARTIAL_FILES):
        host, process, *_ = path.name.removeprefix(PARTIAL_PREFIX).split("-")
        with suppress(OSError):  # it is another user's, or has just gone
            is_old = time.time() - path.lstat().st_ctime > _LONGEST_WRITE_SECONDS
            if is_old or (host == _HOST and _has_ended(int(process))):
                remove(path)


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)  # signal 0 only asks
    except ProcessLookupError:
        return True
    return False


def exchange(one: Path, other: Path) -> bool:
    """Swap two paths in one step. False if one is missing or the file system can't, as NFS."""
    system, (a, b) = ctypes.CDLL(None), map(os.fsencode, (one, other))
    swap, working_folder = 2, -100
    if sys.platform == "darwin":
        return bool(system.renamex_np(a, b, swap) == 0)
    return hasattr(system, "renameat2") and bool(
        system.renameat2(working_folder, a, working_folder, b, swap) == 0
    )


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


def sha256_of(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    if path.is_dir():
        parts = (f"{name} {sha256_of(path / name)}" for name in files_in(path))
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

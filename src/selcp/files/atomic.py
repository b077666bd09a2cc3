"""Writes that are whole or absent, whenever the program is stopped."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """A path beside `target` for a file or folder, which becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{PARTIAL_PREFIX}{os.urandom(4).hex()}-{target.name}")
    try:
        yield partial
        if partial.is_dir():
            remove(target)
        partial.replace(target)
    finally:
        remove(partial)


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


def sha256_of(path: Path) -> str:
    """Of a file, or of the files in a folder."""
    if path.is_dir():
        parts = (f"{name} {sha256_of(path / name)}" for name in files_in(path))
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

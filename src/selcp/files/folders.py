"""Renewing our files in a folder that may hold the user's own too."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from selcp.files.atomic import exchange, files_in, partial_beside, remove_abandoned

_MOST_LINKED = 1000


@contextmanager
def renewing(folder: Path) -> Iterator[Path]:
    """An empty folder, whose files then take the place of their namesakes in `folder`.

    They do so all at once, by swapping the folders. Where that can't be done, they are moved
    one by one, which takes about a millisecond.
    """
    folder = folder.resolve()
    is_movable = not folder.exists() or _is_movable(folder)
    remove_abandoned(folder)
    with partial_beside(folder if is_movable else folder / "new") as new:
        new.mkdir()
        yield new
        names = files_in(new)
        if not folder.exists():
            new.rename(folder)
        elif not (is_movable and _link_the_rest(folder, new) and exchange(new, folder)):
            for name in reversed(names):
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.move(new / name, folder / name)


def _is_movable(folder: Path) -> bool:
    """Not the working folder, which the user's shell would lose, nor a large one."""
    return (
        not Path.cwd().is_relative_to(folder)
        and not folder.is_mount()
        and all(os.access(path, os.W_OK) for path in (folder, folder.parent))
        and len(list(islice(folder.rglob("*"), _MOST_LINKED))) < _MOST_LINKED
    )


def _link_the_rest(old: Path, new: Path) -> bool:
    """Whether `new` now holds all else that `old` does: the very files, with the same owners."""

    def link(source: str, target: str) -> None:
        with suppress(FileExistsError):
            os.link(source, target)

    def owners(path: Path) -> tuple[int, int]:
        return path.stat().st_uid, path.stat().st_gid

    try:
        shutil.copytree(old, new, symlinks=True, copy_function=link, dirs_exist_ok=True)
    except OSError:
        return False
    folders = [path for path in (old, *old.rglob("*")) if path.is_dir() and not path.is_symlink()]
    return all(owners(path) == owners(new / path.relative_to(old)) for path in folders)

"""One table out of a zip archive."""

import shutil
import zipfile
from pathlib import Path

from selcp import limits
from selcp.errors import InputError
from selcp.names import suggestion


def unpack(archive: Path, member: str, target: Path) -> Path:
    """The member's own name never becomes a path."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            if member not in zipped.namelist():
                fix = suggestion(member, zipped.namelist())
                raise InputError(f"data.member: the archive has no {member!r}; {fix}")
            limits.check_unpacked_size(zipped.getinfo(member).file_size)
            with zipped.open(member) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            f"data.member needs a whole zip archive with no password ({error}); check the source"
        ) from None
    return target

"""A digest of the code that a script can run. Snakemake notices only the script itself."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# `workflow` lies above every other package, so its modules count one by one.
_IMPORT = re.compile(rb"(?:from|import) selcp(?:\.| import )(workflow\.\w+|\w+)")


@cache
def code_digest(script: Path) -> str:
    digests = sorted(_read(file)[0] for file in files_of(script))
    return hashlib.sha256(b"".join(digests)).hexdigest()


def files_of(script: Path) -> set[Path]:
    """The script, and the whole of each package that it imports, however indirectly."""
    files, names = [script], set[str]()
    for file in files:
        for name in _read(file)[1] - names:
            names.add(name)
            files += _files_in(PACKAGE.joinpath(*name.split(".")))
    return set(files)


@cache
def _files_in(place: Path) -> list[Path]:
    """Of a package, templates included, or of a module."""
    found = [place.with_suffix(".py"), *place.rglob("[!.]*")]
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


@cache
def _read(file: Path) -> tuple[bytes, set[str]]:
    """Its hash, and what it imports."""
    text = file.read_bytes()
    return hashlib.sha256(text).digest(), {name.decode() for name in _IMPORT.findall(text)}

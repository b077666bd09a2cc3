"""A digest of the code that a script runs. Snakemake notices only the script itself."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# What registers itself with a base class is used wherever that is.
_REGISTRIES = {
    "learners/base.py": "*.py",
    "outcomes/base.py": "*.py",
    "conformal/methods.py": "full.py",
    "conformal/rules.py": "conditions.py",
}
_LIBRARIES = ["selcp", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "snakemake"]


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def files_used(script: Path, *modules: Path) -> list[Path]:
    """`modules` are those that the script is given, and does not import."""
    found, queue = {script, *modules}, [script, *modules]
    while queue:
        for file in _direct_uses(queue.pop()) - found:
            found.add(file)
            queue += [file] if file.suffix == ".py" else []
    return [script, *sorted(found - {script})]


def code_digest(script: Path, *modules: Path) -> str:
    return hashlib.sha256(b"\0".join(map(_content, files_used(script, *modules)))).hexdigest()


@cache
def _content(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _direct_uses(file: Path) -> frozenset[Path]:
    """The selcp modules that a file imports, and the templates beside it."""
    modules = (name.split(".") for name in _imports(ast.parse(_content(file)).body))
    paths = [
        PACKAGE.joinpath(*parts[1:]).with_suffix(".py") for parts in modules if parts[0] == "selcp"
    ]
    if pattern := _REGISTRIES.get(f"{file.parent.name}/{file.name}"):
        paths += file.parent.glob(pattern)
    templates = file.parent.glob("templates/*") if b"PackageLoader" in _content(file) else []
    return frozenset(path for path in (*paths, *templates) if path.is_file())


def _imports(statements: list[ast.stmt]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for block in ("body", "orelse", "handlers", "finalbody"):
                yield from _imports(getattr(node, block, []))

"""A digest of the code that a script can run. Snakemake notices only the script itself.

Every module that the script loads counts, but not its wording: comments, docstrings, the messages
of errors, and any function, plain class or phrase that no code which counts ever names. Names are
matched without their types, which can only count too much.
"""

import ast
import hashlib
import io
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
# Any other decorator may register what it wraps, which then runs without being named.
_PLAIN_DECORATORS = {
    *("property", "cached_property", "classmethod", "staticmethod", "abstractmethod"),
    *("cache", "contextmanager", "dataclass"),
}
Classes = frozenset[tuple[str, str]]
"""The module and name of each."""


def classes_in(given: Any) -> Classes:
    """Snakemake pickles what a script is given, so the script loads these without an import."""
    found = set()

    class Recorder(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, type):
                found.add((value.__module__, value.__name__))
            return NotImplemented

    Recorder(io.BytesIO()).dump(given)
    return frozenset(found)


@cache
def code_digest(script: Path, given: Classes) -> str:
    digests = sorted(piece.content.digest for piece in pieces_used(script, given))
    return hashlib.sha256(b"".join(digests)).hexdigest()


def pieces_used(script: Path, given: Classes) -> set["Piece"]:
    named = {name for _, name in given}
    files = [script, *(file for module, _ in given for file in _files_of(module))]
    queue, used = list(map(_piece_of, files)), set()
    waiting: dict[str, list[Piece]] = defaultdict(list)
    while queue:
        piece = queue.pop()
        if piece.needs and piece.needs not in named:
            waiting[piece.needs].append(piece)
        elif piece not in used:
            used.add(piece)
            content = piece.content
            queue += [*content.inner, *map(_piece_of, content.files)]
            queue += [woken for name in content.names - named for woken in waiting.pop(name, [])]
            named |= content.names
    return used


@dataclass
class Content:
    """An attribute is among `names` twice, as `fit` and `.fit`: only the second names a method."""

    tokens: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    files: set[Path] = field(default_factory=set)
    inner: list["Piece"] = field(default_factory=list)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256("\0".join(self.tokens).encode()).digest()

    def mention(self, attribute: str) -> None:
        self.names |= {attribute, f".{attribute}"}


@dataclass(eq=False)
class Piece:
    """A file, or a definition in it. One that `needs` a name counts only once that is used."""

    file: Path
    node: ast.AST | None
    place: str = ""
    needs: str = ""

    @cached_property
    def content(self) -> Content:
        content = Content([self.file.name, self.place])
        if self.node is None:  # a template
            content.tokens.append(text := self.file.read_text("utf-8"))
            for word in set(re.findall(r"\w+", text)):
                content.mention(word)
        elif isinstance(self.node, ast.Module | ast.ClassDef):
            self._read_scope(self.node, content)
        else:
            _read(self.node, content)
        if "import_modules" in content.names and self.file.name == "__init__.py":
            content.files |= set(self.file.parent.glob("*.py"))
        if "PackageLoader" in content.names:
            content.files |= set(self.file.parent.glob("templates/*.*"))
        return content

    def _read_scope(self, scope: ast.Module | ast.ClassDef, content: Content) -> None:
        dot = ""
        if isinstance(scope, ast.ClassDef):
            dot = "."
            _read([*scope.decorator_list, *scope.bases, *scope.keywords], content)
        for statement in _one_target_each(scope.body):
            name, runs_unnamed = _defined_by(statement)
            if name:
                place = f"{self.place}.{name}".lstrip(".")
                needs = "" if runs_unnamed else dot + name
                content.inner.append(Piece(self.file, statement, place, needs))
            else:
                _read(statement, content)
        if dot:  # a class's body names its own members without a dot
            content.names |= {f".{name}" for name in content.names}


@cache
def _piece_of(file: Path) -> Piece:
    return Piece(file, ast.parse(file.read_bytes()) if file.suffix == ".py" else None)


def _one_target_each(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """So that `name, title = "split", "Split conformal"` keeps the phrase apart from the name."""
    for statement in statements:
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                yield from (ast.Assign([t], v) for t, v in zip(targets, values, strict=True))
            case _:
                yield statement


def _defined_by(statement: ast.stmt) -> tuple[str, bool]:
    """The name of a function, class or phrase, and whether it can run without being named."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            decorators = {ast.unparse(each).split("(")[0] for each in statement.decorator_list}
            inherits = bool(getattr(statement, "bases", None))
            return name, inherits or name.startswith("__") or bool(decorators - _PLAIN_DECORATORS)
        case ast.Assign([ast.Name(name)], ast.Constant(str())) if not name.startswith("__"):
            return name, False
    return "", True


def _read(node: Any, content: Content) -> None:
    """Adds a node, or a list of them, to the content."""
    if isinstance(node, list):
        content.tokens.append("[")
        for item in node:
            _read(item, content)
        content.tokens.append("]")
        return
    if not isinstance(node, ast.AST):
        content.tokens.append(repr(node))
        return
    match node:
        case ast.Name(name, context):
            content.tokens.append(name)
            if isinstance(context, ast.Load):
                content.names.add(name)
            return
        case ast.Attribute(owner, name):
            content.tokens += [".", name]
            content.mention(name)
            _read(owner, content)
            return
        case ast.Constant(str(text)) if text.isidentifier():  # as getattr takes it
            content.mention(text)
        case ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING")):
            return
        case ast.Raise(ast.Call(kind)):
            node = ast.Raise(kind, None)
        case ast.Import(aliases):
            content.files.update(*(_files_of(alias.name) for alias in aliases))
        case ast.ImportFrom(module, aliases):
            content.files.update(*(_files_of(f"{module}.{alias.name}") for alias in aliases))
            content.names.update(alias.name for alias in aliases if alias.asname)
    content.tokens.append(type(node).__name__)
    for _, child in ast.iter_fields(node):
        _read(child, content)


@cache
def _files_of(dotted: str) -> list[Path]:
    """The files that run when this is imported, those of its packages included."""
    top, *parts = dotted.split(".")
    places = [PACKAGE.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
    files = (file for place in places for file in (place / "__init__.py", Path(f"{place}.py")))
    return [file for file in files if top == "selcp" and file.is_file()]

"""From config.yaml, study files and `--config` to validated studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selcp.errors import InputError
from selcp.names import folder_name
from selcp.study.overriding import override
from selcp.study.refusals import parse
from selcp.study.schema import Settings, Study
from selcp.study.sweep import sweep_points
from selcp.study.text import read_settings


@dataclass(frozen=True)
class SweptStudy:
    """A study, and the study at each point of its sweep."""

    study: Study
    sweep: list[tuple[Settings, Study]]


def load_designs(
    base: Path, files: Sequence[Path] = (), extra: Settings | None = None
) -> list[SweptStudy]:
    """The studies that `files` and `extra` make of `base`, then each one that they also run."""
    defaults = read_study(base)
    queue = [
        (_with_extra(settings, extra or {}), origin)
        for settings, origin in _studies_in(files, defaults) or [(defaults, base)]
    ]
    seen = {path.resolve() for path in files or [base]}
    designs: list[SweptStudy] = []
    for settings, origin in queue:
        try:
            design = _design(settings)
        except InputError as error:
            raise InputError(f"{origin.name}: {error}") from None
        if design.study.name.casefold() in (other.study.name.casefold() for other in designs):
            raise InputError(
                f"{origin.name}: two studies are named {design.study.name!r}; rename one"
            )
        designs.append(design)
        for path in design.study.also_run:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                queue += _studies_in([path], defaults)
    return designs


def _studies_in(files: Sequence[Path], defaults: Settings) -> list[tuple[Settings, Path]]:
    """A file with a `data` block is a study. One without overrides the study before it."""
    studies: list[tuple[Settings, Path]] = []
    for path in files:
        given = read_study(path)
        if "data" in given:
            studies.append(({"name": folder_name(path.stem)} | given, path))
        else:
            studies.append((override(studies.pop()[0] if studies else defaults, given), path))
    return studies


def _with_extra(settings: Settings, extra: Settings) -> Settings:
    extra = _anchored(extra, Path())
    if isinstance(extra.get("data"), dict) and {"path", "url"} & set(extra["data"]):
        return {"name": "study"} | extra
    return override(settings, extra)


def read_study(path: Path) -> Settings:
    return _anchored(read_settings(path), path.parent)


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Paths are relative to the file that names them."""

    def anchor(path: Any) -> Any:
        return (folder / Path(path).expanduser()).absolute() if isinstance(path, str) else path

    settings = dict(settings)
    for block, key in (("data", "path"), ("split", "file")):
        if isinstance(settings.get(block), dict) and key in settings[block]:
            settings[block] = settings[block] | {key: anchor(settings[block][key])}
    if others := settings.get("also_run"):
        settings["also_run"] = (
            [anchor(path) for path in others] if isinstance(others, list) else [anchor(others)]
        )
    return settings


def _design(settings: Settings) -> SweptStudy:
    study = parse(settings)
    for key, path in (("data.path", study.data.path), ("split.file", study.split_file)):
        if path and not path.exists():
            raise InputError(
                f"{key}: there is no file {path}; paths start at the study file's folder"
            )
    return SweptStudy(study, sweep_points(settings, study))

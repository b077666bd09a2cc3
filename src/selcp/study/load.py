"""From config.yaml, study files and `--config` to validated studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from selcp import limits
from selcp.errors import InputError
from selcp.study import blocks
from selcp.study.checks import check, method_refusal, score_refusal
from selcp.study.forms import form_of
from selcp.study.schema import Study
from selcp.study.text import explain, read_settings

Settings = dict[str, Any]
_SHORT_KEYS = {
    "alpha": "conformal.alpha",
    "threshold": "selection.value",
    "bandwidth": "model.bandwidth",
    "calibration": "split.calibration",
}
# Keys that exclude each other, so that giving one drops an inherited other.
_RIVALS = {
    "split": [{"train", "calibration"}, {"holdout", "from"}],
    "model": [{"column", "columns"}],
}


@dataclass(frozen=True)
class Design:
    """A study, and the study at each point of its sweep."""

    study: Study
    sweep: list[tuple[Settings, Study]]


def parse(settings: Settings) -> Study:
    study = _validate(settings)
    check(study)
    return study


def load_designs(
    base: Path, files: Sequence[Path] = (), extra: Settings | None = None
) -> list[Design]:
    """The study that `files` and `extra` make of `base`, then each one that it also runs."""
    defaults = _read(base)
    queue = [(_layered(defaults, files, extra or {}), (files or [base])[-1])]
    seen = {queue[0][1].resolve()}
    designs: list[Design] = []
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
                queue.append((_layered(defaults, [path], {}), path))
    return designs


def _layered(settings: Settings, files: Sequence[Path], extra: Settings) -> Settings:
    for path in files:
        given = _read(path)
        settings = {"name": path.stem} | given if "data" in given else override(settings, given)
    extra = _anchored(extra, Path())
    if isinstance(extra.get("data"), dict) and {"path", "url"} & set(extra["data"]):
        return {"name": "study"} | extra
    return override(settings, extra)


def _read(path: Path) -> Settings:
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


def override(base: Settings, changes: Settings) -> Settings:
    """Merge block by block. A block whose form changes is replaced."""
    merged = base | {key: _merged(key, base.get(key), given) for key, given in changes.items()}
    return _without_inapplicable(merged, changes) if changes else merged


def _merged(block: str, old: Any, given: Any) -> Any:
    if block == "sweep" or not (isinstance(old, dict) and isinstance(given, dict)):
        return None if given == "null" else given  # --config leaves null as text
    if form_of(block, given) not in (None, form_of(block, old)):
        return given
    rivals = _RIVALS.get(block, [])
    dropped = {key for keys in rivals if keys & set(given) for key in keys}
    return {key: value for key, value in old.items() if key not in dropped} | given


def _without_inapplicable(merged: Settings, changes: Settings) -> Settings:
    """Drop inherited settings that the changes rule out, such as `full` once the KDE is gone."""
    try:
        study = _validate(merged)
    except InputError:
        return merged  # reported with its file name once every layer is in
    conformal = dict(merged.get("conformal") or {})
    for key, refusal in (("methods", method_refusal), ("scores", score_refusal)):
        if key in conformal and key not in (changes.get("conformal") or {}):
            usable = [item for item in getattr(study.conformal, key) if not refusal(study, item)]
            conformal[key] = usable or conformal[key]
    merged = merged | {"conformal": conformal}
    if not isinstance(study.split, blocks.DrawnParts) and "replicates" not in changes:
        merged["replicates"] = None
    if isinstance(study.model, blocks.ColumnModel) and "pca" not in changes:
        merged["pca"] = None
    return merged


def _validate(settings: Settings) -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _design(settings: Settings) -> Design:
    study = parse(settings)
    for key, path in (
        ("data.path", study.data.path),
        ("split.file", getattr(study.split, "file", None)),
    ):
        if path and not path.is_file():
            raise InputError(
                f"{key}: there is no file {path}; paths start at the study file's folder"
            )
    return Design(study, _sweep(settings, study))


def _sweep(settings: Settings, study: Study) -> list[tuple[Settings, Study]]:
    axes: dict[str, list[Any]] = {}
    for key, values in study.sweep.items():
        nested = (
            {f"{key}.{inner}": v for inner, v in values.items()} if isinstance(values, dict) else {}
        )
        axes |= nested or {_SHORT_KEYS.get(key, key): values}
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{key} should list values, as in conformal.alpha: [0.05, 0.1]")
        if key.split(".")[0] in ("name", "data", "replicates", "sweep", "report", "also_run"):
            raise InputError(f"sweep.{key} cannot vary on the same splits; use also_run for it")
    if not axes:
        return []
    if not isinstance(study.split, blocks.DrawnParts):
        raise InputError("a sweep redraws the split, and this one is fixed; use split.test")
    size = prod(len(values) for values in axes.values())
    limits.require_within(size, limits.SWEEP_POINTS, "sweep points", "list fewer values")
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return [(point, _at_point(settings, study, point)) for point in points]


def _at_point(settings: Settings, study: Study, point: Settings) -> Study:
    changes: Settings = {}
    for key, value in point.items():
        block, _, inner = key.partition(".")
        if inner.startswith("params."):
            params = (changes.get(block) or settings.get(block) or {}).get("params") or {}
            inner, value = "params", params | {inner.removeprefix("params."): value}
        changes[block] = changes.get(block, {}) | {inner: value} if inner else value
    try:
        varied = parse(override(settings, changes))
    except InputError as error:
        raise InputError(f"sweep: {error}") from None
    if (varied.roles, varied.column_split) != (study.roles, study.column_split):
        raise InputError(
            "sweep: every point must read the same columns; list them in data.features"
        )
    return varied

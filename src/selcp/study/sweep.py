"""The study at each point of its sweep."""

from itertools import product
from math import prod
from typing import Any

from selcp import limits
from selcp.errors import InputError
from selcp.study import blocks
from selcp.study.overriding import override
from selcp.study.refusals import parse
from selcp.study.schema import Settings, Study

_SHORT_KEYS = {
    "alpha": "conformal.alpha",
    "threshold": "selection.value",
    "bandwidth": "model.bandwidth",
    "calibration": "split.calibration",
}


def sweep_points(settings: Settings, study: Study) -> list[tuple[Settings, Study]]:
    axes: dict[str, list[Any]] = {}
    for key, values in study.sweep.items():
        nested = (
            {f"{key}.{inner}": v for inner, v in values.items()} if isinstance(values, dict) else {}
        )
        axes |= nested or {_SHORT_KEYS.get(key, key): values}
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"sweep.{key} should list values, as in conformal.alpha: [0.05, 0.1]")
        if key.split(".")[0] in (
            "name",
            "data",
            "replicates",
            "sweep",
            "report",
            "also_run",
            "compare",
            "thresholds",
            "variables",
        ):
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
    if varied.conformal.holds_at != study.conformal.holds_at:
        raise InputError(
            "sweep.conformal.holds_at cannot vary on the same splits; with data.site, the report "
            "compares both settings anyway"
        )
    if (varied.roles, varied.column_split) != (study.roles, study.column_split):
        raise InputError(
            "sweep: every point must read the same columns; list them in data.features"
        )
    return varied

"""Figures that set the methods side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage, Key
from selcp.report.figures import style
from selcp.report.figures.style import METHOD_COLOURS, METHOD_MARKERS, Drawing, Drawings
from selcp.report.formats import counted, level, percent

MOST_PANELS = 6
MOST_SUBGROUPS = 30


def draw_all(
    coverage: Coverage, p_values: pd.DataFrame, subgroups: list[str], words: Words
) -> Drawings:
    """`p_values` are of the selected test patients, with the answer's score."""
    if pd.notna(coverage.overall(coverage.answer)["coverage"]):
        yield _headline(coverage)
        if coverage.has_classes:
            yield _set_kinds(coverage, words)
        if len(_subgroup_rows(coverage, coverage.answer, subgroups)):
            yield _subgroups(coverage, subgroups, words)
    known = p_values.dropna(subset="label_p")
    if len(known) and pd.notna(coverage.overall(coverage.answer, single=True)["coverage"]):
        yield _error_curve(coverage, known)
    yield _risk_scale(coverage)


def _basis(coverage: Coverage) -> str:
    return counted(coverage.replicates, "replicate") if coverage.is_pooled else "one split"


def _dots(axes: Axes, rows: pd.DataFrame, places: Any, method: str) -> Any:
    spread = [rows["coverage"] - rows["ci_low"], rows["ci_high"] - rows["coverage"]]
    look = {"color": METHOD_COLOURS[method], "marker": METHOD_MARKERS[method], "ls": "none"}
    return axes.errorbar(rows["coverage"], places, xerr=np.maximum(spread, 0), **look)  # type: ignore[arg-type]


def _headline(coverage: Coverage) -> Drawing:
    """The answer, the methods that ignore the classes, and those that divide sides by class."""
    methods = {key: coverage.method(key) for key in coverage.keys}
    keys = [k for k, m in methods.items() if k[0] == coverage.answer[0] or not m.needs_classes]
    keys += [
        key
        for key in coverage.keys_like_answer[1:]
        if any(part.by_side and part.by_class for part in methods[key].taxonomies)
    ]
    figure, (axes,) = style.canvas("Coverage among the selected patients", 1.35 + 0.3 * len(keys))
    for place, key in enumerate(keys):
        row = coverage.overall(key)
        axes.barh(place, row["coverage"], 0.66, color=METHOD_COLOURS[key[0]], zorder=0)
        axes.plot([row["ci_low"], row["ci_high"]], [place, place], color=style.INK, lw=1.3)
        ink = "white" if row["coverage"] > 0.2 else style.INK
        axes.text(0.015, place, f"{row['coverage']:.1%}", va="center", color=ink, weight="bold")
    style.name_rows(axes, [coverage.name(key) for key in keys])
    axes.set(xlim=(0, 1), xlabel=f"True outcome covered ({_basis(coverage)})")
    style.as_percent(axes.xaxis)
    style.legend(
        figure, [style.mark_target(axes, coverage.target), (axes.lines[0], "95% interval")]
    )
    bars = "; ".join(
        f"{coverage.name(key)}, {percent(coverage.overall(key)['coverage'])}" for key in keys
    )
    return Drawing("headline", figure, f"Bars against a line at {level(coverage.target)}: {bars}.")


def _set_kinds(coverage: Coverage, words: Words) -> Drawing:
    keys = coverage.keys_like_answer
    by_class = coverage.rows(coverage.answer, "selected", "label")
    many = coverage.rows(coverage.answer, "all", "label")["coverage"].count() > 2
    levels = list(by_class.dropna(subset="coverage")["level"])
    panels = [("label", name) for name in levels] if 0 < len(levels) <= MOST_PANELS else [("", "")]
    height = 1.3 + len(panels) * (0.4 + 0.2 * len(keys))
    figure, all_axes = style.canvas(
        "What selected patients are told", height, len(panels), titled=True, sharex=True
    )
    for axes, (by, label) in zip(all_axes, panels, strict=True):
        rows = pd.concat(coverage.rows(key, "selected", by) for key in keys)
        rows = rows[rows["level"] == label]
        several_right = rows["coverage"] - rows["right"]
        kinds = {
            "one label, right": (rows["right"], style.BLUE),
            "several, one right": (several_right, style.SKY),
            "several, all wrong": (rows["several"] - several_right, style.ORANGE),
            "empty set": (rows["empty"], "#D5D8DD"),
            "one label, wrong": (rows["single"] - rows["right"], style.VERMILION),
        }
        left, entries = np.zeros(len(keys)), []
        for name, (shares, colour) in kinds.items():
            hatch = "////" if name.endswith("wrong") else None  # in grey, the colours are alike
            bars = axes.barh(
                range(len(keys)), shares, 0.75, left, color=colour, hatch=hatch, ec="white", lw=0
            )
            if name != "several, all wrong" or many:
                entries.append((bars, name))
            left = left + shares.to_numpy()
        style.name_rows(axes, [coverage.name(key, with_score=False) for key in keys])
        axes.set(xlim=(0, 1), title=style.short(f"Those {words.groups.get(label, label)}", 46))
        style.as_percent(axes.xaxis)
    axes.set_xlabel(f"Share of those patients ({_basis(coverage)})")
    style.legend(figure, entries)
    own = coverage.overall(coverage.answer)
    shows = (
        f"Stacked bars for each method and true outcome. With {coverage.method(keys[0]).phrase}, "
        f"{percent(own['single'])} of the selected get one label, {percent(own['several'])} get "
        f"several and {percent(own['empty'])} get none."
    )
    return Drawing("set_kinds", figure, shows)


def _line(
    axes: Axes, coverage: Coverage, key: Key, x: Any, y: Any, every: int = 1
) -> tuple[Any, str]:
    look = {"color": METHOD_COLOURS[key[0]], "ls": style.dashes(len(axes.lines))}
    (line,) = axes.plot(x, y, marker=METHOD_MARKERS[key[0]], markevery=every, lw=1.4, **look)
    return line, coverage.name(key, with_score=False)


def _error_curve(coverage: Coverage, selected: pd.DataFrame) -> Drawing:
    figure, (axes,) = style.canvas("Observed against nominal error", 3.8)
    alphas, entries, missed = np.arange(101) / 100, [], []
    for key in coverage.keys_like_answer:
        rows = selected[selected["method"] == key[0]].sort_values("label_p")
        weights = np.cumsum([0.0, *rows.get("weight", np.ones(len(rows)))])
        below = np.searchsorted(rows["label_p"], [*alphas, coverage.conformal.alpha], "right")
        *curve, at_alpha = weights[below] / (weights[-1] or np.nan)
        entries.append(_line(axes, coverage, key, alphas, curve, 10))
        missed.append(f"{coverage.name(key, with_score=False)}, {percent(at_alpha)}")
    (diagonal,) = axes.plot([0, 1], [0, 1], **style.REFERENCE)
    axes.set(xlabel="Error allowed (alpha)", ylabel=f"Missed, of {len(rows):,} selected")
    style.as_percent(axes.xaxis, axes.yaxis)
    style.legend(figure, [*entries, (diagonal, "as allowed")], 3)
    shows = f"Rising lines beside a diagonal. At {level(coverage.conformal.alpha)} allowed: "
    return Drawing("error_curve", figure, shows + "; ".join(missed) + ".")


def _risk_scale(coverage: Coverage) -> Drawing:
    figure, (axes,) = style.canvas("Coverage along the risk scale", 3.8)
    entries = []
    for key in coverage.keys_like_answer:
        rows = coverage.rows(key, "all", "risk fifth").dropna(subset="coverage")
        entries.append(_line(axes, coverage, key, rows["level"].astype(int), rows["coverage"]))
    entries.append(style.mark_target(axes, coverage.target, vertical=False))
    axes.set_xticks(range(1, 6), ["lowest", "2", "3", "4", "highest"])
    axes.set(xlabel=f"Fifth of the test patients, by score ({_basis(coverage)})", ylabel="Coverage")
    style.as_percent(axes.yaxis)
    style.legend(figure, entries, 3)
    own = ", ".join(map(percent, coverage.rows(coverage.answer, "all", "risk fifth")["coverage"]))
    shows = (
        f"A line for each method. From the lowest fifth to the highest, the answer covers {own}."
    )
    return Drawing("risk_scale", figure, shows)


def _subgroup_rows(coverage: Coverage, key: Key, subgroups: list[str]) -> pd.DataFrame:
    rows = coverage.table(key)
    rows = rows[(rows["side"] == "selected") & rows["by"].isin(subgroups)].dropna(subset="coverage")
    return rows.nlargest(MOST_SUBGROUPS, "n").sort_index()


def _subgroups(coverage: Coverage, subgroups: list[str], words: Words) -> Drawing:
    first = _subgroup_rows(coverage, coverage.answer, subgroups)
    figure, (axes,) = style.canvas("Coverage of the selected, by subgroup", 1.5 + 0.34 * len(first))
    entries = []
    for shift, key in enumerate(filter(None, [coverage.answer, coverage.ordinary])):
        rows, places = _subgroup_rows(coverage, key, subgroups), np.arange(len(first)) - 0.13
        dots = _dots(axes, rows, places + 0.26 * shift, key[0])
        entries.append((dots, coverage.name(key, with_score=False)))
    axes.set_xlabel(f"Covered ({_basis(coverage)})")
    names = map(words.variables.group, first["by"], first["level"])
    style.name_rows(axes, [style.wrapped(name, 30) for name in names])
    style.as_percent(axes.xaxis)
    style.legend(figure, [*entries, style.mark_target(axes, coverage.target)], 3)
    least, most = map(percent, first["coverage"].agg(["min", "max"]))
    shows = f"A dot and an interval for each subgroup. The answer covers from {least} to {most}."
    return Drawing("subgroups", figure, shows)

"""Figures that set the methods side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.report.coverage import Coverage, Key
from selcp.report.figures import style
from selcp.report.figures.style import METHOD_COLOURS, METHOD_MARKERS, Drawings

MOST_PANELS = 6
MOST_SUBGROUPS = 30


def draw_all(coverage: Coverage, p_values: pd.DataFrame, subgroups: list[str]) -> Drawings:
    if coverage.overall(coverage.answer)["n"]:
        yield "headline", _headline(coverage)
        if coverage.answer[1] != "residual":
            yield "set_kinds", _set_kinds(coverage)
        if coverage.best.query("side == 'selected' and by in @subgroups")["n"].any():
            yield "subgroups", _subgroups(coverage, subgroups)
    selected = p_values[p_values["selected"] & p_values["counted"]]
    if len(selected):
        yield "error_curve", _error_curve(coverage, selected)
    yield "risk_scale", _risk_scale(coverage)


def _dots(axes: Axes, rows: pd.DataFrame, places: Any, method: str) -> Any:
    spread = [rows["coverage"] - rows["ci_low"], rows["ci_high"] - rows["coverage"]]
    look = {"color": METHOD_COLOURS[method], "marker": METHOD_MARKERS[method], "ls": "none"}
    return axes.errorbar(rows["coverage"], places, xerr=np.maximum(spread, 0), **look)  # type: ignore[arg-type]


def _headline(coverage: Coverage) -> Figure:
    score = coverage.answer[1]
    keys = [key for key in coverage.keys if key[0] in (coverage.answer[0], "selective", "split")]
    keys += [key for key in coverage.keys if key == ("selective_class", score) and key not in keys]
    figure, (axes,) = style.canvas("Coverage among the selected patients", 1.35 + 0.3 * len(keys))
    for place, key in enumerate(keys):
        row = coverage.overall(key)
        axes.barh(place, row["coverage"], 0.66, color=METHOD_COLOURS[key[0]], zorder=0)
        axes.plot([row["ci_low"], row["ci_high"]], [place, place], color=style.INK, lw=1.3)
        ink = "white" if row["coverage"] > 0.2 else style.INK
        axes.text(0.015, place, f"{row['coverage']:.1%}", va="center", color=ink, weight="bold")
    style.name_rows(axes, [coverage.name(key) for key in keys])
    basis = f"{coverage.replicates:,} replicates" if coverage.replicates > 1 else "one split"
    axes.set(xlim=(0, 1), xlabel=f"True outcome covered ({basis})")
    style.as_percent(axes.xaxis)
    style.legend(
        figure, [style.mark_target(axes, coverage.target), (axes.lines[0], coverage.interval_name)]
    )
    return figure


def _set_kinds(coverage: Coverage) -> Figure:
    keys = coverage.keys_like_answer
    by_class = coverage.rows(coverage.answer, "selected", "label")
    levels = list(by_class.loc[by_class["n"] > 0, "level"])
    panels = [("label", level) for level in levels] if len(levels) <= MOST_PANELS else [("", "")]
    height = 1.0 + len(panels) * (0.4 + 0.2 * len(keys))
    figure, all_axes = style.canvas(
        "What selected patients are told", height, len(panels), sharex=True
    )
    for axes, (by, level) in zip(all_axes, panels, strict=True):
        rows = pd.concat(coverage.rows(key, "selected", by) for key in keys)
        rows = rows[rows["level"] == level]
        kinds = {
            "one label, right": (rows["right"], style.BLUE),
            "several, one right": (rows["coverage"] - rows["right"], style.SKY),
            "several, all wrong": (
                rows["several"] - rows["coverage"] + rows["right"],
                style.ORANGE,
            ),
            "empty set": (rows["empty"], "#D5D8DD"),
            "one label, wrong": (rows["single"] - rows["right"], style.VERMILION),
        }
        left, entries = np.zeros(len(keys)), []
        for name, (shares, colour) in kinds.items():
            bars = axes.barh(range(len(keys)), shares, 0.75, left, color=colour)
            if name != "several, all wrong" or len(by_class) > 2:
                entries.append((bars, name))
            left = left + shares.to_numpy()
        style.name_rows(axes, [coverage.name(key, with_score=False) for key in keys])
        axes.set(xlim=(0, 1), title=f"Truly {style.short(level)}" if by else "")
        style.as_percent(axes.xaxis)
    style.legend(figure, entries)
    return figure


def _line(
    axes: Axes, coverage: Coverage, key: Key, x: Any, y: Any, every: int = 1
) -> tuple[Any, str]:
    (line,) = axes.plot(
        x, y, color=METHOD_COLOURS[key[0]], marker=METHOD_MARKERS[key[0]], markevery=every, lw=1.4
    )
    return line, coverage.name(key, with_score=False)


def _error_curve(coverage: Coverage, selected: pd.DataFrame) -> Figure:
    figure, (axes,) = style.canvas("Observed against nominal error", 3.8)
    alphas, entries = np.arange(101) / 100, []
    for key in coverage.keys_like_answer:
        p = np.sort(
            selected.loc[(selected["method"] == key[0]) & (selected["score"] == key[1]), "label_p"]
        )
        entries.append(
            _line(axes, coverage, key, alphas, np.searchsorted(p, alphas, "right") / len(p), 10)
        )
    entries.append((axes.plot([0, 1], [0, 1], color=style.INK, ls="--", lw=0.9)[0], "as promised"))
    axes.set(xlabel="Error allowed (alpha)", ylabel=f"Missed, of {len(p):,} selected")
    style.as_percent(axes.xaxis)
    style.as_percent(axes.yaxis)
    style.legend(figure, entries, 3)
    return figure


def _risk_scale(coverage: Coverage) -> Figure:
    figure, (axes,) = style.canvas("Coverage along the risk scale", 3.8)
    entries = []
    for key in coverage.keys_like_answer:
        rows = coverage.rows(key, "all", "risk fifth").dropna(subset="coverage")
        entries.append(_line(axes, coverage, key, rows["level"].astype(int), rows["coverage"]))
    entries.append(style.mark_target(axes, coverage.target, vertical=False))
    axes.set_xticks(range(1, 6), ["lowest", "2", "3", "4", "highest"])
    axes.set(xlabel="Fifth of the test patients, by score", ylabel="Coverage")
    style.as_percent(axes.yaxis)
    style.legend(figure, entries, 3)
    return figure


def _subgroups(coverage: Coverage, subgroups: list[str]) -> Figure:
    def filled(key: Key) -> pd.DataFrame:
        rows = pd.concat(coverage.rows(key, "selected", name) for name in subgroups)
        return rows[rows["n"] > 0].nlargest(MOST_SUBGROUPS, "n").sort_index()

    first = filled(coverage.answer)
    figure, (axes,) = style.canvas("Coverage of the selected, by subgroup", 1.5 + 0.3 * len(first))
    keys = [key for key in coverage.keys_like_answer if key[0] in (coverage.answer[0], "split")]
    entries = [
        (
            _dots(axes, filled(key), np.arange(len(first)) + 0.26 * shift - 0.13, key[0]),
            coverage.name(key, with_score=False),
        )
        for shift, key in enumerate(keys)
    ]
    names = zip(first["by"], first["level"], strict=True)
    style.name_rows(
        axes, [f"{style.short(by, 14)} = {style.short(level, 16)}" for by, level in names]
    )
    style.as_percent(axes.xaxis)
    style.legend(figure, [*entries, style.mark_target(axes, coverage.target)], 3)
    return figure

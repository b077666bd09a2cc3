"""Figures of the fitted regression: each feature's effect, and effects that change over time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from selcp.answers.sentences import opening
from selcp.outcomes.words import Words
from selcp.report.figures import style
from selcp.report.figures.style import Drawing
from selcp.report.formats import number, series
from selcp.report.in_words import in_words

PANELS_IN_A_FIGURE, MOST_FIGURES = 6, 4
MOST_LEVELS = 8
# In inches, as are the margins around each panel.
_PANEL, _ABOVE, _BELOW, _LEFT, _BETWEEN = 0.85, 0.22, 0.28, 0.58, 0.42
_LINE, _SLANTED_LETTER = 0.13, 0.042

Panel = Callable[[Axes, pd.DataFrame], str]


def of_effects(effects: pd.DataFrame, words: Words) -> style.Drawings:
    """A feature is left out if the patients determine none of its ratios."""
    effects = in_words(effects, words)
    has_interval = effects["ci_high"] > effects["ci_low"]
    known = effects[has_interval.groupby([effects["outcome"], effects["feature"]]).transform("any")]
    yield from _in_figures("effects", "Each feature’s effect", known, _effect, "")


def of_residuals(residuals: pd.DataFrame, words: Words) -> style.Drawings:
    scaled = in_words(residuals, words).assign(measure="scaled Schoenfeld residual")
    yield from _in_figures("schoenfeld", "Effects over time", scaled, _over_time, words.time_axis)


def _in_figures(
    name: str, title: str, table: pd.DataFrame, panel: Panel, across: str
) -> style.Drawings:
    """Every outcome gets its first figure before any gets its second."""
    pages = []
    for outcome, rows in table.groupby("outcome", sort=False):
        features = [part for _, part in rows.groupby("feature", sort=False)]
        for start in range(0, len(features), PANELS_IN_A_FIGURE):
            pages.append((start, outcome, features[start : start + PANELS_IN_A_FIGURE]))
    pages.sort(key=lambda page: page[0])
    for position, (_, outcome, features) in enumerate(pages[:MOST_FIGURES], 1):
        titles = [style.wrapped(rows["feature"].iloc[0], 23) for rows in features]
        above = _ABOVE + _LINE * max(text.count("\n") for text in titles)
        below = _BELOW + max(_level_names(rows)[1] for rows in features)
        figure, panels = _grid(
            title, outcome, len(features), (features[0]["measure"].iloc[0], across), (above, below)
        )
        shows = []
        for axes, rows, text in zip(panels, features, titles, strict=True):
            axes.set_title(text, size=8, pad=3)
            shows.append(f"{rows['feature'].iloc[0]} {panel(axes, rows)}")
        numbered = name if position == 1 else f"{name}_{position}"
        yield Drawing(numbered, figure, f"A panel for each feature: {series(shows)}.")


def _level_names(rows: pd.DataFrame) -> tuple[list[str], float]:
    """And the further room that they need. Those that don't fit side by side are slanted."""
    if "x" not in rows or rows["x"].notna().all():
        return [], 0.0
    levels = rows["level"].head(MOST_LEVELS).tolist()
    if max(map(len, levels)) <= 20 // len(levels):
        return levels, 0.0
    names = [style.short(level, 24) for level in levels]
    return names, _SLANTED_LETTER * max(map(len, names))


def _grid(
    title: str, outcome: str, count: int, labels: tuple[str, str], margins: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    (up, across), (above, below) = labels, margins
    columns = min(count, 2)
    rows, panel = -(-count // columns), _PANEL if count > 2 else 1.7
    top, bottom = 0.42 if outcome else 0.26, 0.2 if across else 0.0
    height = top + rows * (above + panel + below) + bottom
    figure = Figure(figsize=(style.COLUMN, height))
    figure.suptitle(title, x=0.01, y=1 - 0.06 / height, ha="left")
    figure.text(0.01, 1 - 0.26 / height, style.short(outcome, 50), va="top", size=8)
    figure.supylabel(opening(up), x=0.01, y=(1 - (top - bottom) / height) / 2, size=8)
    figure.supxlabel(across, y=0.03 / height, size=8)
    width = (style.COLUMN - _LEFT - 0.12 - _BETWEEN * (columns - 1)) / columns
    figure.subplots_adjust(
        left=_LEFT / style.COLUMN,
        bottom=(bottom + below) / height,
        right=1 - 0.12 / style.COLUMN,
        top=1 - (top + above) / height,
        wspace=_BETWEEN / width,
        hspace=(above + below) / panel,
    )
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels:
        axes.tick_params(labelsize=7, length=2, pad=2)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    return figure, panels


def _effect(axes: Axes, rows: pd.DataFrame) -> str:
    is_ratio = rows["measure"].iloc[0] != "difference"
    axes.axhline(1 if is_ratio else 0, color=style.INK, ls="--", lw=0.7)
    if rows["x"].isna().any():
        rows = rows.head(MOST_LEVELS)
        _points(axes, np.arange(len(rows)), rows)
        names, room = _level_names(rows)
        slant: dict[str, Any] = (
            {"rotation": 55, "ha": "right", "rotation_mode": "anchor"} if room else {}
        )
        axes.set_xticks(range(len(rows)), names, **slant)
        axes.set_xlim(-0.6, len(rows) - 0.4)
    elif len(rows) <= 3:
        _points(axes, rows["x"].to_numpy(), rows)
        axes.set_xticks(rows["x"], [f"{x:.4g}" for x in rows["x"]])
        axes.margins(x=0.3)
    else:
        axes.plot(rows["x"], rows["value"], color=style.BLUE)
        style.band(axes, rows["x"], rows)
    if is_ratio:
        _as_ratios(axes)
    return f"runs from {number(rows['value'].min())} to {number(rows['value'].max())}"


def _as_ratios(axes: Axes) -> None:
    """A logarithmic axis, with three to six plain numbers whatever its span."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high / low < 5:
        axes.yaxis.set_major_locator(MaxNLocator(4))
    else:
        subs = (1, 2, 5) if high / low < 60 else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=subs, numticks=6))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:g}")


def _over_time(axes: Axes, rows: pd.DataFrame) -> str:
    numbers = ["value", "ci_low", "ci_high", "fitted"]
    # For one unit of a column such as a count of cells, the ticks would be mostly zeros.
    if (units := 10 ** int(-np.log10(rows[numbers].abs().max(axis=None)))) > 1:
        rows = rows.assign(**rows[numbers] * units)
        axes.text(0.03, 1, f"per {units:,}", size=7, va="top", transform=axes.transAxes)
    axes.axhline(rows["fitted"].iloc[0], color=style.INK, ls="--", lw=0.7)
    axes.axhline(0, color=style.GREY, ls=":", lw=0.7)
    _points(axes, rows["time"].to_numpy(), rows)
    return f"begins at {number(rows['value'].iloc[0])} and ends at {number(rows['value'].iloc[-1])}"


def _points(axes: Axes, places: np.ndarray, rows: pd.DataFrame) -> None:
    axes.vlines(places, rows["ci_low"], rows["ci_high"], color=style.BLUE, lw=1)
    axes.plot(places, rows["value"], "o", color=style.BLUE, ms=3.5)

"""A nomogram: each input's points, and the result that their total gives."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.answers.sentences import opening
from selcp.evaluation.tables.by_hand import TOTAL
from selcp.outcomes.base import Outcome
from selcp.report.figures import style
from selcp.report.formats import level

_WIDTH, _ROW, _MARGIN = 6.0, 0.52, 0.35  # inches
_CHARACTER = 1.25  # the width of a tick's label's character, on a scale of 100
Scale = tuple[str, list[str], list[float]]
"""Its title, and its ticks' labels and places from 0 to 100."""


def draw(ticks: pd.DataFrame, outcome: Outcome) -> style.Drawings:
    if ticks.empty:
        return
    points = [float(tick) for tick in range(0, 101, 10)]
    scales = [("Points", [f"{tick:g}" for tick in points], points), *_scales(ticks, outcome)]
    figure = Figure(figsize=(_WIDTH, 0.4 + _ROW * len(scales)))
    figure.suptitle("Nomogram", x=0.01, y=1 - 0.06 / figure.get_figheight(), ha="left")
    side, top = _MARGIN / _WIDTH, 0.3 / figure.get_figheight()
    axes = figure.add_axes((side, 0, 1 - 2 * side, 1 - top), xlim=(0, 100), ylim=(len(scales), 0))
    axes.set_axis_off()
    for row, scale in enumerate(scales):
        _draw_scale(axes, row, *scale)
    names = ", ".join(title for title, _, _ in scales[1:] if title)
    yield style.Drawing(
        "nomogram", figure, f"A scale of 0 to 100 points, and one for each of: {names}."
    )


def _scales(ticks: pd.DataFrame, outcome: Outcome) -> Iterator[Scale]:
    variables, naming = outcome.variables, outcome.naming
    results = {TOTAL: "Total points", "prediction": f"Predicted {naming.target}"}
    results |= {
        "risk": f"Risk score for {naming.target}",
        "probability": f"Chance of {naming.target}",
    }
    sooner = zip(outcome.answers.earlier_columns, naming.sooner, strict=True)
    results |= {column: f"Chance {by}" for column, by in sooner}
    longest = ticks.loc[ticks["is_result"], "points"].max()
    for (is_result, name), rows in ticks.groupby(["is_result", "axis"], sort=False):
        places = rows["points"].to_numpy()
        if is_result:
            is_share = outcome.classes and name != TOTAL
            labels = [level(value) if is_share else f"{value:g}" for value in rows["value"]]
            yield opening(results[name]), labels, list(100 * places / longest)
            continue
        labels = [variables.level(name, row.level or row.value) for row in rows.itertuples()]
        # A curve that turns gets a line for each of its ways, or its ticks would overlie.
        ways = np.sign(np.diff(places)) if rows["level"].eq("").all() else np.zeros(0)
        turns = [0, *(np.flatnonzero(ways[1:] * ways[:-1] < 0) + 1), len(labels) - 1]
        for number, (start, end) in enumerate(pairwise(turns)):
            title = variables.heading(name) + (", higher values" if number else "")
            yield title, labels[start : end + 1], list(places[start : end + 1])


def _draw_scale(axes: Axes, row: int, title: str, labels: list[str], places: list[float]) -> None:
    """A label goes below the line or, if that is taken, a little lower; the ends come first."""
    line = row + 0.42
    axes.text(-5, row + 0.28, style.short(title, 80), size=8, weight="bold")
    axes.plot([min(places), max(places)], [line, line], color=style.INK, lw=0.9, clip_on=False)
    taken: list[list[tuple[float, float]]] = [[], []]
    ticks = [(place, style.short(label, 22)) for place, label in zip(places, labels, strict=True)]
    for place, label in dict.fromkeys([ticks[0], ticks[-1], *ticks]):
        half = _CHARACTER * (len(label) + 1) / 2
        middle = float(np.clip(place, half - 6, 106 - half))
        for depth, own in enumerate(taken):
            if all(abs(middle - at) > half + wide for at, wide in own):
                own.append((middle, half))
                end = line + 0.07 + 0.19 * depth
                axes.plot([place] * 2, [line, end], color=style.INK, lw=0.7, clip_on=False)
                axes.text(middle, end + 0.03, label, size=7, ha="center", va="top")
                break

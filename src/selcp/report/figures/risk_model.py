"""Figures of how well the risk does, and of the outcome over time."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.answers.sentences import opening
from selcp.outcomes.words import Words
from selcp.report.figures import style
from selcp.report.figures.style import Drawing
from selcp.report.formats import count, level, number, percent, series
from selcp.study.comparators import OWN

_SIDES = {"selected": (style.VERMILION, "-"), "unselected": (style.BLUE, "--")}
# Each has dashes of its own, for a page in grey. The reference lines are thin and black.
_MODELS = [
    (style.BLUE, "-"),
    (style.VERMILION, (0, (4, 1.5))),
    (style.GREEN, (0, (1, 1))),
    (style.PINK, (0, (5, 1, 1, 1))),
    (style.ORANGE, (0, (5, 1, 1, 1, 1, 1))),
    (style.SKY, (0, (9, 2))),
]
_OWN_NAME = "the study’s model"
_TIMES_SHOWN = 5


def of_curves(points: pd.DataFrame, words: Words) -> style.Drawings:
    curves = dict(iter(points.dropna(subset="y").groupby("curve")))
    if "roc" in curves:
        yield _roc({"the risk": curves["roc"]})
    if len(curves.get("calibration", [])) > 1:
        yield _calibration(curves["calibration"], curves["histogram"], words)
    if "net benefit" in curves and "act on all" in curves:
        yield _net_benefit({"the risk": curves["net benefit"]}, curves["act on all"])


def of_comparators(points: pd.DataFrame, prefix: str) -> style.Drawings:
    """The ROC and decision curves of the study's model and its comparators, together."""
    curves: dict[str, dict[str, pd.DataFrame]] = {}
    for (curve, model), rows in points.dropna(subset="y").groupby(["curve", "model"], sort=False):
        curves.setdefault(curve, {})[_OWN_NAME if model == OWN else model] = rows.sort_values("x")
    drawings = []
    if "roc" in curves:
        origin = pd.DataFrame({"x": [0.0], "y": [0.0]})
        drawings.append(
            _roc({name: pd.concat([origin, rows]) for name, rows in curves["roc"].items()})
        )
    if "net benefit" in curves and "act on all" in curves:
        drawings.append(_net_benefit(curves["net benefit"], curves["act on all"][_OWN_NAME]))
    return (drawing._replace(name=prefix + drawing.name) for drawing in drawings)


def over_time(incidence: pd.DataFrame, words: Words) -> style.Drawings:
    shown = incidence[incidence.groupby("side")["at_risk"].transform("max") > 0]
    if len(shown):
        yield _incidence(shown, words)


def _curves(
    models: dict[str, pd.DataFrame], title: str, across: str, up: str
) -> tuple[Figure, Axes]:
    """With room below for a row of the legend for each comparator."""
    figure, (axes,) = style.canvas(title, 3.0 + 0.2 * len(models), width=style.COLUMN)
    for points, (colour, dashes) in zip(models.values(), cycle(_MODELS)):
        axes.plot(points["x"], points["y"], color=colour, ls=dashes)
    axes.set(xlabel=across, ylabel=up)
    return figure, axes


def _roc(models: dict[str, pd.DataFrame]) -> Drawing:
    figure, axes = _curves(
        models, "Discrimination (ROC curve)", "False positive rate", "Sensitivity"
    )
    if len(models) > 1:
        style.legend(figure, zip(axes.lines, map(style.short, models), strict=True))
    axes.axline((0, 0), slope=1, **style.REFERENCE)
    caught = (
        f"{percent(curve.loc[curve['x'] <= 0.2, 'y'].max(), 0)} for {name}"
        for name, curve in models.items()
    )
    shows = f"By a false positive rate of 20%, the sensitivity reaches {series(caught)}."
    return Drawing("roc", figure, shows)


def _calibration(curve: pd.DataFrame, bars: pd.DataFrame, words: Words) -> Drawing:
    figure, (axes, below) = style.canvas(
        "Calibration", 3.7, 2, width=style.COLUMN, height_ratios=[5, 1], sharex=True
    )
    figure.subplots_adjust(hspace=0.08)
    across, up = words.calibration_axes
    axes.plot(curve["x"], curve["y"], color=style.BLUE)
    style.band(axes, curve["x"], curve)
    axes.set_ylabel(up)
    style.histogram(below, bars)
    below.set(xlabel=across, ylabel="Patients")
    below.locator_params(axis="y", nbins=2, integer=True)
    shown = percent if words.labels else number
    if words.labels:
        style.as_percent(below.xaxis, axes.yaxis)
    figure.align_ylabels()
    axes.axline((curve["x"].iloc[0],) * 2, slope=1, **style.REFERENCE)
    far = curve.loc[(curve["y"] - curve["x"]).abs().idxmax()]
    shows = (
        f"A curve in a band. It is farthest from the diagonal where {shown(far['x'])} is "
        f"predicted and {shown(far['y'])} observed. Bars beneath show where the patients are."
    )
    return Drawing("calibration", figure, shows)


def _net_benefit(models: dict[str, pd.DataFrame], everyone: pd.DataFrame) -> Drawing:
    figure, axes = _curves(
        models, "Net benefit", "Risk at which one would act", "Net true positives per patient"
    )
    axes.plot(everyone["x"], everyone["y"], color=style.INK, lw=0.9)
    axes.axhline(0, **style.REFERENCE)
    style.as_percent(axes.xaxis)
    top = max(0.01, *(curve["y"].max() for curve in [*models.values(), everyone]))
    axes.set_ylim(-0.2 * top, 1.1 * top)
    names = [*map(style.short, models), "act on all", "act on none"]
    style.legend(figure, zip(axes.lines, names, strict=True), 3)
    (name, first), *_ = models.items()
    others = [everyone, *(curve for other, curve in models.items() if other != name)]
    alternatives = [np.interp(first["x"], curve["x"], curve["y"]) for curve in others]
    best = first.loc[first["y"] > np.max(alternatives, axis=0).clip(min=0) + 1e-9, "x"]
    shows = (
        f"{len(names)} curves. That of {name} is highest at {len(best)} of {len(first)} thresholds"
    )
    if len(best):
        shows += f", the first at {level(best.min())} and the last at {level(best.max())}"
    return Drawing("net_benefit", figure, f"{shows}.")


def _incidence(table: pd.DataFrame, words: Words) -> Drawing:
    figure, (axes, counts) = style.canvas(
        opening(style.short(words.event, 40)), 3.7, 2, width=style.COLUMN, height_ratios=[5, 1]
    )
    sides, entries, ends = dict(iter(table.groupby("side"))), [], []
    for place, (side, grid) in enumerate(sides.items()):
        rows = grid.dropna(subset="at_risk")
        colour, dashes = _SIDES[side]
        (line,) = axes.step(rows["time"], rows["risk"], where="post", color=colour, ls=dashes)
        time, low, high = rows[["time", "ci_low", "ci_high"]].T.values
        axes.fill_between(time, low, high, step="post", color=colour, alpha=0.15, lw=0)
        entries.append((line, side))
        if rows["competing_risk"].notna().any():
            (line,) = axes.step(rows["time"], rows["competing_risk"], ":", where="post", c=colour)
            entries.append((line, f"{side}, {style.short(words.causes['competing event'])}"))
        ends.append(f"{percent(rows['risk'].dropna().iloc[-1])} for the {side}")
        marked = grid.iloc[np.linspace(0, len(grid) - 1, _TIMES_SHOWN).astype(int)]
        for moment, at_risk in zip(marked["time"], marked["at_risk"], strict=True):
            counts.text(moment, place, count(at_risk), ha="center", va="center", size=8)
    limits = marked["time"].iloc[-1] * np.array([-0.08, 1.04])
    axes.set(xticks=marked["time"], xlim=limits, ylim=(0, None), xlabel=words.time_axis)
    axes.set_ylabel("Cumulative incidence")
    style.as_percent(axes.yaxis)
    counts.set(xticks=[], xlim=limits, frame_on=False, title="At risk")
    style.name_rows(counts, list(sides))
    figure.subplots_adjust(bottom=0.02, hspace=0.45)
    axes.set_ylim(top=axes.get_ylim()[1] * (1 + 0.1 * len(entries)))  # room for the legend
    axes.legend(*zip(*entries, strict=True), loc="upper left")
    return Drawing("incidence", figure, f"Rising curves in bands, which end at {series(ends)}.")

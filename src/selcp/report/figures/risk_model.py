"""Figures of how well the risk does, and of the outcome over time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.limits import FEWEST_SHOWN
from selcp.outcomes.words import Words
from selcp.report.figures import style
from selcp.report.figures.style import Drawing
from selcp.report.formats import level, number, percent, series

_SIDES = {"selected": (style.VERMILION, "-"), "unselected": (style.BLUE, "--")}
_TIMES_SHOWN = 5


def of_curves(points: pd.DataFrame, words: Words) -> style.Drawings:
    curves = dict(iter(points.dropna(subset="y").groupby("curve")))
    if "roc" in curves:
        yield _roc(curves["roc"])
    if len(curves.get("calibration", [])) > 1:
        yield _calibration(curves["calibration"], curves["histogram"], words)
    if "net benefit" in curves and "act on all" in curves:
        yield _net_benefit(curves["net benefit"], curves["act on all"])


def over_time(incidence: pd.DataFrame, words: Words) -> style.Drawings:
    """The curve of a very small side would give single patients' times."""
    large = incidence[incidence.groupby("side")["at_risk"].transform("max") >= FEWEST_SHOWN]
    if len(large):
        yield _incidence(large, words)


def _curve(points: pd.DataFrame, title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure, (axes,) = style.canvas(title, 3.2, width=style.COLUMN)
    axes.plot(points["x"], points["y"], color=style.BLUE)
    axes.set(xlabel=across, ylabel=up)
    return figure, axes


def _roc(curve: pd.DataFrame) -> Drawing:
    figure, axes = _curve(curve, "Discrimination (ROC curve)", "False positive rate", "Sensitivity")
    axes.axline((0, 0), slope=1, color=style.INK, ls="--", lw=0.9)
    caught = percent(curve.loc[curve["x"] <= 0.2, "y"].max(), 0)
    shows = f"A curve that reaches a sensitivity of {caught} by a false positive rate of 20%."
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
    # A bar that was joined to its neighbour is wider, and so lower.
    widths = np.diff(bars["x"])
    heights = bars["y"].to_numpy()[:-1] * widths.min() / widths
    below.bar(bars["x"][:-1], heights, widths, align="edge", color=style.GREY, ec="white", lw=0.4)
    below.set(xlabel=across, ylabel="Patients")
    below.locator_params(axis="y", nbins=2, integer=True)
    figure.align_ylabels()
    axes.axline((curve["x"].iloc[0],) * 2, slope=1, color=style.INK, ls="--", lw=0.9)
    far = curve.loc[(curve["y"] - curve["x"]).abs().idxmax()]
    shows = (
        f"A curve in a band. It is farthest from the diagonal where {number(far['x'])} is "
        f"predicted and {number(far['y'])} observed. Bars beneath show where the patients are."
    )
    return Drawing("calibration", figure, shows)


def _net_benefit(model: pd.DataFrame, everyone: pd.DataFrame) -> Drawing:
    figure, axes = _curve(
        model, "Net benefit", "Risk at which one would act", "Net true positives per patient"
    )
    axes.plot(everyone["x"], everyone["y"], color=style.VERMILION, ls="-.")
    axes.axhline(0, color=style.INK, ls="--", lw=0.9)
    top = max(model["y"].max(), everyone["y"].max(), 0.01)
    axes.set_ylim(-0.2 * top, 1.1 * top)
    names = ["act on the risk", "act on all", "act on none"]
    style.legend(figure, zip(axes.lines, names, strict=True), 3)
    rival = np.maximum(np.interp(model["x"], everyone["x"], everyone["y"]), 0)
    best = model.loc[model["y"] > rival + 1e-9, "x"]
    span = f", the first at {level(best.min())} and the last at {level(best.max())}" * bool(
        len(best)
    )
    shows = f"Three curves. Acting on the risk is highest at {len(best)} of {len(model)} thresholds"
    return Drawing("net_benefit", figure, f"{shows}{span}.")


def _incidence(table: pd.DataFrame, words: Words) -> Drawing:
    figure, (axes, counts) = style.canvas(
        f"Incidence ({words.curve})", 3.7, 2, width=style.COLUMN, height_ratios=[5, 1]
    )
    sides, entries, ends = dict(iter(table.groupby("side"))), [], []
    for place, (side, rows) in enumerate(sides.items()):
        colour, dashes = _SIDES[side]
        (line,) = axes.step(rows["time"], rows["risk"], where="post", color=colour, ls=dashes)
        time, low, high = rows[["time", "ci_low", "ci_high"]].T.values
        axes.fill_between(time, low, high, step="post", color=colour, alpha=0.15, lw=0)
        entries.append((line, side))
        ends.append(f"{percent(rows['risk'].dropna().iloc[-1])} for the {side}")
        marked = rows.iloc[np.linspace(0, len(rows) - 1, _TIMES_SHOWN).astype(int)]
        for moment, at_risk in zip(marked["time"], marked["at_risk"], strict=True):
            counts.text(moment, place, f"{at_risk:,}", ha="center", va="center", size=8)
    limits = marked["time"].iloc[-1] * np.array([-0.08, 1.04])
    axes.set(xticks=marked["time"], xlim=limits, ylim=(0, None), xlabel="Time")
    axes.set_ylabel("Have had the event")
    style.as_percent(axes.yaxis)
    counts.set(xticks=[], xlim=limits, frame_on=False, title="At risk")
    style.name_rows(counts, list(sides))
    figure.subplots_adjust(bottom=0.02, hspace=0.45)
    axes.legend(*zip(*entries, strict=True), loc="upper left")
    return Drawing("incidence", figure, f"Rising curves in bands, which end at {series(ends)}.")

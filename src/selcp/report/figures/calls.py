"""The share of wrong calls at each cut-off, with the certified one marked."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from selcp.report.calls import call_name, call_sentence, cutoff_text
from selcp.report.figures import style
from selcp.report.formats import level


def draw_all(
    calls: pd.DataFrame, curves: pd.DataFrame, whom: str = "held-out patients"
) -> style.Drawings:
    for row in calls.to_dict("records"):
        curve = curves[curves["call"] == row["call"]].dropna(subset="wrong")
        if len(curve) > 1:
            figure, (axes,) = style.canvas(
                f"{call_name(row['call'])}: the error at each cut-off", 3.6
            )
            style.legend(figure, _draw(axes, row, curve, whom))
            yield style.Drawing(row["call"], figure, call_sentence(row))


def _draw(axes: Axes, row: dict[str, Any], curve: pd.DataFrame, whom: str) -> list[tuple[Any, str]]:
    (line,) = axes.plot(curve["cutoff"], curve["wrong"], color=style.BLUE)
    axes.fill_between(
        *curve[["cutoff", "ci_low", "ci_high"]].T.values, color=style.SKY, alpha=0.3, lw=0
    )
    allowed = axes.axhline(row["rate"], **style.REFERENCE)
    entries: list[tuple[Any, str]] = [
        (line, "calibration patients"),
        (allowed, f"allowed, {level(row['rate'])}"),
    ]
    if math.isnan(row["cutoff"]):
        axes.text(
            0.5, 0.97, "No cut-off is certified", transform=axes.transAxes, ha="center", va="top"
        )
    else:
        entries.append(
            (axes.axvline(row["cutoff"], color=style.VERMILION), f"certified: {cutoff_text(row)}")
        )
    if not math.isnan(row["wrong"]):
        margins = [[row["wrong"] - row["ci_low"]], [row["ci_high"] - row["wrong"]]]
        point = axes.errorbar(
            row["cutoff"], row["wrong"], margins, fmt="o", color=style.INK, capsize=3, clip_on=False
        )
        entries.append((point, whom))
    axes.set(
        xlabel=f"Cut-off: risks {row['calls_risks']} it are called",
        ylabel="Calls that are wrong",
        ylim=(0, None),
    )
    style.as_percent(axes.yaxis)
    if (scale := row["risk_scale"]) > 0:
        axes.xaxis.set_major_formatter(lambda risk, _: level(risk / scale))
    return entries

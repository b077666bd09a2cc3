"""Figures of the risk model on the test patients."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.report.figures import style


def draw_all(points: pd.DataFrame, numeric: bool) -> style.Drawings:
    curves = dict(iter(points.groupby("curve")))
    if "roc" in curves:
        figure, axes = _curve(
            curves["roc"], "Discrimination (ROC curve)", "False positive rate", "Sensitivity"
        )
        axes.axline((0, 0), slope=1, color=style.INK, ls="--", lw=0.9)
        yield "roc", figure
    if len(curves.get("calibration", [])) > 1:
        curve = curves["calibration"]
        labels = (
            ("Mean prediction", "Mean outcome")
            if numeric
            else ("Mean predicted risk", "Share with the event")
        )
        figure, axes = _curve(curve, "Calibration", *labels, marker="o")
        axes.axline((curve["x"].iloc[0],) * 2, slope=1, color=style.INK, ls="--", lw=0.9)
        yield "calibration", figure
    if "net benefit" in curves:
        model, everyone = curves["net benefit"], curves["act on all"]
        figure, axes = _curve(
            model, "Net benefit", "Risk at which one would act", "Net true positives per patient"
        )
        axes.plot(everyone["x"], everyone["y"], color=style.ORANGE, ls="-.")
        axes.axhline(0, color=style.INK, ls="--", lw=0.9)
        top = max(model["y"].max(), everyone["y"].max(), 0.01)
        axes.set_ylim(-0.2 * top, 1.1 * top)
        style.legend(
            figure,
            zip(axes.lines, ["act on the risk", "act on all", "act on none"], strict=True),
            3,
        )
        yield "net_benefit", figure


def _curve(
    points: pd.DataFrame, title: str, across: str, up: str, marker: str = ""
) -> tuple[Figure, Axes]:
    figure, (axes,) = style.canvas(title, 3.2)
    axes.plot(points["x"], points["y"], color=style.BLUE, marker=marker)
    axes.set(xlabel=across, ylabel=up)
    return figure, axes

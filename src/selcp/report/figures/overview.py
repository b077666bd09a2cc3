"""The study at a glance: where its patients lie on the scale of risk, and where they went."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from selcp.answers.sentences import opening
from selcp.outcomes.words import Words
from selcp.report.calls import call_name
from selcp.report.figures import style
from selcp.report.formats import count, series
from selcp.report.naming import cut_text

_CALL_COLOURS = {"rule_out": style.BLUE, "rule_in": style.VERMILION}


def of_scale(
    curves: pd.DataFrame,
    rule: dict[str, Any],
    calls: pd.DataFrame | None,
    words: Words,
    scale: float | None,
) -> style.Drawings:
    """`rule` is as it was learnt. `scale` is the risk of a certain event, if there is one."""
    bars = curves[curves["curve"] == "histogram"]
    if len(bars) < 2:
        return
    figure, (axes,) = style.canvas("The scale of risk" if scale else "The predictions", 2.9)
    style.histogram(axes, bars)
    unit = scale or 1.0
    entries: list[tuple[Any, str]] = []
    for cut in rule.get("cuts") or ([rule["value"]] if "value" in rule else []):
        line = axes.axvline(cut / unit, color=style.INK, ls="--", lw=1.2)
        entries.append((line, f"{'tier' if 'cuts' in rule else 'flag'} at {cut_text(cut, scale)}"))
    for row in [] if calls is None else calls.dropna(subset="cutoff").itertuples():
        end, colour = float(row.calls_risks == "at or above"), _CALL_COLOURS[row.call]
        span = axes.axvspan(row.cutoff / unit, end, color=colour, alpha=0.2, lw=0, zorder=0)
        entries.append((span, call_name(row.call).lower()))
    axes.set(xlabel=style.short(opening(words.risk), 60), ylabel="Patients")
    if scale:
        axes.set_xlim(left=0)
        style.as_percent(axes.xaxis)
    if entries:
        style.legend(figure, entries, 3)
    marks = f", with {series(name for _, name in entries)}" if entries else ""
    yield style.Drawing("scale", figure, f"Bars of {count(bars['y'].sum())} patients{marks}.")


def of_flow(flow: pd.DataFrame) -> style.Drawings:
    """The stages run down the left. Those who leave, and the parts at the end, are boxed beside."""
    boxes = [
        (kind, "\n".join(_wrapped(f"{row.what}: {count(row.n)}") for row in rows.itertuples()))
        for (_, kind), rows in flow.groupby(["box", "kind"])
    ]
    heights = np.array([0.16 * text.count("\n") + 0.5 for _, text in boxes])
    figure, (axes,) = style.canvas("Flow of patients", heights.sum() + 0.5)
    figure.subplots_adjust(0.02, 0.01, 0.98)
    axes.set(xlim=(0, 1), ylim=(heights.sum(), 0))
    axes.set_axis_off()
    middles, frame = heights.cumsum() - heights / 2, {"boxstyle": "round,pad=0.4", "fc": "white"}
    axes.plot([0.18, 0.18], middles[[0, -1]], color=style.INK, lw=0.9)
    for (kind, text), middle in zip(boxes, middles, strict=True):
        if kind == "stage":
            axes.text(0.18, middle, text, ha="center", va="center", bbox=frame)
            continue
        axes.annotate(
            "", (0.385, middle), (0.18, middle), arrowprops={"arrowstyle": "->", "shrinkA": 0}
        )
        outline = frame | {"ls": "--" if kind == "left" else "-"}
        axes.text(0.4, middle, text, va="center", size=8, bbox=outline)
    stages = flow[flow["kind"] == "stage"]
    shows = series(f"{row.what.lower()}, {count(row.n)}" for row in stages.itertuples())
    yield style.Drawing("flow", figure, f"Boxes joined by arrows: {shows}.")


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.wrap(style.short(text, 120), 42, subsequent_indent="  "))

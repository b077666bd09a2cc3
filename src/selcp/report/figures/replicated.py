"""Figures of many splits: the spread of coverage, and sweeps."""

import numpy as np
import pandas as pd

from selcp.conformal.methods import METHODS
from selcp.evaluation.coverage import hits_of
from selcp.outcomes.base import Outcome
from selcp.report.coverage import Coverage
from selcp.report.figures import style
from selcp.report.figures.style import METHOD_COLOURS, METHOD_MARKERS, Drawing, Drawings
from selcp.report.formats import percent

MOST_PANELS = 12


def of_spread(coverage: Coverage, outcome: Outcome, spread: pd.DataFrame | None) -> Drawings:
    if spread is not None and pd.notna(coverage.overall(coverage.answer)["coverage"]):
        hits, total, _ = hits_of(spread, outcome)
        if total.any():
            yield _spread(coverage, spread.assign(covered=hits, n=total)[total > 0])


def of_sweep(coverage: Coverage, sweep: pd.DataFrame | None) -> Drawings:
    if sweep is not None:
        yield _sweep(coverage, sweep[sweep["group"] == "selected"])


def _spread(coverage: Coverage, counts: pd.DataFrame) -> Drawing:
    keys = coverage.keys
    figure, (axes,) = style.canvas("How one split's coverage varies", 1.4 + 0.28 * len(keys))
    for place, (method, score) in enumerate(keys):
        rows = counts[(counts["method"] == method) & (counts["score"] == score)]
        least, low, high, most = np.quantile(rows["covered"] / rows["n"], [0.05, 0.25, 0.75, 0.95])
        (whisker,) = axes.plot([least, most], [place, place], color=METHOD_COLOURS[method], lw=1.2)
        box = axes.barh(
            place, high - low, 0.6, low, color=METHOD_COLOURS[method], ec=METHOD_COLOURS[method]
        )
        pooled = rows["covered"].sum() / rows["n"].sum()
        (dot,) = axes.plot(pooled, place, "o", color="white", mec=style.INK)
        if place == 0:
            shows = (
                "A box for each method. In nine splits of ten, the answer covers from "
                f"{percent(least)} to {percent(most)} of the selected."
            )
            entries = [
                (box, "middle half of splits"),
                (whisker, "5th to 95th centile"),
                (dot, "pooled"),
            ]
    axes.use_sticky_edges = False
    style.name_rows(axes, [coverage.name(key) for key in keys])
    axes.set_xlabel("Coverage among the selected")
    style.as_percent(axes.xaxis)
    style.legend(figure, [*entries, style.mark_target(axes, coverage.target)])
    return Drawing("replicates", figure, shows)


def _sweep(coverage: Coverage, rows: pd.DataFrame) -> Drawing:
    """The first swept key runs along each panel, and the others make the panels."""
    along, *others = rows.columns[: rows.columns.get_loc("method")]
    rows = rows[rows["score"] == rows["score"].iloc[0]]
    if "conformal.alpha" not in rows:
        rows = rows.assign(**{"conformal.alpha": coverage.conformal.alpha})
    panels = list(rows.groupby(others, sort=False))[:MOST_PANELS] if others else [((), rows)]
    height = 1.3 + len(panels) * (1.4 if others else 2.2)
    figure, all_axes = style.canvas(
        "Coverage of the selected over the sweep",
        height,
        len(panels),
        bool(others),
        sharex=True,
        sharey=True,
    )
    entries: dict[str, object] = {}
    for axes, (values, panel) in zip(all_axes, panels, strict=True):
        is_number = panel[along].dtype.kind in "if"
        panel = (
            panel.sort_values(along)
            if is_number
            else panel.assign(**{along: panel[along].map(style.short)})
        )
        for method, line in panel.groupby("method", sort=False):
            entries[METHODS[method].title] = axes.errorbar(
                line[along],
                line["coverage"],
                np.fmax([line["coverage"] - line["ci_low"], line["ci_high"] - line["coverage"]], 0),
                color=METHOD_COLOURS[method],
                marker=METHOD_MARKERS[method],
                ls=style.dashes(len(axes.containers)),
                lw=1.2,
            )
        target = 1 - panel["conformal.alpha"]
        (entries["target"],) = axes.plot(panel[along], target, marker="_", **style.REFERENCE)
        fixed = (f"{key} = {value}" for key, value in zip(others, values, strict=True))
        axes.set_title(style.short(", ".join(fixed), 60))
        style.as_percent(axes.yaxis)
    axes.set_xlabel(along)
    style.legend(figure, [(handle, name) for name, handle in entries.items()], 3)
    least, most = map(percent, rows["coverage"].agg(["min", "max"]))
    shows = f"A line for each method along {along}, with coverage from {least} to {most}."
    return Drawing("sweep", figure, shows)

"""Forest plots: each site's estimate, their mean, and the range to expect at a new site."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from selcp.answers.sentences import opening
from selcp.evaluation.performance import IDEAL
from selcp.evaluation.pooling import BOUND, COVERAGE, LARGE, OF_PROBABILITY
from selcp.report.figures import style
from selcp.report.formats import counted, decimals, percent
from selcp.report.site_findings import Row, SiteFindings

MOST_NAMED = 40


def draw_all(found: SiteFindings) -> style.Drawings:
    for number, pooled in enumerate(found.plotted, 1):
        rows = found.each[found.each["measure"] == pooled["measure"]].dropna(subset="ci_low")
        is_share = pooled["kind"] in (COVERAGE, BOUND)
        is_large = rows["n"] >= LARGE if is_share else rows["se"].notna()
        if len(rows) > MOST_NAMED and is_large.any():  # the smallest would hide the rest
            rows = rows[is_large]
        if len(rows):
            ideal = found.target if is_share else IDEAL.get(_plain(pooled))
            yield _forest(f"sites_{number}", rows.sort_values("value"), pooled, ideal, is_share)


def _plain(pooled: Row) -> str:
    return str(pooled["measure"].removesuffix(OF_PROBABILITY))


def _forest(
    name: str, rows: pd.DataFrame, pooled: Row, ideal: float | None, is_share: bool
) -> style.Drawing:
    count, title = len(rows), opening(pooled["title"])
    is_named = count <= MOST_NAMED
    height = 1.65 + 0.17 * (count + 2.5) if is_named else 4.2
    figure, (axes,) = style.canvas(style.short(title, 56), height)
    # Many sites share the height of a few rows, so that the summary below them keeps its size.
    places = np.arange(count) if is_named else np.linspace(0, 14, count)
    is_off = np.zeros(count, dtype=bool)
    if ideal is not None:
        is_off = (
            (rows["ci_high"] < ideal) | ((rows["ci_low"] > ideal) & (not is_share))
        ).to_numpy()
    colours = [style.VERMILION if off else style.BLUE for off in is_off]
    width = 1.2 if is_named else np.clip(90 / count, 0.3, 1)
    axes.hlines(
        places, rows["ci_low"], rows["ci_high"], colours, lw=width, alpha=1 if is_named else 0.55
    )
    areas = (8 + 34 * rows["n"] / rows["n"].max()).to_numpy() * (1 if is_named else 0.25)
    entries: list[tuple[Any, str]] = []
    off = "clearly under the target" if is_share else "clearly off the ideal"
    for chosen, colour, marker, label in [
        (~is_off, style.BLUE, "s", "a site, with its 95% interval"),
        (is_off, style.VERMILION, "X", off),
    ]:
        if chosen.any():
            values = rows["value"][chosen]
            dots = axes.scatter(
                values, places[chosen], areas[chosen], c=colour, marker=marker, lw=0, zorder=3
            )
            entries.append((dots, label))
    if is_share:
        entries.append(style.mark_target(axes, ideal or 0.0))
    elif ideal is not None:
        entries.append((axes.axvline(ideal, **style.REFERENCE), f"ideal, {ideal:g}"))
    summary = _summary(axes, pooled, places[-1] + 1.5)
    names = [f"{style.short(row.site, 22)} ({row.n:,})" for row in rows.itertuples()]
    ticks = (
        dict(zip(places, names, strict=True)) if is_named else {7: f"{count:,} sites,\nin order"}
    )
    style.name_rows(axes, "\n".join([*ticks.values(), *summary.values()]).splitlines())
    axes.set_yticks([*ticks, *summary], [*ticks.values(), *summary.values()])
    axes.set_ylim(max([places[-1], *summary]) + 0.8, -0.8)
    _scale(axes, rows, pooled, ideal, is_share)
    style.legend(figure, entries)
    shown = percent if is_share else decimals
    return style.Drawing(
        name,
        figure,
        f"{title} at {counted(count, 'site')}, from {shown(rows['value'].min())} to "
        f"{shown(rows['value'].max())}. The mean over sites is {shown(pooled['value'])}.",
    )


def _summary(axes: Axes, pooled: Row, place: float) -> dict[float, str]:
    """Draws the diamond and the range, and returns their names by place."""
    names = {}
    if pd.notna(pooled["ci_low"]):
        across = [pooled[key] for key in ("ci_low", "value", "ci_high", "value")]
        axes.fill(across, place + np.array([0, -0.4, 0, 0.4]), color=style.INK, zorder=3)
        names[place] = f"Mean of {pooled['sites']:,} sites"
    if pd.notna(pooled["new_site_low"]):
        axes.hlines(place + 1, pooled["new_site_low"], pooled["new_site_high"], style.ORANGE, lw=5)
        names[place + 1] = "A new site"
    return names


def _scale(
    axes: Axes, rows: pd.DataFrame, pooled: Row, ideal: float | None, is_share: bool
) -> None:
    """Wide enough for every estimate. The longest intervals may run off the edge."""
    ends = [*rows["value"], rows["ci_low"].quantile(0.05), rows["ci_high"].quantile(0.95)]
    ends += [pooled[key] for key in ("ci_low", "ci_high", "new_site_low", "new_site_high")]
    seen = np.array([*ends, np.nan if ideal is None else ideal], dtype=float)
    low, high = np.nanmin(seen), np.nanmax(seen)
    if _plain(pooled) == "O:E":
        some = np.append(rows["value"][rows["value"] > 0], 1)  # a site may have no event
        axes.set_xscale("log")
        axes.set_xlim(max(low, some.min() / 4) / 1.05, min(high, some.max() * 4) * 1.05)
        steps = (1, 2, 5) if np.divide(*axes.get_xlim()) < 0.2 else (1, 1.25, 1.5, 2, 3, 4, 6, 8)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("Observed over expected events")
        return
    margin = 0.03 * (high - low) or 0.01
    axes.set_xlim(low - margin, high + margin)
    axes.set_xlabel("Coverage" if is_share else opening(_plain(pooled)))
    if is_share:
        style.as_percent(axes.xaxis)

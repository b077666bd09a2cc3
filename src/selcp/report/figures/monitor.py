"""The evidence that scores have risen, as patients were seen."""

from itertools import cycle

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from selcp.report.figures import style
from selcp.report.formats import series

MOST_STREAMS = 6


def draw_all(table: pd.DataFrame) -> style.Drawings:
    """Of many streams, those with the most evidence. `who` names each in words."""
    if table.empty:
        return
    peaks = table.groupby("stream", sort=False)[["alarm", "log10_evidence"]].max()
    drawn = peaks.sort_values(["alarm", "log10_evidence"]).index[-MOST_STREAMS:]
    streams = table[table["stream"].isin(drawn)].groupby("who", sort=False)
    height = 3.0 + 0.19 * len(streams)
    figure, (axes,) = style.canvas("Evidence that scores have risen", height)
    is_dated, entries = table["date"].notna().all(), []
    for (who, rows), colour, dashes in zip(
        streams, style.COLOURS, cycle(["-", "-.", ":"]), strict=False
    ):
        across = rows["date" if is_dated else "patients"]
        (line,) = axes.plot(
            across, rows["log10_evidence"], color=colour, ls=dashes, marker=".", ms=3
        )
        entries.append((line, style.short(who, 60)))
    alarm = axes.axhline(table["log10_alarm_level"].iloc[0], **style.REFERENCE)
    axes.set(xlabel="Date" if is_dated else "Patients, in random order", ylabel="Evidence (log10)")
    if is_dated:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    style.legend(figure, [*entries, (alarm, "alarm level")], 1)
    alarmed = series(table.loc[table["alarm"], "who"].unique(), MOST_STREAMS)
    crossing = f"It is reached for {alarmed}." if alarmed else "None reaches it."
    yield style.Drawing("monitor", figure, f"A line for each group, and an alarm level. {crossing}")

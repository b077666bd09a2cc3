"""One colour-blind-safe style, in which users' text is never markup."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from selcp.conformal.methods import METHODS

Drawings = Iterator[tuple[str, Figure]]

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, GREY, INK = "#D55E00", "#56B4E9", "#F0E442", "#8A8F98", "#1D2430"
METHOD_COLOURS = dict(zip(METHODS, cycle([BLUE, VERMILION, GREEN, ORANGE, "#4B3F8F", PINK, SKY])))
METHOD_MARKERS = dict(zip(METHODS, cycle("os^vPDX")))
WIDTH = 4.8  # inches: narrow enough for its text to be read on a phone
_CJK_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
]


def _settings() -> dict[str, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": [
            "DejaVu Sans",
            *(name for name in _CJK_FONTS if name in installed),
            "sans-serif",
        ],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "selcp",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 9,
        "axes.titlelocation": "left",
        "figure.titlesize": 10,
        "figure.titleweight": "bold",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "legend.columnspacing": 1.2,
        "lines.markersize": 4.5,
    }


def save_all(folder: Path, *drawings: Drawings) -> None:
    folder.mkdir()
    with mpl.rc_context(_settings()), warnings.catch_warnings():  # type: ignore[arg-type]
        # The SVG, which the report shows, is drawn with the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in chain(*drawings):
            figure.savefig(folder / f"{name}.png", dpi=170)
            figure.set_layout_engine("none")  # it is laid out now, which is most of the cost
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})


def canvas(
    title: str, height: float = 3.4, rows: int = 1, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left")
    return figure, list(figure.subplots(rows, squeeze=False, **sharing).ravel())


def short(text: object, most: int = 26) -> str:
    """Cut to fit, and without the control characters that an SVG cannot hold."""
    text = "".join(character for character in str(text) if character.isprintable())
    return text if len(text) <= most else text[: most - 1] + "…"


def legend(figure: Figure, entries: Iterable[tuple[Any, str]], columns: int = 2) -> None:
    handles, labels = zip(*entries, strict=True)
    columns = min(columns, 2) if max(map(len, labels)) > 18 else columns
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def mark_target(axes: Axes, target: float, vertical: bool = True) -> tuple[Any, str]:
    line = (axes.axvline if vertical else axes.axhline)(
        target, color=INK, ls="--", lw=0.9, zorder=1
    )
    return line, f"target, {100 * target:.4g}%"

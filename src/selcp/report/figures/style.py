"""One colour-blind-safe style, in which users' text is never markup."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

from selcp.conformal.methods import METHODS
from selcp.report.formats import level


class Drawing(NamedTuple):
    """`shows` says in words what a reader would see. It becomes the SVG's title."""

    name: str
    figure: Figure
    shows: str


Drawings = Iterator[Drawing]

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, GREY, INK = "#D55E00", "#56B4E9", "#F0E442", "#8A8F98", "#1D2430"
COLOURS = [BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, YELLOW]
METHOD_COLOURS = dict(zip(METHODS, cycle([BLUE, VERMILION, GREEN, ORANGE, "#4B3F8F", PINK, SKY])))
METHOD_MARKERS = dict(zip(METHODS, cycle("os^vPDX")))
# So that lines differ in grey too. Even dashes are kept for targets.
DASHES: list[Any] = ["-", "-.", ":", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1))]
REFERENCE: dict[str, Any] = {"color": INK, "ls": "--", "lw": 0.9}  # a target, or an ideal
WIDTH = 4.8  # inches: narrow enough for its text to be read on a phone
COLUMN = 3.5  # that of a journal's column, for the figures that a paper prints
# Margins, in inches. They are set by hand because a layout engine draws everything twice.
_LEFT, _RIGHT, _TOP, _BOTTOM, _LEGEND_ROW, _PANEL_TITLE = 0.75, 0.22, 0.36, 0.5, 0.19, 0.2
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
        "axes.titley": 1.0,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "figure.titlesize": 10,
        "figure.titleweight": "bold",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "legend.columnspacing": 1.2,
        "lines.markersize": 4.5,
    }


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_settings()), warnings.catch_warnings():  # type: ignore[arg-type]
        # The SVG, which the report shows, is drawn with the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_all(folder: Path, drawings: Drawings) -> None:
    folder.mkdir()
    with styled():
        for drawing in drawings:
            path = folder / drawing.name
            dpi = 300 if drawing.figure.get_figwidth() == COLUMN else 170
            drawing.figure.savefig(f"{path}.png", dpi=dpi, pil_kwargs={"compress_level": 2})
            path.with_suffix(".svg").write_bytes(as_svg(drawing))


def as_svg(drawing: Drawing) -> bytes:
    drawing.figure.set_layout_engine(None)
    about = {"Date": None, "Creator": None, "Title": short(drawing.shows, 1_000)}
    drawing.figure.savefig(svg := BytesIO(), format="svg", metadata=about)
    return svg.getvalue()


def marked(drawings: Drawings, note: str) -> Drawings:
    """With a note for when a figure leaves the report. The page says it once, in its verdict."""
    for drawing in drawings:
        if note:
            place = 1 - 0.24 / drawing.figure.get_figheight()
            text = drawing.figure.text(0.995, place, note, ha="right", va="top", size=7)
            text.set(color=VERMILION, gid="for-export")
        yield drawing


def canvas(
    title: str,
    height: float = 3.4,
    rows: int = 1,
    titled: bool = False,
    width: float = WIDTH,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """With `titled`, there is room for a title on each panel."""
    figure = Figure(figsize=(width, height))
    figure.suptitle(title, x=0.01, y=1 - 0.06 / height, ha="left")
    top = _TOP + _PANEL_TITLE * titled
    gap = _PANEL_TITLE + 0.15
    panel = max((height - top - 2 * _BOTTOM - gap * (rows - 1)) / rows, gap)
    figure.subplots_adjust(
        _LEFT / width, _BOTTOM / height, 1 - _RIGHT / width, 1 - top / height, hspace=gap / panel
    )
    return figure, list(figure.subplots(rows, squeeze=False, **options).ravel())


def short(text: object, most: int = 26) -> str:
    """Cut to fit, and without the control characters that an SVG cannot hold."""
    text = "".join(character for character in str(text) if character.isprintable())
    return text if len(text) <= most else text[: most - 1] + "…"


def wrapped(text: str, width: int) -> str:
    """On one line or two."""
    first, *rest = textwrap.wrap(short(text, 1_000), width) or [""]
    return f"{first}\n{short(' '.join(rest), width)}" if rest else first


def legend(figure: Figure, entries: Iterable[tuple[Any, str]], columns: int = 2) -> None:
    handles, labels = zip(*entries, strict=True)
    longest = max(map(len, labels))
    columns = min(columns, 2) if longest > 18 else columns
    if figure.get_figwidth() == COLUMN:
        columns = min(columns, 2) if longest <= 20 else 1
    if figure.get_layout_engine():
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)
        return
    figure.legend(handles, labels, loc="lower center", ncols=columns, borderaxespad=0.1)
    room = _LEGEND_ROW * -(-len(labels) // columns) / figure.get_figheight()
    figure.subplots_adjust(bottom=figure.subplotpars.bottom + room)


def band(axes: Axes, x: Any, rows: Any) -> None:
    """Between `ci_low` and `ci_high`. It is dark enough to be printed in grey."""
    axes.fill_between(x, rows["ci_low"], rows["ci_high"], color=BLUE, alpha=0.22, lw=0)


def histogram(axes: Axes, bars: Any) -> None:
    """`x` has the edges. A bar that was joined to its neighbour is wider, and so lower."""
    widths = np.diff(bars["x"])
    heights = bars["y"].to_numpy()[:-1] * widths.min() / widths
    axes.bar(bars["x"][:-1], heights, widths, align="edge", color=GREY, ec="white", lw=0.4)


def dashes(position: int) -> Any:
    return DASHES[position % len(DASHES)]


def as_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: level(share))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    font, width = font_manager.FontProperties(), axes.figure.bbox.width / axes.figure.dpi
    lines = "\n".join(names).splitlines()
    points = max(text_to_path.get_text_width_height_descent(n, font, False)[0] for n in lines)
    axes.figure.subplots_adjust(left=min((points / 72 + 0.15) / width, 0.7))


def mark_target(axes: Axes, target: float, vertical: bool = True) -> tuple[Any, str]:
    line = (axes.axvline if vertical else axes.axhline)(target, zorder=1, **REFERENCE)
    return line, f"target, {level(target)}"

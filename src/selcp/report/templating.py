"""What every page shares: the templates, their filters, and figures as images."""

import html
import re
from base64 import b64encode
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from selcp.answers.sentences import opening
from selcp.report import calls, formats, missingness, naming


class Image(NamedTuple):
    source: str
    alt: str


def image(svg: bytes) -> Image:
    """As an image, so that nothing inside a figure can act as part of the page."""
    title = re.search(r"<title>(.*?)</title>", svg.decode(), re.DOTALL)
    alt = html.unescape(title[1]) if title else ""
    svg = re.sub(rb'<g id="for-export">.*?</g>', b"", svg, flags=re.DOTALL)
    return Image("data:image/svg+xml;base64," + b64encode(svg).decode(), alt)


def _grouped(table: pd.DataFrame, *columns: str) -> list[list[dict[str, Any]]]:
    """The rows that agree in those columns, in the table's order."""
    groups: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in table.to_dict("records"):
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return list(groups.values())


def fill(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("selcp.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=template.endswith(".txt"),  # in a page, that would join words
        lstrip_blocks=True,
        optimized=False,  # each template runs once
    )
    environment.filters |= {
        "percent": formats.percent,
        "number": formats.number,
        "count": formats.count,
        "counted": formats.counted,
        "series": formats.series,
        "sentence": opening,
        "cut": naming.cut_text,
        "records": lambda table: table.to_dict("records"),
        "grouped": _grouped,
        "missing_name": missingness.missing_name,
        "missing_sentence": missingness.missing_sentence,
        "gap_rows": missingness.gap_rows,
        "call_name": calls.call_name,
        "call_sentence": calls.call_sentence,
        "cutoff_text": calls.cutoff_text,
    }
    environment.tests["variant"] = naming.is_variant
    environment.globals |= values  # so that macros see them too
    return environment.get_template(template).render()

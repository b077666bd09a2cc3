"""A page's text and tables, without a browser."""

import html
import re

import pandas as pd


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def part(page, tag, name):
    return re.search(rf'<{tag} id="{name}".*?</{tag}>', page, re.DOTALL)[0]


def body_text(page):
    return text_of(re.search(r"<main>.*</main>", page, re.DOTALL)[0])


def table_of(page, name):
    """Its cells as text, under their headings, and by their first column."""
    markup = re.sub(r"<button>.*?</button>", "", part(page, "table", name))
    headings, *rows = (
        [text_of(cell) for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)]
        for row in markup.split("</tr>")[:-1]
    )
    return pd.DataFrame(rows, columns=headings).set_index(headings[0])


def numbers(cell):
    """Each figure in a cell, as an approximate value that allows for its rounding alone."""
    found = re.findall(r"(-?\d[\d,]*(?:\.(\d+))?(?:e([+-]\d+))?)(%?)", cell)
    return [
        (
            float(text.replace(",", "")) / (100 if percent else 1),
            0.501 * 10.0 ** (int(power or 0) - len(decimals) - 2 * bool(percent)),
        )
        for text, decimals, power, percent in found
    ]


def assert_shows(cells, *values):
    """The cells hold these values and no others, in order. A missing value shows no figure."""
    text = cells if isinstance(cells, str) else " ".join(cells)
    shown, wanted = numbers(text), [value for value in values if pd.notna(value)]
    assert len(shown) == len(wanted), (text, wanted)
    slack = 2 if re.search("[<>]", text) else 1  # ">99.9%" stands for anything that rounds to 100
    for (figure, error), value in zip(shown, wanted, strict=True):
        assert abs(figure - value) <= slack * error, (text, wanted)

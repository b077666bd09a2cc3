"""Numbers and lists as a reader sees them."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from selcp.metrics import Estimate

MISSING = "–"
MOST_NAMED = 6


def percent(share: float, digits: int = 1) -> str:
    if math.isnan(share):
        return MISSING
    text = f"{share:.{digits}%}"
    if 1e-9 < share < 1 - 1e-9 and float(text[:-1]) in (0, 100):  # "0%" would read as "never"
        return f"<{10**-digits:g}%" if share < 0.5 else f">{100 - 10**-digits:g}%"
    return text.replace("-", "") if abs(share) <= 1e-9 else text


def share(value: float, row: Any, note: str = "") -> str:
    """With the interval that the row has, if any."""
    if pd.isna(row["ci_low"]):
        return percent(value)
    return f"{percent(value)} ({percent(row['ci_low'])} to {percent(row['ci_high'])}{note})"


def level(share: float) -> str:
    """A share that somebody chose: 90%, or 97.5%."""
    return f"{100 * share:.4g}%"


def number(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def decimals(value: float) -> str:
    """A measure near 1, such as an AUROC or a ratio."""
    return MISSING if math.isnan(value) else f"{round(value, 2) + 0.0:.2f}"


def count(value: float) -> str:
    if pd.isna(value):
        return MISSING
    return "∞" if value == math.inf else f"{value:,.0f}"


def counted(value: float, noun: str) -> str:
    return f"{count(value)} {noun}" if count(value) == "1" else f"{count(value)} {noun}s"


def series(items: Iterable[str], most: int = 50) -> str:
    """As in "a, b and c"."""
    names = list(items)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def in_a_paper(whom: str) -> str:
    return whom.replace("this split’s", "the")


def model_title(name: str, model_id: str) -> str:
    return f"{name} (model {model_id})" if name else f"model {model_id}"


def during(period: str) -> str:
    first, _, last = period.partition(" to ")
    return f"between {first} and {last}" if last else f"in {first}"


def quoted(names: Iterable[str]) -> str:
    """Each once, and of many only the first few."""
    return series((f"“{name}”" for name in dict.fromkeys(names)), MOST_NAMED)


def estimate(found: Estimate, form: Callable[[float], str] = decimals) -> str:
    value, low, high = map(form, found)
    return value if math.isnan(found.low) else f"{value} ({low} to {high})"

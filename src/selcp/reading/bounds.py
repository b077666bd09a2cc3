"""Numbers that are given as a bound, such as `> 89`, `85+ years` or `<0.01`."""

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Mask

_BEFORE = r"(?i)^([<>＜＞]=?|=[<>]|[≤≥⩽⩾]|over|under|above|below|(less|more|greater) than) ?"
_AFTER = r"(?i) ?\+( |$)| (or|and|&) (more|less|over|under|above|below|older|younger|up)|以[上下]"
_ONE_NUMBER = r"-?\.?\d[\d.,' ]*([^\d-][^-]*)?"


def at_their_limits(texts: pd.Series, is_measured: bool) -> tuple[pd.Series, Mask]:
    """The cells with each bound as its limit, and which were bounds.

    Unless the column `is_measured`, most of its different values must be plain numbers: bands
    such as `<20`, `20-50` and `>50`, or a dipstick's `0`, `1+` and `2+`, are categories.
    """
    codes, distinct = pd.factorize(texts)
    cells = pd.Series(distinct)
    limits = cells.str.replace(_BEFORE, "", regex=True)
    limits = limits.str.replace(_AFTER, " ", regex=True)
    is_number = limits.str.strip().str.fullmatch(_ONE_NUMBER).to_numpy()
    is_bound = is_number & (limits != cells).to_numpy()
    if not is_bound.any() or (2 * is_bound.sum() >= is_number.sum() and not is_measured):
        return texts, np.zeros(len(texts), dtype=bool)
    read = limits.str.strip().where(is_bound, cells)
    return read.take(codes).set_axis(texts.index), is_bound[codes]

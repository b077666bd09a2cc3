"""How a column of a new batch differs from that of the known patients."""

import math
from typing import NamedTuple

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Array, Floats
from selcp.numerics.summary import HARDLY, Summary, UsualRange, counts_at, in_order, summarise

# The most often, over all columns together, that a batch like the known patients is flagged.
FALSE_SHIFTS = 0.01
FALSE_STOPS = 0.0005
# Cohen's h. A large batch would otherwise make a trifling shift clear.
LEAST_EFFECT = 0.1
# Near 0 a trifling change has a large h, so the share that is missing must also move this far.
NOTABLY_MISSING = 0.05
SMALLEST_BATCH = 20
FEWEST_FOR_MEDIAN = 15
# A column is out of range although this many rows are right, and this share overlaps by chance.
STRAY_ROWS, OVERLAP = 2, 0.1


class Shift(NamedTuple):
    """`known` and `batch` are of the `measure`: the median, the mean where that says more,
    or the share of the category `code` that moved most.

    The batch's figures keep the privacy of a `Summary`, and are NaN under five values.
    """

    standardised_difference: float
    measure: str
    known: float
    batch: float
    code: float | None
    known_missing: float
    batch_missing: float
    # For this column alone.
    p_value: float
    is_clear: bool
    # It lies wholly where the known patients hardly did, as after a change of unit.
    is_out_of_range: bool


class _Table(NamedTuple):
    """How many of the known patients, and of the batch, are of some kind."""

    known: int
    known_total: int
    batch: int
    batch_total: int

    @property
    def shares(self) -> tuple[float, float]:
        return self.known / (self.known_total or np.nan), self.batch / (self.batch_total or np.nan)

    @property
    def effect(self) -> float:
        known, batch = (2 * math.asin(math.sqrt(share)) for share in self.shares)
        return abs(batch - known)

    def p_value(self) -> float:
        """Fisher's exact test, as twice the tail on the side that was seen."""
        a, b = self.known, self.known_total - self.known
        c, d = self.batch, self.batch_total - self.batch
        if a * d > b * c:
            a, b, c, d = b, a, d, c
        first = _log_ways(a, b) + _log_ways(c, d) - _log_ways(a + c, b + d)
        moved = np.arange(min(a, d), dtype=np.float64)
        ratios = (a - moved) * (d - moved) / ((b + moved + 1) * (c + moved + 1))
        return min(1.0, 2 * math.exp(first) * (1 + float(np.cumprod(ratios).sum())))


def _log_ways(some: int, others: int) -> float:
    return math.lgamma(some + others + 1) - math.lgamma(some + 1) - math.lgamma(others + 1)


def compare(summary: Summary, values: Array, columns: int) -> Shift:
    """`values` has one row for each patient, and `columns` are being compared in all.

    A shift is clear if the share that is missing, in a category, or beyond a percentile has moved
    by more than chance allows, with Bonferroni's correction, and by enough to matter.
    """
    ordered, batch = in_order(values), summarise(values, summary.is_category)
    missing = _Table(summary.missing, summary.patients, batch.missing, batch.patients)
    tables = {missing, *_tables(summary, ordered)}
    tables = {table for table in tables if table.known_total and table.batch_total}
    effects = {table: table.effect for table in tables}
    if missing in tables and abs(np.diff(missing.shares)[0]) <= NOTABLY_MISSING:
        effects[missing] = 0.0
    tested = [(min(1.0, table.p_value() * len(tables)), effects[table]) for table in tables]
    difference, measure, known, now, code = (
        _moved_share(summary, batch, ordered) if summary.is_category else _moved(summary, batch)
    )
    return Shift(
        difference,
        measure,
        known,
        now,
        code,
        *missing.shares,
        p_value=min((p for p, _ in tested), default=np.nan),
        is_clear=any(p * columns <= FALSE_SHIFTS and size >= LEAST_EFFECT for p, size in tested),
        is_out_of_range=_is_out_of_range(summary, ordered, columns),
    )


def _tables(summary: Summary, ordered: Floats) -> list[_Table]:
    below, equal = counts_at(ordered, np.array(summary.cuts))
    if summary.is_category:
        # The last is every rare or new code together.
        known = np.append(summary.equal, summary.present - sum(summary.equal))
        batch = np.append(equal, len(ordered) - equal.sum())
    else:
        known = np.append(summary.below, np.add(summary.below, summary.equal))
        batch = np.append(below, below + equal)
    return [
        _Table(int(before), summary.present, int(now), len(ordered))
        for before, now in zip(known, batch, strict=True)
    ]


def _is_out_of_range(summary: Summary, ordered: Floats, columns: int) -> bool:
    if len(ordered) < SMALLEST_BATCH or not summary.cuts:
        return False
    outside = []
    if summary.is_category and (rare := _tables(summary, ordered)[-1]).shares[0] <= HARDLY:
        outside.append(rare)
    for saved, among in (summary.usual, ordered), (summary.usual_but_zeros, ordered[ordered != 0]):
        if saved and len(among) >= SMALLEST_BATCH / 2:
            low, high, patients, under, over = UsualRange(*saved)
            outside += [
                _Table(int(known), int(patients), int(beyond.sum()), len(among))
                for known, beyond in ((under, among < low), (over, among > high))
            ]
    return any(
        table.batch_total - table.batch <= STRAY_ROWS + OVERLAP * table.batch_total
        # With few known patients, chance alone could leave their range too narrow.
        and table.p_value() * len(outside) * columns <= FALSE_STOPS
        for table in outside
    )


_Moved = tuple[float, str, float, float, float | None]


def _moved(summary: Summary, batch: Summary) -> _Moved:
    means, deviations, medians = np.array(
        [[one.mean, one.deviation, one.median] for one in (summary, batch)], dtype=np.float64
    ).T
    # Two constants are compared as they are: their means may differ by a rounding error.
    gap = np.diff(means if deviations.any() else medians)[0]
    # The median of a column of 0 and 1 stays put through most changes.
    # Nor has a small batch one: its middle five patients are most of it.
    has_median = (
        medians[0] != medians[1] and min(summary.present, batch.present) >= FEWEST_FOR_MEDIAN
    )
    measure, (known, now) = ("median", medians) if has_median else ("mean", means)
    return _standardised(gap, deviations**2), measure, float(known), float(now), None


def _moved_share(summary: Summary, batch: Summary, ordered: Floats) -> _Moved:
    if not (summary.cuts and batch.present >= FEWEST_SHOWN):
        return np.nan, "share", np.nan, np.nan, None
    shares = np.array([table.shares for table in _tables(summary, ordered)[:-1]])
    # Of two categories that moved equally, the later is named: "yes" rather than "no".
    most = len(shares) - 1 - int(np.abs(np.diff(shares)).round(12)[::-1].argmax())
    known, now = shares[most].tolist()
    variances = shares[most] * (1 - shares[most])
    return _standardised(now - known, variances), "share", known, now, summary.cuts[most]


def _standardised(gap: float, variances: Floats) -> float:
    if variances.any():
        return float(gap / np.sqrt(variances.mean()))
    return np.nan if gap else 0.0

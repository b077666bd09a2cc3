"""A column of the known patients, in a form that can be saved because it exposes none of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Array, Floats

CUT_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
HARDLY = 0.05


class UsualRange(NamedTuple):
    """About the 5th to the 95th percentile, with counts of the patients."""

    low: float
    high: float
    patients: float
    under: float
    over: float


@dataclass(frozen=True)
class Summary:
    """Every value in it is shared by five patients, or is a mean over at least five."""

    is_category: bool
    patients: int
    missing: int
    # A number's percentiles, or the common codes; and the patients below, and at, each.
    cuts: list[float] = field(default_factory=list)
    below: list[int] = field(default_factory=list)
    equal: list[int] = field(default_factory=list)
    # None for a category, and for fewer than five values.
    mean: float | None = None
    deviation: float | None = None
    median: float | None = None
    # Each a `UsualRange`, or empty. Zeros stay put in a change of unit, and could hide one.
    usual: list[float] = field(default_factory=list)
    usual_but_zeros: list[float] = field(default_factory=list)

    @property
    def present(self) -> int:
        return self.patients - self.missing


def summarise(values: Array, is_category: bool = False) -> Summary:
    """`values` holds one number or category code for each patient, and NaN where it is missing."""
    ordered = in_order(values)
    patients, missing = len(values), len(values) - len(ordered)
    if is_category:
        codes, counts = np.unique(ordered, return_counts=True)
        common = counts >= FEWEST_SHOWN
        return Summary(True, patients, missing, codes[common].tolist(), [], counts[common].tolist())
    safe = blurred(ordered)
    if not len(safe):
        return Summary(False, patients, missing)
    cuts = np.unique(_percentiles(safe, CUT_SHARES))
    below, equal = counts_at(ordered, cuts)
    # Zero and a single other value are a code, which has no unit.
    has_zeros = 0 in safe and len(np.unique(safe)) > 2
    return Summary(
        is_category=False,
        patients=patients,
        missing=missing,
        cuts=cuts.tolist(),
        below=below.tolist(),
        equal=equal.tolist(),
        mean=float(safe.mean()),
        deviation=float((safe - safe[0]).std()),
        median=float(np.median(safe)),
        usual=_usual(ordered, safe),
        usual_but_zeros=_usual(ordered[ordered != 0], safe[safe != 0]) if has_zeros else [],
    )


def in_order(values: Array) -> Floats:
    numbers = np.asarray(values, dtype=np.float64)
    return np.sort(numbers[np.isfinite(numbers)])


def counts_at(ordered: Floats, cuts: Floats) -> tuple[Array, Array]:
    """How many values are below each cut, and how many equal it."""
    below = np.searchsorted(ordered, cuts, "left")
    return below, np.searchsorted(ordered, cuts, "right") - below


def blurred(ordered: Floats) -> Floats:
    """Values that fewer than five share become means of five such neighbours, or are left out.

    They are never averaged with a common value, which could be subtracted again.
    """
    counts = np.diff(np.flatnonzero(np.diff(ordered, prepend=np.nan)), append=len(ordered))
    is_common = np.repeat(counts >= FEWEST_SHOWN, counts)
    common, rare = ordered[is_common], ordered[~is_common]
    groups = len(rare) // FEWEST_SHOWN
    if not groups:
        return common
    group = np.arange(len(rare)) * groups // len(rare)
    means = np.bincount(group, rare) / np.bincount(group)
    return np.sort(np.append(common, means[group]))


def _usual(ordered: Floats, safe: Floats) -> list[float]:
    low, high = _percentiles(safe, [HARDLY, 1 - HARDLY])
    found = (low, high, len(ordered), (ordered < low).sum(), (ordered > high).sum())
    return [float(number) for number in found]


def _percentiles(ordered: Floats, shares: Sequence[float]) -> Floats:
    """By the inverse of the distribution function, so each is one of the values."""
    return np.asarray(ordered[np.ceil(np.multiply(shares, len(ordered))).astype(int) - 1])

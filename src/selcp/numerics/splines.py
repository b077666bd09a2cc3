"""Restricted cubic splines, with the knots and the scaling of Harrell's rms."""

from collections.abc import Sequence

import numpy as np

from selcp.numerics.arrays import Floats

# The share of patients outside each outer knot, by the number of knots.
OUTER_SHARE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
# In a small sample, the outer knots are instead the fifth value from each end.
SMALL_SAMPLE, FEWEST_BEYOND_A_KNOT = 100, 5
PILE_SHARE = 0.05


def knots_for(values: Floats, count: int = 4) -> list[float]:
    """The knots of rms's `rcs(values, count)`, for 3 to 7. Missing values are ignored.

    There are none, and a line must do, where rms finds fewer than three or they would be placed
    among ten patients or fewer.
    """
    known = np.sort(values[np.isfinite(values)])
    if len(known) <= 2 * FEWEST_BEYOND_A_KNOT:
        return []
    distinct, ties = np.unique(known, return_counts=True)
    if len(distinct) <= count + 2:
        knots = distinct[1:-1]
    else:
        # A pile of patients at an end, as at 0 nodes, gets a knot at the next value.
        is_pile = ties / len(known) >= PILE_SHARE
        low = distinct[1:2] if is_pile[0] and not is_pile[1:-1].any() else distinct[:0]
        high = distinct[-2:-1] if is_pile[-1] and not is_pile[1:-1].any() else distinct[:0]
        between = known[(known > low.max(initial=-np.inf)) & (known < high.min(initial=np.inf))]
        if len(between) <= 2 * FEWEST_BEYOND_A_KNOT:
            return []
        knots = np.unique([*low, *_by_quantiles(between, count, low, high), *high])
    if len(knots) >= 3:  # knots that differ only by rounding error are one
        knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9 * np.ptp(knots)]
    return knots.tolist() if len(knots) >= 3 else []


def _by_quantiles(ordered: Floats, count: int, low: Floats, high: Floats) -> Floats:
    """The rest of `count` knots, when `low` and `high` each hold one or none."""
    outer, wanted = OUTER_SHARE[count], count - len(low) - len(high)
    if wanted == 1:
        return np.median(ordered, keepdims=True)
    knots = np.quantile(ordered, np.linspace(0.5 if wanted == 2 else outer, 1 - outer, wanted))
    if len(set(knots)) < min(wanted, 3):
        knots = np.quantile(ordered, np.linspace(outer, 1 - outer, 2 * wanted))
        if len(set(knots)) < 3 and len(low):
            middle = (low[0] + high[0]) / 2 if len(high) else np.median(ordered)
            knots = np.array([low[0], middle, high[0] if len(high) else knots[-1]])
        if len(set(knots)) < 3:
            return np.empty(0)
    if len(ordered) < SMALL_SAMPLE:
        if not len(low):
            knots[0] = ordered[FEWEST_BEYOND_A_KNOT - 1]
        if not len(high):
            knots[wanted - 1] = ordered[-FEWEST_BEYOND_A_KNOT]
    return knots


def spline_terms(values: Floats, knots: Sequence[float]) -> Floats:
    """The `len(knots) - 2` columns that bend a line, in the unit of `values`.

    The curve is straight beyond the outer knots. A missing value gives missing terms.
    """
    terms = np.empty((len(values), max(0, len(knots) - 2)))
    if not terms.shape[1]:
        return terms
    penultimate, last, span = knots[-2], knots[-1], knots[-1] - knots[0]
    # Past the last knot the cubes cancel, and would leave only their rounding error.
    inside, beyond = np.minimum(values, last), np.maximum(values - last, 0)

    def cube(knot: float) -> Floats:
        past = np.maximum(inside - knot, 0) / span
        return np.asarray(past * past * (past * span + 3 * beyond))

    tail = cube(penultimate) / (last - penultimate)
    for index, knot in enumerate(knots[:-2]):
        terms[:, index] = cube(knot) - tail * (last - knot)
    return terms


def cube_weights(knots: Sequence[float], bend: int) -> list[tuple[float, float]]:
    """That column, counted from 1, as some knots and the weight of `max(x - knot, 0)^3` at each."""
    own, before, last = knots[bend - 1], knots[-2], knots[-1]
    weights = np.array([last - before, own - last, before - own]) / (last - before)
    return list(zip((own, before, last), (weights / (last - knots[0]) ** 2).tolist(), strict=True))


def spline_formula(bend: int, count: int) -> str:
    """A column of `spline_terms`, counted from 1, written out in x and the `count` knots."""
    own, before, last = f"k{bend}", f"k{count - 1}", f"k{count}"
    return (
        f"(max(x - {own}, 0)^3"
        f" - max(x - {before}, 0)^3 * ({last} - {own}) / ({last} - {before})"
        f" + max(x - {last}, 0)^3 * ({before} - {own}) / ({last} - {before})"
        f") / ({last} - k1)^2"
    )

"""Restricted cubic splines, with the knots and the scaling of Harrell's rms."""

from collections.abc import Sequence

import numpy as np

from selcp.numerics.arrays import Floats

# The share of patients outside each outer knot, by the number of knots.
OUTER_SHARE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
FEWEST_BEYOND_A_KNOT = 5


def knots_for(values: Floats, count: int = 4) -> list[float]:
    """Up to `count` knots (3 to 7) at evenly spaced quantiles; none if a line must do.

    Missing values are ignored. Ties and few distinct values give fewer knots.
    """
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) <= 2 * FEWEST_BEYOND_A_KNOT:
        return []
    distinct = 1 + int(np.count_nonzero(np.diff(ordered)))
    lowest, highest = ordered[FEWEST_BEYOND_A_KNOT - 1], ordered[-FEWEST_BEYOND_A_KNOT]
    # Where most patients share one value, as 0 nodes, the knots go among the others.
    for among in (ordered, ordered[ordered != ordered[len(ordered) // 2]]):
        for tried in range(min(count, distinct - 1), 2, -1):
            outer = OUTER_SHARE[tried]
            knots = np.quantile(among, np.linspace(outer, 1 - outer, tried)).clip(lowest, highest)
            if (np.diff(knots) > 1e-6 * (knots[-1] - knots[0])).all():
                return [float(knot) for knot in knots]
    return []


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

"""The saved model of censoring, and the inverse probability of censoring weights that it gives.

A patient's weight is `W(t, x) = 1 / max(G(t|x), 0.05)`, with G the chance of being followed to t.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from selcp.numerics.arrays import IN_CACHE, Array, Floats, row_blocks, settle
from selcp.survival.curves import STEPS, time_grid

# Each feature is one numeric column, or a matrix of the indicators of one category.
Columns = Mapping[str, Floats]

LEAST_CHANCE = 0.05
# In standard deviations: a stray value must not set a squared term.
FARTHEST = 4.0
LOG_RATIO_LIMIT = 30.0


def each_column(columns: Columns, features: Sequence[str]) -> Iterator[Array]:
    for name in features:
        yield from np.atleast_2d(np.asarray(columns[name]).T)


def standardised(column: Floats, centre: float, scale: float) -> Floats:
    """A missing value counts as the mean."""
    return np.where(np.isnan(column), 0.0, np.clip((column - centre) / scale, -FARTHEST, FARTHEST))


@dataclass(frozen=True)
class CensoringModel:
    """A Cox model of being censored, known only on the steps of `time_grid(horizon)`.

    The censorings of a step are kept as `jump_counts` equal jumps of `jump_sizes`, with the sum
    and the sum of squares of the real ones. So one large tied jump stays one jump, and
    `G = prod(1 - jump * ratio)` is kept, where `exp(-sum)` would be far off.

    `columns` must hold at least one column, if only to count the patients.
    """

    horizon: float
    features: list[str]
    # One entry for each column of the features.
    centres: list[float]
    scales: list[float]
    linear: list[float]
    squared: list[float]
    offset: float = 0.0
    # One entry for each step.
    jump_sizes: list[float] = field(default_factory=lambda: [0.0] * STEPS)
    jump_counts: list[float] = field(default_factory=lambda: [0.0] * STEPS)
    # Over the patients of the fit, with 0 for the unknown. It should be near 1.
    mean_weight: float = 1.0
    # The feature that was left out because it fixed the length of follow-up.
    dropped: str | None = None

    def with_jumps(self, times: Floats, jumps: Floats) -> "CensoringModel":
        step = np.searchsorted(time_grid(self.horizon)[1:], times, "right")
        sums, squares = (np.bincount(step, jumps**power, STEPS) for power in (1, 2))
        sizes = squares / np.where(sums > 0, sums, 1)
        counts = sums / np.where(sums > 0, sizes, 1)
        return replace(self, jump_sizes=sizes.tolist(), jump_counts=counts.tolist())

    def at_horizon(self, columns: Columns) -> Floats:
        """W(horizon, x): a new patient's own weight."""
        return self.weights_at_horizon(self.ratios(columns))

    def weights_at_horizon(self, ratios: Floats) -> Floats:
        blocks = row_blocks(len(ratios), STEPS, IN_CACHE)
        logs = [np.einsum("ij->i", self._log_chances(ratios[rows])) for rows in blocks]
        return _inverse(np.concatenate(logs))

    def on_grid(self, columns: Columns) -> Callable[[slice], Floats]:
        """A function from a slice of these patients to their W at each of the 101 grid points."""
        ratios = self.ratios(columns)
        return lambda rows: _inverse(self._log_chances(ratios[rows]).cumsum(axis=1))

    def ratios(self, columns: Columns) -> Floats:
        """Each patient's hazard of censoring, relative to the baseline."""
        total: Floats = np.full(len(next(iter(columns.values()))), -self.offset)
        terms = zip(self.centres, self.scales, self.linear, self.squared, strict=True)
        for column, (centre, scale, linear, squared) in zip(
            each_column(columns, self.features), terms, strict=True
        ):
            is_indicator = column.dtype == bool  # its two values are worked out once
            value = standardised(np.arange(2.0) if is_indicator else column, centre, scale)
            effect = value * (linear + squared * value)
            total += np.where(column, effect[1], effect[0]) if is_indicator else effect
        return np.exp(np.clip(total, -LOG_RATIO_LIMIT, LOG_RATIO_LIMIT))

    def _log_chances(self, ratios: Floats) -> Floats:
        """Of being followed to each grid point, from the one before."""
        chances: Floats = ratios[:, None] * np.append(0.0, self.jump_sizes)
        np.subtract(1, chances, out=chances).clip(LEAST_CHANCE / 2, out=chances)
        np.log(chances, out=chances)
        chances *= np.append(0.0, self.jump_counts)
        return chances


def _inverse(log_chance: Floats) -> Floats:
    return settle(np.exp(-np.maximum(log_chance, np.log(LEAST_CHANCE))))

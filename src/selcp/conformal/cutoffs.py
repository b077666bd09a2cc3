"""Certifying a cut-off by "Learn then Test" (Angelopoulos, Bates, Candès, Jordan and Lei).

With confidence `1 - delta` over calibration sets, at most a share `rate` of the patients at or
beyond a certified cut-off are called wrongly.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from selcp.numerics.arrays import Floats, Mask

RATE_GRID = np.arange(1, 200) / 200


def fewest_faultless(rate: float, level: float) -> int:
    """How many patients, none of them called wrongly, reach that level."""
    return math.ceil(math.log(level) / math.log1p(-rate) - 1e-9)


def starts(rate: float, delta: float, patients: float) -> list[int]:
    """The counts at which testing starts afresh, so that one early error does not end it."""
    count = 1
    while fewest_faultless(rate, delta / (count + 1)) * 2**count <= patients:
        count += 1
    return [fewest_faultless(rate, delta / count) * 2**start for start in range(count)]


@dataclass(frozen=True)
class Candidates:
    """Each distinct risk, from the strictest cut-off to the loosest, and who would be called.

    `size` and `wrong` are effective numbers of patients, which without censoring are counts.
    `called` counts every patient, whether or not their outcome is known.
    """

    risks: Floats
    called: Floats
    size: Floats
    wrong: Floats

    @classmethod
    def of(
        cls,
        risk: Floats,
        direction: int,
        is_wrong: Mask,
        weights: Floats,
        weights_if_wrong: Floats | None = None,
    ) -> Self:
        """A `direction` of 1 calls the risks at or below the cut-off, and -1 those at or above.

        Errors that censoring hides more often than the rest make the effective size look too
        large. `weights_if_wrong` caps it.
        """
        levels, level = np.unique(direction * risk, return_inverse=True)

        def running(values: Floats) -> Floats:
            return np.cumsum(np.bincount(level, values, len(levels)), dtype=np.float64)

        called, total = running(np.ones(len(risk))), running(weights)
        size = total**2 / np.maximum(running(weights**2), 1e-300)
        if weights_if_wrong is not None:
            size = np.minimum(size, total / (running(weights_if_wrong) / called))
        wrong = running(weights * is_wrong) * (size / np.maximum(total, 1e-300))
        return cls(direction * levels, called, size, wrong)

    def cutoff(self, rate: float, delta: float) -> float:
        """The loosest risk that the fallback procedure certifies; NaN if there is none."""
        reached = np.maximum.accumulate(self.size) + 1e-9
        counts = starts(rate, delta, reached[-1] if len(reached) else 0)
        begins = np.searchsorted(reached, counts).tolist()
        level, cutoff = 0.0, math.nan
        for begin, end in zip(begins, [*begins[1:], len(reached)], strict=True):
            level += delta / len(counts)
            if passed := self._passed(begin, end, rate, level):
                cutoff = float(self.risks[begin + passed - 1])
            if begin + passed < end:
                level = 0.0
        return cutoff

    @property
    def wrong_among_everyone(self) -> float:
        return float(self.wrong[-1] / self.size[-1]) if self.size.any() else 0.0

    def tightest_rate(self, delta: float) -> float:
        """The smallest rate that certifies a cut-off, short of one that calling everyone meets."""
        rates = RATE_GRID[self.wrong_among_everyone > RATE_GRID].tolist()
        return next((rate for rate in rates if not math.isnan(self.cutoff(rate, delta))), math.nan)

    def _passed(self, begin: int, end: int, rate: float, level: float) -> int:
        """How many candidates in a row pass, from `begin`. Most walks end at the first."""
        from scipy.special import betaincc  # slow to import, and calls are optional

        for stop in (min(begin + 1, end), end):
            wrong, right = self.wrong[begin:stop], (self.size - self.wrong)[begin:stop]
            # P(Binomial(size, rate) <= wrong), in a form that takes fractions of a patient.
            p = np.where(right > 1e-9, betaincc(wrong + 1, np.maximum(right, 1e-9), rate), 1.0)
            if (failed := p > level * (1 + 1e-9)).any():
                return int(failed.argmax())
        return end - begin

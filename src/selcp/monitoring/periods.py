"""A check's patients by when they were seen, and the period in which a fault most likely began."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.disclosure import runs_of_months
from selcp.evaluation.pooling import COLUMNS, measure_name
from selcp.monitoring.shift import FEWEST_FOR_MEDIAN
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.summary import summarise

MOST_PERIODS, FEWEST_IN_A_PERIOD = 12, 50
MEDIAN = "median"


@dataclass(frozen=True)
class Periods:
    """Runs of whole months. `codes` are positions in `names`, or one more for an undated row."""

    codes: Ints
    names: list[str]

    @classmethod
    def of(cls, days: Array, counted: Mask) -> "Periods":
        dated = counted & ~np.isnat(days)
        fewest = max(FEWEST_IN_A_PERIOD, dated.sum() // MOST_PERIODS)
        ends, own = np.unique(
            runs_of_months(runs_of_months(days[dated]), fewest), return_inverse=True
        )
        starts = [days[dated][own == code].min().astype(ends.dtype) for code in range(len(ends))]
        codes = np.full(len(days), len(ends))
        codes[dated] = own
        spans = zip(map(str, starts), map(str, ends), strict=True)
        return cls(codes, [" to ".join(dict.fromkeys(span)) for span in spans])

    def onset(self, excess: Floats) -> str:
        """From which period on a value that should average 0 is most clearly above it."""
        known, count = ~np.isnan(excess), len(self.names)
        sums, sizes = (
            np.bincount(self.codes[known], weights, count)[:count][::-1].cumsum()[::-1]
            for weights in (excess[known], None)
        )
        return self.names[np.argmax(sums / np.sqrt(np.maximum(sizes, 1)))]

    def medians(self, cohort: Cohort, columns: list[str]) -> pd.DataFrame:
        """Rows like a site's, of each column of numbers."""
        rows = [
            (name, own.present, measure_name(MEDIAN, column), own.median)
            for code, name in enumerate(self.names)
            for column in dict.fromkeys(columns)
            if not cohort.levels(column)
            and (own := summarise(cohort[column][self.codes == code])).present >= FEWEST_FOR_MEDIAN
        ]
        table = pd.DataFrame(rows, columns=["site", "n", "measure", "value"])
        return table.reindex(columns=COLUMNS).assign(fails=False)

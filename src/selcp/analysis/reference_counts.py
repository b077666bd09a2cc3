"""How many references each group has, whether or not a test patient fell in it."""

import numpy as np
import pandas as pd

from selcp.analysis.answering import Answered, Calibrated
from selcp.analysis.calibrating import strata_of
from selcp.analysis.cohort import Cohort
from selcp.analysis.privacy import shown
from selcp.analysis.tallying import breakdowns
from selcp.stats.methods import CLASS_METHODS, SELECTIVE_METHODS


def reference_counts(calibrated: Calibrated, answered: Answered, cohort: Cohort) -> pd.DataFrame:
    """`side`, `subgroup` and `label` are empty where the method does not divide by them."""
    calibration = next(iter(calibrated.calibrations.values()))
    sides = answered.sides
    everyone = {"": np.ones(len(calibration.risk), dtype=bool)}
    by_side = dict(reversed(list(zip(calibrated.rule.side_names, sides.references, strict=True))))
    by_label = {name: calibration.outcomes == c for c, name in enumerate(cohort.layout.classes)}
    strata = _strata(cohort, calibrated.strata)
    rows: list[tuple[str, str, str, str, int]] = []
    for method in calibrated.conformal.methods:
        if method == "full" and calibrated.bag:
            rows.append((method, "", "", "", len(calibrated.bag.points)))
            continue
        divisions = [(method in SELECTIVE_METHODS, method in CLASS_METHODS)]
        rows += [
            (method, side, subgroup, label, np.sum(near & alike & (calibration.strata == stratum)))
            for sided, classed in (
                [(True, False), (False, True)] if method == "guarded" else divisions
            )
            for side, near in (by_side if sided else everyone).items()
            for stratum, subgroup in strata.items()
            for label, alike in (by_label if classed else everyone).items()
        ]
    return pd.DataFrame(rows, columns=["method", "side", "subgroup", "label", "references"])


def _strata(cohort: Cohort, columns: list[str]) -> dict[int, str]:
    ways = [way for way in breakdowns(cohort, columns) if way.by in columns]
    strata = strata_of(cohort, columns)
    keys, first, codes = np.unique(strata, return_index=True, return_inverse=True)
    large = shown(codes, len(keys), cohort.patients) | (not columns)
    return {
        stratum: ", ".join(f"{way.by}={way.levels[way.codes[row]]}" for way in ways)
        for stratum, row in zip(keys[large], first[large], strict=True)
    }

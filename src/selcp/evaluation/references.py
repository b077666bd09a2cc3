"""How many references each group has, whether or not a test patient fell in it."""

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.conformal.comparison import Comparison
from selcp.evaluation.tallying import subgroup


def reference_counts(comparison: Comparison, cohort: Cohort) -> pd.DataFrame:
    """`side`, `subgroup` and `label` are empty where the method does not divide by them."""
    policy, known = comparison.policy, comparison.references
    everyone = {"": known.usable}
    sides = dict(reversed(list(zip(policy.side_names, comparison.sides.references, strict=True))))
    labels = {name: known.outcomes == c for c, name in enumerate(cohort.outcome.classes)}
    strata = named_strata(cohort, policy.strata)
    rows: list[tuple[str, str, str, str, int]] = []
    for method in policy.conformal.chosen:
        if method.rescores and comparison.bag:
            rows.append((method.name, "", "", "", len(comparison.bag.points)))
            continue
        rows += [
            (
                method.name,
                side,
                name,
                label,
                comparison.reference_count(
                    division, known.usable & near & alike & (known.strata == stratum)
                ),
            )
            for division in method.divisions
            for side, near in (sides if division.by_side else everyone).items()
            for stratum, name in strata.items()
            for label, alike in (labels if division.by_class else everyone).items()
        ]
    return pd.DataFrame(rows, columns=["method", "side", "subgroup", "label", "references"])


def named_strata(cohort: Cohort, columns: list[str]) -> dict[int, str]:
    """Those that are large enough to show."""
    ways = [subgroup(cohort, name) for name in columns]
    keys, first, codes = np.unique(cohort.strata(columns), return_index=True, return_inverse=True)
    large = shown(codes, len(keys), cohort.patients) | (not columns)
    return {
        stratum: ", ".join(f"{way.by}={way.levels[way.codes[row]]}" for way in ways)
        for stratum, row in zip(keys[large], first[large], strict=True)
    }

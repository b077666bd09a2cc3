"""How many references each group has, whether or not a test patient fell in it."""

from itertools import product

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.conformal.methods import methods_of
from selcp.conformal.ranking import Ranking
from selcp.evaluation.tallying import subgroup
from selcp.limits import FEWEST_SHOWN
from selcp.model.model import Model
from selcp.numerics.draws import row_keys


def reference_counts(ranking: Ranking, cohort: Cohort) -> pd.DataFrame:
    """`side`, `subgroup` and `label` are empty where the method does not divide by them."""
    policy, known = ranking.policy, ranking.references
    everyone = {"": known.usable}
    sides = dict(reversed(list(zip(policy.side_names, ranking.sides.references, strict=True))))
    if policy.rule.basis == "batch" and not len(ranking.batch.risk):
        sides = everyone  # only a batch makes the sides
    labels = {name: known.outcomes == c for c, name in enumerate(cohort.outcome.classes)}
    strata = named_strata(cohort, policy.strata)
    rows: list[tuple[str, str, str, str, int]] = []
    for method in methods_of(policy.conformal):
        if method.rescores and ranking.bag:
            rows.append((method.name, "", "", "", len(ranking.bag.points)))
            continue
        rows += [
            (
                method.name,
                side,
                name,
                label,
                ranking.reference_count(
                    known.usable & near & alike & (known.strata == stratum), taxonomy.by_class
                ),
            )
            for taxonomy in method.taxonomies
            for side, near in (sides if taxonomy.by_side else everyone).items()
            for stratum, name in strata.items()
            for label, alike in (labels if taxonomy.by_class else everyone).items()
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


def scarce_strata(model: Model, cohort: Cohort) -> list[str]:
    """The subgroups that the model has enough references to name, and the cohort too few of."""
    columns = model.policy.strata
    keys, counts = np.unique(model.references.strata, return_counts=True)
    scarce = set(keys[counts >= FEWEST_SHOWN]) - set(named_strata(cohort, columns))
    if not (columns and scarce):
        return []
    levels = [[f"{name}={level}" for level in cohort.levels(name) or []] for name in columns]
    codes = np.array(list(product(*(range(len(each)) for each in levels))), dtype=float)
    found = row_keys(codes.T, len(codes)).view(np.int64)
    names = [
        ", ".join(name) for name, key in zip(product(*levels), found, strict=True) if key in scarce
    ]
    # A key can't be turned back into a number or a gap.
    return names + [f"A group of {' and '.join(columns)}"] * (len(names) < len(scarce))

"""The groups in which coverage is guaranteed, and the references that each has."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import shown
from selcp.conformal.methods import Method, methods_of
from selcp.conformal.ranking import Ranking
from selcp.evaluation.tallying import subgroup
from selcp.limits import FEWEST_SHOWN
from selcp.model.answers import CohortAnswers
from selcp.model.model import Model
from selcp.numerics.arrays import Mask
from selcp.numerics.draws import row_keys

ALL = "all"


class Group(NamedTuple):
    """The patients of one side, class and stratum. The defaults stand for every one."""

    side: str = ALL
    label: str = ""
    stratum: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, self))

    def members(self, answered: CohortAnswers) -> Mask:
        cohort, policy = answered.cohort, answered.ranking.policy
        members = np.ones(len(cohort), dtype=bool)
        if self.stratum:
            keys = {name: key for key, name in named_strata(cohort, policy.strata).items()}
            members = cohort.strata(policy.strata) == keys[self.stratum]
        if self.side != ALL:
            members = members & (answered.sides.side == policy.side_names.index(self.side))
        if self.label:
            members = members & (cohort.labels == cohort.outcome.classes.index(self.label))
        return members


def guaranteed_groups(
    method: Method, sides: Iterable[str], classes: list[str], strata: Iterable[str] = ("",)
) -> list[Group]:
    """The one list of them. `sides` are the rule's `side_names`."""
    selected_first = list(sides)[::-1]
    return [
        Group(side, label, stratum)
        for stratum, taxonomy in product(strata, method.taxonomies)
        for side in (selected_first if taxonomy.by_side else [ALL])
        for label in (classes if taxonomy.by_class else [""])
    ]


def is_guaranteed(groups: list[Group], strata: list[str], side: str, by: str, level: str) -> bool:
    """For a row of a coverage table. A guarantee for several groups is one for their union."""
    return by in ("", "label", *strata) and any(
        side in (ALL, group.side) and (by != "label" or level == group.label) for group in groups
    )


def groups_with_references(
    method: Method, ranking: Ranking, cohort: Cohort, by_side: bool = True
) -> Iterator[tuple[Group, Mask]]:
    """Each guaranteed group, of the strata that the cohort has, with the references who are in it.

    Without `by_side`, one group of everyone stands in for the sides.
    """
    known, classes, sides = ranking.references, cohort.outcome.classes, ranking.policy.side_names
    keys = {name: key for key, name in named_strata(cohort, ranking.policy.strata).items()}
    for group in dict.fromkeys(
        guaranteed_groups(method, sides if by_side else [ALL], classes, keys)
    ):
        references = known.usable & (known.strata == keys[group.stratum])
        if group.side != ALL:
            references = references & ranking.sides.references[sides.index(group.side)]
        if group.label:
            references = references & (known.outcomes == classes.index(group.label))
        yield group, references


def reference_counts(ranking: Ranking, cohort: Cohort) -> pd.DataFrame:
    """`side`, `subgroup` and `label` are empty where the method does not divide by them."""
    policy = ranking.policy
    has_sides = policy.rule.basis != "batch" or bool(len(ranking.batch.risk))
    rows: list[tuple[str, str, str, str, int]] = []
    for method in methods_of(policy.conformal):
        if method.rescores and ranking.bag:
            rows.append((method.name, "", "", "", len(ranking.bag.points)))
            continue
        for (side, label, stratum), references in groups_with_references(
            method, ranking, cohort, has_sides
        ):
            count = ranking.reference_count(references, bool(label))
            rows.append((method.name, "" if side == ALL else side, stratum, label, count))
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


def strata_by_key(levels: dict[str, list[str]]) -> dict[int, str]:
    """References keep only a key, so it is found again from each combination of the levels."""
    names = [[f"{column}={level}" for level in own] for column, own in levels.items()]
    codes = np.array(list(product(*(range(len(own)) for own in names))), dtype=float)
    keys = row_keys(codes.T, len(codes)).view(np.int64).tolist()
    return dict(zip(keys, map(", ".join, product(*names)), strict=True))


def scarce_strata(model: Model, cohort: Cohort) -> list[str]:
    """The subgroups that the model has enough references to name, and the cohort too few of."""
    columns = model.policy.strata
    keys, counts = np.unique(model.references.strata, return_counts=True)
    scarce = set(keys[counts >= FEWEST_SHOWN]) - set(named_strata(cohort, columns))
    if not (columns and scarce):
        return []
    known = strata_by_key({name: cohort.grouped(name)[1] or [] for name in columns})
    names = [name for key, name in known.items() if key in scarce]
    # A key can't be turned back into a number or a gap.
    return names + [f"A group of {' and '.join(columns)}"] * (len(names) < len(scarce))

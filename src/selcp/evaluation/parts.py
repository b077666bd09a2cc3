"""A row for each measure of each site or period: its coverage, and its performance."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from selcp.conformal.methods import own_method
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.disclosure import HIDDEN, marked, padded
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.pooling import (
    BOUND,
    COLUMNS,
    COVERAGE,
    OF_PROBABILITY,
    SINGLE,
    WIDTH,
    measure_name,
    with_failures,
)
from selcp.evaluation.references import ALL, guaranteed_groups, is_guaranteed, named_strata
from selcp.evaluation.tallying import breakdowns
from selcp.limits import is_few
from selcp.metrics.site_estimates import SiteMeasures
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import wilson

Parts = dict[str, Evaluation]
FEWEST_EXPECTED = 5
"""Of each outcome, for a site's performance to be pooled. Observed counts would bias it."""


def part_rows(whole: Evaluation, parts: Parts) -> pd.DataFrame:
    """However few their patients. The column `site` names each part."""
    rows = pd.concat([coverage_rows(whole, parts), performance_rows(parts)], ignore_index=True)
    policy, cohort = whole.model.policy, whole.patients.cohort
    strata = named_strata(cohort, policy.strata).values()
    groups = guaranteed_groups(
        own_method(policy.conformal), policy.side_names, cohort.outcome.classes, strata
    )
    return with_failures(rows, [group.name for group in groups], 1 - policy.conformal.alpha)


def coverage_by_stratum(whole: Evaluation, parts: Parts) -> pd.DataFrame:
    """A coverage table for each part, in all and in each `stratum` that the model calibrates in."""
    columns = whole.model.policy.strata
    keys = {name: key for key, name in named_strata(whole.patients.cohort, columns).items()}
    strata, tallies = list(dict.fromkeys(["", *keys])), []
    for part in parts.values():
        ways, own = breakdowns(part.patients.cohort, []), part.patients.cohort.strata(columns)
        codes = pd.Index(list(keys.values())).get_indexer(own) % (len(keys) + 1)
        codes = padded(codes, len(keys), part.patients.cohort.keys)
        for stratum in strata:
            rows = codes == list(keys).index(stratum) if stratum else np.ones(len(own), dtype=bool)
            tallies.append(part.answers.take(rows).tally(ways))
    counts = part.answers.counts(ways, tallies)
    names = np.array(list(product(parts, strata)), dtype=object)
    site, stratum = np.repeat(names, len(counts) // len(names), axis=0).T
    groups = counts["group"] + np.where(stratum == "", "", "/" + stratum)
    table = coverage_table(counts, whole.patients.cohort.outcome)
    return table.assign(site=site, stratum=stratum, group=groups)


def coverage_rows(whole: Evaluation, parts: Parts) -> pd.DataFrame:
    """Of everyone, the selected and each guaranteed group; and how often the answer is decisive."""
    policy, classes = whole.model.policy, whole.patients.cohort.outcome.classes
    groups = guaranteed_groups(own_method(policy.conformal), policy.side_names, classes)
    table = coverage_by_stratum(whole, parts)
    keys = table[["group", "side", "by", "level"]].drop_duplicates().to_numpy()
    guaranteed = [group for group, *key in keys if is_guaranteed(groups, [], *key)]
    table = marked(table[table["group"].isin([ALL, "selected", *guaranteed])]).query("n > 0")

    def rows_of(kind: str, chosen: pd.DataFrame, **figures: Floats) -> pd.DataFrame:
        names = [measure_name(kind, group) for group in chosen["group"]]
        return chosen.assign(measure=names, **figures).reindex(columns=[*COLUMNS, HIDDEN])

    def shares_of(kind: str, chosen: pd.DataFrame, column: str, size: str) -> pd.DataFrame:
        low, high = wilson(chosen[column], chosen[size])
        return rows_of(
            kind, chosen, value=chosen[column], ci_low=low, ci_high=high, effective_n=chosen[size]
        )

    found = [rows_of(COVERAGE, table, value=table["coverage"])]
    if "bound_coverage" in table:
        sides = table[
            table["side"].isin(policy.side_names)
            & (table["by"] == "")
            & table["bound_coverage"].notna()
        ]
        found.append(shares_of(BOUND, sides, "bound_coverage", "effective_n"))
    everyone = table[table["group"] == ALL]
    if classes:
        found.append(shares_of(SINGLE, everyone, "single", "n"))
    else:
        widths = everyone.drop(columns=["ci_low", "ci_high"])
        found.append(rows_of(WIDTH, widths, value=widths["mean_size"]))
    return pd.concat(found, ignore_index=True).astype({"events": "Int64"})


def performance_rows(parts: Parts) -> pd.DataFrame:
    """Of the risk, and the calibration of the probability that patients are told."""
    rows = []
    for name, part in parts.items():
        measures = part.patients.cohort.outcome.measures
        if is_few(len(part)):
            continue
        risk, found = part.validation, None
        for suffix, patients in {"": risk, OF_PROBABILITY: part.chance}.items():
            if not (count := len(patients.prediction)):
                continue
            is_same = risk.is_probability and np.array_equal(patients.prediction, risk.prediction)
            if not (found and is_same):
                found = measures.of_site(
                    patients.prediction, patients.truth, patients.is_probability
                )
            rows += [
                (name, count, patients.events, f"{measure}{suffix}", *figures)
                for measure, *figures in _figures(found)
                if not (suffix and measure == measures.SKILL)
            ]
    kinds = {"n": int, "events": "Int64"} | dict.fromkeys(COLUMNS[4:], float)
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds).assign(**{HIDDEN: False})


def _figures(found: SiteMeasures) -> Iterator[tuple[str | float, ...]]:
    """The standard error is given only if the site is to be pooled."""
    for measure, (value, low, high) in found.own.items():
        pooled, error = found.for_pooling[measure]
        if not (0 < error < np.inf and found.rarer >= FEWEST_EXPECTED):
            pooled = error = np.nan
        yield measure, value, error, low, high, np.nan, pooled

"""From counts to coverage: for one split, pooled over replicates, and over a sweep."""

from pathlib import Path

import numpy as np
import pandas as pd

from selcp.evaluation.site_means import SITES, effective_patients, mean_over_sites
from selcp.evaluation.tallying import CALLS, KEYS
from selcp.files.parquet import read_all, read_metadata
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import wilson
from selcp.numerics.uncertainty import pooled_ratio
from selcp.outcomes.base import Outcome, outcome_from


def hits_of(
    counts: pd.DataFrame, outcome: Outcome, visits: Floats | float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Coverage's numerator and denominator, and the effective number of patients.

    `visits` is how often each site was counted, if coverage is a mean over sites.
    """
    if SITES not in counts:
        return outcome.answers.hits(counts)
    sites = counts[SITES].to_numpy()
    return counts["sum_coverage"].to_numpy(), sites, effective_patients(counts, sites / visits)


def _shares(counts: pd.DataFrame, outcome: Outcome, visits: Floats | float = 1.0) -> pd.DataFrame:
    shares = outcome.answers.shares(counts)
    if SITES not in counts:
        return shares
    others = [name for name in outcome.answers.guaranteed if name in shares]
    means = {name: mean_over_sites(counts, name) for name in others}
    return shares.assign(**means, sites=counts[SITES] / visits)


def coverage_table(counts: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """For one set of patients. Intervals are exact, or under weights or by site Wilson's."""
    hits, total, effective_n = hits_of(counts, outcome)
    share = hits / np.where(total > 0, total, np.nan)
    low, high = (
        wilson(share, effective_n) if SITES in counts else outcome.answers.coverage_interval(counts)
    )
    table = counts[[*KEYS, "n", "covered"]].assign(coverage=share, ci_low=low, ci_high=high)
    return table.join(_shares(counts, outcome)).assign(effective_n=effective_n)


def pooled_table(
    counts: pd.DataFrame,
    outcome: Outcome,
    share_tested: float,
    sizes: dict[str, float] | None = None,
) -> pd.DataFrame:
    """Over replicates that each test that share of the patients who can be tested.

    Replicates reuse the cohort, so however many there are, an interval is no narrower than that
    allows. `patients` estimates how many different ones were tested. `fcr` is the mean share
    missed, counting an empty group as no misses.
    """
    grouped = counts.groupby(KEYS, sort=False, observed=True)
    totals = grouped[list(counts.loc[:, "n":])].sum(skipna=False).reset_index()
    hits, total, _ = hits_of(counts, outcome)
    missed = (total - hits) / np.where(total > 0, total, 1)
    members = np.split(np.argsort(grouped.ngroup(), kind="stable"), grouped.size().cumsum()[:-1])
    table = pd.DataFrame(
        [
            (len(m), *pooled_ratio(hits[m], total[m]), missed[m].mean())
            for m in map(np.asarray, members)
        ],
        columns=["replicates", "coverage", "coverage_se", "fcr"],
    )
    # A replicate that makes no call would count as faultless.
    table["fcr"] = table["fcr"].mask(totals["method"] == CALLS[0])
    visits = table["replicates"].to_numpy() * share_tested
    tests, share = pd.Series(hits_of(totals, outcome, visits)[2], dtype=float), table["coverage"]
    patients = tests / table["replicates"] / share_tested
    # A few replicates can agree by chance, so their own error has a binomial floor.
    simulation = np.fmax(
        table["coverage_se"] ** 2 / (share * (1 - share)), (1 - share_tested) / tests
    )
    effective_n = 1 / (1 / patients + simulation)
    table["ci_low"], table["ci_high"] = wilson(share, effective_n)
    estimated = totals["n"] / table["replicates"] / share_tested
    ever_tested = 1 - (1 - share_tested) ** table["replicates"]
    table["patients"] = _to_known_sizes(estimated, totals, sizes or {}) * ever_tested
    shares = _shares(totals, outcome, visits).assign(effective_n=effective_n)
    return totals[[*KEYS, "n", "covered"]].join(table).join(shares)


def pooled_batches(paths: list[Path]) -> pd.DataFrame:
    about = read_metadata(paths[0])
    outcome = outcome_from(about["outcome"])
    return pooled_table(read_all(paths), outcome, about["share_tested"], about["sizes"])


def _to_known_sizes(estimated: pd.Series, keys: pd.DataFrame, sizes: dict[str, float]) -> pd.Series:
    """Replicates test a class or subgroup more or less often by chance, but its size is known.

    That size is not the number answered if a rule leaves some patients undecided.
    """
    factors = keys["group"].map(sizes).astype(float) / estimated.where(estimated > 0)
    if SITES not in keys and not np.allclose(factors[keys["group"] == "all"], 1):
        return estimated
    within = factors.groupby([keys["by"], keys["level"]], observed=True).transform("first")
    return estimated * within.fillna(1)


def sweep_table(pooled: list[tuple[dict[str, object], pd.DataFrame]]) -> pd.DataFrame:
    """The pooled tables of a sweep's points, under a first column for each swept key."""
    keys = list(pooled[0][0])
    table = pd.concat(
        [
            frame.assign(**{key: str(value) for key, value in point.items()})
            for point, frame in pooled
        ],
        ignore_index=True,
    )
    for key in keys:
        numbers = pd.to_numeric(table[key], errors="coerce")
        table[key] = table[key] if numbers.isna().any() else numbers
    return table[[*keys, *table.columns.drop(keys)]]

"""From counts to coverage: for one split, pooled over replicates, and over a sweep."""

import numpy as np
import pandas as pd

from selcp.evaluation.tallying import KEYS
from selcp.stats.uncertainty import exact_interval, pooled_ratio


def _shares(counts: pd.DataFrame) -> pd.DataFrame:
    n = counts["n"].where(counts["n"] > 0)
    bounded = n - counts["unbounded"]
    shares = counts[["empty", "single", "right", "several", "unbounded", "too_few", "cleared"]].div(
        n, axis=0
    )
    shares.insert(0, "mean_size", (counts["size"] / bounded).mask(bounded == 0, np.inf))
    return shares


def coverage_table(counts: pd.DataFrame) -> pd.DataFrame:
    """For one split, with exact binomial intervals."""
    low, high = exact_interval(counts["covered"].to_numpy(), counts["n"].to_numpy())
    table = counts[[*KEYS, "n", "covered"]].assign(
        coverage=counts["covered"] / counts["n"], ci_low=low, ci_high=high
    )
    return table.join(_shares(counts))


def pooled_table(counts: pd.DataFrame) -> pd.DataFrame:
    """Over replicates. `fcr` is the mean share missed, counting an empty group as no misses."""
    grouped = counts.groupby(KEYS, sort=False, observed=True)
    totals = grouped[list(counts.loc[:, "n":])].sum().reset_index()
    covered, n = counts["covered"].to_numpy(), counts["n"].to_numpy()
    missed = (n - covered) / np.maximum(n, 1)
    members = np.split(np.argsort(grouped.ngroup(), kind="stable"), grouped.size().cumsum()[:-1])
    measures = pd.DataFrame(
        [
            (len(m), *pooled_ratio(covered[m], n[m]), missed[m].mean())
            for m in map(np.asarray, members)
        ],
        columns=["replicates", "coverage", "coverage_se", "fcr"],
    )
    return totals[[*KEYS, "n", "covered"]].join(measures).join(_shares(totals))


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
    return table[[*keys, *pooled[0][1].columns]]

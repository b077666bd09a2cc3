"""From each site's rows to the tables of all sites. A study and pooled checks share this."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy

from selcp.conformal.coverage_test import FALSE_FAILURES
from selcp.evaluation.disclosure import HIDDEN
from selcp.evaluation.performance import CALIBRATED, OFFSET, RATIO, SLOPE
from selcp.evaluation.site_means import effective_patients, sum_names
from selcp.limits import FEWEST_JUDGED, is_few
from selcp.metrics.meta_analysis import PRIOR_SCALE, Pooled, random_effects, spread_of_shares
from selcp.metrics.site_estimates import SCALES
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import wilson

COLUMNS = [
    *("site", "n", "events", "measure", "value", "se", "ci_low", "ci_high", "effective_n"),
    "for_pooling",
]
POOLED_COLUMNS = [
    *("measure", "sites", "value", "ci_low", "ci_high", "tau2", "new_site_low", "new_site_high"),
    *("sites_left_out", "n", "events", "effective_n", "large_sites", "under_target", "lowest"),
]
COVERAGE, BOUND, SINGLE, WIDTH = "coverage", "coverage of the bound", "single answers", "mean width"
OF_PROBABILITY = " of the probability"
FAR_SHORT = 0.1
SLOPE_DOUBT = 0.1
"""A tiny site's variance is only known roughly, and one that is overstated would hide spread."""
LARGE = 20
"""Patients in a group, from which a site's own coverage says something."""


def measure_name(kind: str, group: str) -> str:
    return f"{kind}: {group}"


def kind_and_group(measure: str) -> tuple[str, str]:
    """The group is empty for a measure of performance."""
    kind, _, group = measure.partition(": ")
    return kind, group


def with_failures(rows: pd.DataFrame, guaranteed: Iterable[str], target: float) -> pd.DataFrame:
    """Adds whether a site's coverage is clearly far under the target, or its O:E clearly off.

    Case mix alone moves a site's coverage, so a smaller shortfall would condemn a perfect model.
    """
    names = [measure_name(COVERAGE, group) for group in guaranteed]
    groups = rows[rows["measure"].isin(names) & (rows["effective_n"] >= FEWEST_JUDGED)]
    size, covered = groups["effective_n"], groups["effective_n"] * groups["value"]
    of_groups = scipy.special.betaincc(
        covered + 1, (size - covered).clip(lower=1e-9), max(target - FAR_SHORT, 0)
    )
    name = RATIO + OF_PROBABILITY if (rows["measure"] == RATIO + OF_PROBABILITY).any() else RATIO
    ratios = rows[(rows["measure"] == name) & rows["se"].notna()]
    # The root of a count has the same error, whatever the count.
    root, (least, most) = np.sqrt(ratios["for_pooling"]), np.sqrt(CALIBRATED[RATIO])
    of_ratios = 2 * scipy.special.ndtr(2 * np.minimum(root - least, most - root) / ratios["se"])
    p_values = pd.concat([of_groups, of_ratios]).dropna()
    fails = p_values * len(p_values) <= FALSE_FAILURES
    return rows.assign(fails=fails.reindex(rows.index, fill_value=False))


def shown_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """`tables/sites`: the largest site first. One of a handful is not even named."""
    shown = rows[~is_few(rows["n"])]
    sizes = shown.groupby("site")["n"].transform("max")
    order = shown.assign(size=-sizes).sort_values(["size", "site"], kind="stable").index
    return shown.loc[order].reset_index(drop=True)


def pooled_rows(rows: pd.DataFrame, sites: int, target: float) -> pd.DataFrame:
    """`tables/pooled`, from the rows of a study or of checks that had that many `sites`."""
    found = []
    for measure, own in rows.groupby("measure", sort=False):
        kind, group = kind_and_group(measure)
        used = own.dropna(subset="value" if group else "se")
        is_small = is_few(used["n"])
        if is_few(used.loc[is_small, "n"].sum()):  # the mean would give their figure away
            used = used[~is_small]
        row = {"measure": measure, "sites": len(used), "sites_left_out": sites - len(used)}
        if len(used):
            row |= {"n": used["n"].sum(), "events": used["events"].sum(min_count=1)}
            row |= _mean(used, kind, target) if group else _performance(used, kind)
        found.append(row)
    table = pd.DataFrame(found, columns=POOLED_COLUMNS)
    counts = dict.fromkeys(["n", "events", "large_sites", "under_target"], "Int64")
    return table.astype(dict.fromkeys(POOLED_COLUMNS[2:8], float) | counts)


def _performance(rows: pd.DataFrame, measure: str) -> dict[str, float]:
    measure = measure.removesuffix(OF_PROBABILITY)
    (onto, back), errors, prior = SCALES[measure], rows["se"].to_numpy(), PRIOR_SCALE
    values = onto(rows["for_pooling"].to_numpy())
    if measure == RATIO:  # fewer events than expected also vary less
        errors = errors * np.sqrt(np.clip(np.average(values, weights=errors**-2), 0.01, 1))
    elif measure == SLOPE:
        if rows["events"].notna().all():
            errors = _at_mean_slope(values, errors, rows["n"].to_numpy())
        tau2 = random_effects(_near_median(values, errors), errors).tau2
        values = _near_median(values, np.sqrt(errors**2 + np.nan_to_num(tau2)))
    elif measure == OFFSET:  # it has the outcome's unit
        prior *= np.median(errors * np.sqrt(rows["n"]))
    pooled = random_effects(values, errors, prior, SLOPE_DOUBT * (measure == SLOPE))
    if measure == RATIO:
        pooled = Pooled(*np.maximum(pooled, 0))
    with np.errstate(invalid="ignore"):  # two sites have no range
        figures = Pooled(*back(np.array(pooled)))._replace(tau2=pooled.tau2)
    return dict(zip(POOLED_COLUMNS[2:8], figures, strict=True))


def _near_median(slopes: Floats, spreads: Floats) -> Floats:
    """One site that separates the outcomes would sway all."""
    reach = np.maximum(1, 3 * spreads)
    return np.asarray(slopes.clip(np.median(slopes) - reach, np.median(slopes) + reach))


def _at_mean_slope(slopes: Floats, errors: Floats, sizes: Floats) -> Floats:
    """A site's error is for a slope of 1. A flatter one varies less, which would hide the spread.

    If the log odds are normal in each class, the variance at a slope b is a constant plus 3b²/n.
    For other log odds, some of the constant is always left.
    """
    mean = np.average(_near_median(slopes, errors), weights=errors**-2)
    from_slope = np.minimum(3 / sizes, 0.9 * errors**2)
    return np.asarray(np.sqrt(errors**2 + from_slope * (mean**2 - 1)))


def _mean(rows: pd.DataFrame, kind: str, target: float) -> dict[str, float]:
    """Each site counts once, as it does in the guarantee for a new site."""
    values, sizes = rows["value"].to_numpy(), rows["effective_n"].to_numpy()
    if kind == WIDTH:
        return {"value": values.mean()}
    terms = [len(rows), (1 / sizes).sum(), values @ values, values.sum()]
    sums = pd.DataFrame([terms], columns=sum_names([COVERAGE]))
    size = effective_patients(sums, np.array([len(rows)]))[0]
    low, high = map(float, wilson(values.mean(), size))
    found = {"value": values.mean(), "ci_low": low, "ci_high": high, "effective_n": size}
    if kind == SINGLE:
        return found
    is_listed = (rows["n"] >= LARGE) & np.logical_not(rows.get(HIDDEN, False))
    tau2, *ends = spread_of_shares(values, sizes)
    large = values[rows["n"].to_numpy() >= LARGE]
    return found | {
        "tau2": tau2,
        # If every site is at 100%, the mean's interval is all that says how little is known.
        "new_site_low": np.minimum(ends[0], low),
        "new_site_high": np.maximum(ends[1], high),
        "large_sites": len(large),
        "under_target": (large < target - 1e-9).sum(),
        "lowest": rows.loc[is_listed, "value"].min(),
    }

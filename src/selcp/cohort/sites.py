"""Each patient's site, and whether a cohort has enough sites for what its study asks."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from selcp import limits
from selcp.cohort.cohort import Cohort
from selcp.cohort.reasons import Reasons
from selcp.cohort.splitting import divide_rest, sample_test, tested_of, trained_of
from selcp.errors import InputError
from selcp.reading.table import Table
from selcp.study.new_site import NEW_SITE

if TYPE_CHECKING:
    from selcp.study.schema import Study

_LACK = "needs {needed} sites among the calibration patients at this alpha, and"


def with_sites(cohort: Cohort, table: Table, column: str, reasons: Reasons) -> Cohort:
    """`cohort` has every row of the table. One with no site gets a reason, and can't be used."""
    codes, names = table.categories(column)
    reasons.add_missing(codes < 0, column, "missing site")
    seen = np.unique(codes[reasons.usable]).tolist()
    fix = "name a column of hospitals or regions in data.site"
    limits.require_within(len(seen), limits.SITES, f"sites in column {column!r}", fix)
    seen = sorted(seen, key=names.__getitem__)  # as they are when clean.parquet is read back
    sites = np.zeros(len(names) + 1, dtype=np.int64)
    sites[seen] = np.arange(len(seen))
    cohort = replace(cohort, sites=sites[codes], site_names=[names[code] for code in seen])
    _refuse_patients_of_two_sites(cohort.take(reasons.usable))
    return cohort


def _refuse_patients_of_two_sites(cohort: Cohort) -> None:
    """They may be two patients with one number, or one who moved. Only the user knows."""
    if cohort.ids is None or cohort.sites is None or not cohort.has_repeats:
        return
    last = np.empty(cohort.patients.max() + 1, dtype=np.int64)
    last[cohort.patients] = cohort.sites
    if (torn := np.flatnonzero(last[cohort.patients] != cohort.sites)).size:
        one, other = cohort.sites[torn[0]], last[cohort.patients[torn[0]]]
        raise InputError(
            f"the id {cohort.ids[torn[0]]!r} is at two sites, {cohort.site_names[one]!r} and "
            f"{cohort.site_names[other]!r}; if each site numbers its own patients, put the site "
            "into the id, and if a patient moved, give all their rows one site"
        )


def check_sites(study: "Study", cohort: Cohort) -> None:
    if cohort.sites is not None and len(cohort.site_names) < 2:
        raise InputError(
            f"data.site: every patient is at {cohort.site_names[0]!r}, so no site can be held "
            "out; remove data.site"
        )
    if not cohort.layout.by_site:
        return
    if cohort.given_parts is None:
        shortage = site_shortage(study, len(cohort.site_names), study.sites_needed)
    else:
        shortage = _given_shortage(study, cohort, study.sites_needed)
    if shortage:
        raise InputError(f"{NEW_SITE} {shortage}; or remove the setting")


def _given_shortage(study: "Study", cohort: Cohort, needed: int) -> str | None:
    tested = sample_test(cohort, study.replicate_choice, study.seed)
    split = divide_rest(cohort, tested, study.drawn_parts, study.seed)
    if (left := len(np.unique(cohort.clusters[split.calibration]))) >= needed:
        return None
    return f"{_LACK.format(needed=needed)} the given split leaves {left}; give it more"


def site_shortage(study: "Study", has: int, needed: int) -> str | None:
    """Why a random split of the sites that a cohort `has` leaves too few. It follows "It"."""
    sizes, test = study.drawn_parts, getattr(study.replicate_choice, "test", 0.0)
    lack = _LACK.format(needed=needed)

    def calibrating(sites: int) -> int:
        rest = max(sites - tested_of(sites, test), 0)
        return rest if sizes.folds else rest - max(trained_of(rest, sizes), 0)

    if (left := calibrating(has)) >= needed:
        return None
    if sizes.calibration and sizes.calibration < needed:
        return f"{lack} split.calibration, which now counts sites, is {sizes.calibration}; raise it"

    def fewest(leaves: Callable[[int], int]) -> int:
        return next(sites for sites in count(needed) if leaves(sites) >= needed)

    takes = fewest(calibrating)
    folded = fewest(lambda sites: sites - tested_of(sites, 0.2))
    fewer = f", or {folded} with split: {{folds: 5}}" if study.needs_training else ""
    return (
        f"{lack} this split of {has} sites leaves {left}; it takes {takes} sites"
        f"{fewer if folded < takes else ''}"
    )

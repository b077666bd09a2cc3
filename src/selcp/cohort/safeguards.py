"""Stopping a study whose cohort would mislead: by its losses, names, copies or scales."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.copies import suspect_copies
from selcp.cohort.given_split import check_copies_share_a_part
from selcp.cohort.ids import is_headed_as_names, names_patients, singles_out_patients
from selcp.cohort.reasons import Reasons
from selcp.errors import InputError
from selcp.names import find
from selcp.numerics.arrays import Array, Mask
from selcp.outcomes.base import Outcome
from selcp.outcomes.data import Data
from selcp.reading.table import Table
from selcp.study.blocks import Roles

MOST_OF_CLASS_LOST = 0.1


def check_rows_remain(reasons: Reasons, cohort: Cohort) -> None:
    left, classes = np.unique(cohort.labels[reasons.usable]), cohort.outcome.classes
    if len(left) >= 2 or reasons.usable.all():
        return
    reason, count = Counter(reasons.text[~reasons.usable]).most_common(1)[0]
    what = f"only the class {classes[left[0]]!r} is" if len(left) and classes else "no rows are"
    raise InputError(
        f"{what} left once incomplete rows are dropped ({count:,} for: {reason}); leave that "
        "column out of data.features, or set data.missing: impute"
    )


def class_losses(outcome: Outcome, y: Array, lost: Mask) -> str:
    """The rows that each class would lose, in words, or "" if none loses over a tenth."""
    if not outcome.classes:
        return ""
    classes, outcomes = outcome.groups(y)
    had, loses = (np.bincount(rows, minlength=len(classes)) for rows in (outcomes, outcomes[lost]))
    if (loses <= MOST_OF_CLASS_LOST * had).all():
        return ""
    return ", ".join(
        f"{count:,} of {total:,} {name!r}"
        for name, count, total in zip(classes, loses, had, strict=True)
    )


def refuse_losses(losses: str, reasons: Array) -> None:
    if losses:
        reason, count = Counter(reasons).most_common(1)[0]
        raise InputError(
            f"dropping incomplete rows would lose {losses} ({count:,} for: {reason}), which can "
            "bias the results; set data.missing to impute, or to drop to accept that"
        )


def improbable(
    cohort: Cohort, together: list[str], certain: dict[str, float]
) -> Iterator[tuple[str, Mask]]:
    """For each column on a scale, the rows that are off it, or don't add up to about 1."""
    shares = {name: cohort[name] / certain.get(name, 1.0) for name in [*certain, *together]}
    yield from ((name, (share < 0) | (share > 1)) for name, share in shares.items())
    if together[1:]:
        yield together[0], np.abs(np.sum([shares[name] for name in together], axis=0) - 1) > 0.05


def check_probabilities(cohort: Cohort, table: Table, roles: Roles) -> None:
    for name, wrong in improbable(cohort, roles.probabilities, roles.certain):
        if wrong.any():
            raise InputError(
                f"{table.where(int(cohort.rows[wrong.argmax()]) - 1, name)}; probabilities run "
                "from 0 to 1, or with scale: percent to 100, and those of several classes must "
                "add up to that"
            )


def check_categories(cohort: Cohort, data: Data) -> None:
    for name, levels in cohort.layout.levels.items():
        if singles_out_patients(cohort[name], cohort.patients):
            raise InputError(
                f"column {name!r} has a category for nearly every patient, like a name; group "
                "its values, or leave it out of data.features and subgroups"
            )
        may_be_visits = not data.id and not find(name, data.categorical)
        is_headed = is_headed_as_names(name, levels)
        if is_headed or (
            may_be_visits
            and names_patients(name, cohort[name], levels, cohort.values, cohort.labels)
        ):
            otherwise = "" if is_headed else " (if it is not, list it in data.categorical)"
            raise InputError(
                f"column {name!r} looks like the patients' names; set data.id to it, or leave it "
                f"out of data.features and subgroups{otherwise}"
            )


def check_copies(cohort: Cohort, data: Data) -> None:
    check_copies_share_a_part(cohort)
    if data.id or data.duplicates:
        return
    inputs = [cohort[name] for name in cohort.layout.inputs]
    if copies := suspect_copies(inputs, cohort.outcome, cohort.outcomes):
        raise InputError(
            f"{copies:,} of the {len(cohort):,} rows are copies of another, far more than by "
            "chance, and copies on both sides of the split make results optimistic; set data.id, "
            "or set data.duplicates to one_patient, or to keep if they are different patients"
        )

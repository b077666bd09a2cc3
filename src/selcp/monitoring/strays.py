"""Values far beyond the training range, in too many rows to be slips."""

from selcp.cohort.cohort import Cohort
from selcp.limits import FEWEST_JUDGED
from selcp.model.folder import Opened
from selcp.names import find
from selcp.numerics.arrays import Mask

STRAY_SHARE, STRAY_RATIO = 0.05, 1.5


def stray_values(opened: Opened, cohort: Cohort, doubtful: Mask) -> dict[str, Mask]:
    """The columns in which many rows lie far beyond the training range, each with those rows.

    A unit that changed for only part of a file moves no median far.
    """
    found: dict[str, Mask] = {}
    fewest = max(FEWEST_JUDGED, STRAY_SHARE * len(cohort))
    for name, (low, high) in opened.about.intake.ranges.items():
        if find(name, cohort.values):
            values = cohort[name]
            is_far = ((values < low / STRAY_RATIO) | (values > high * STRAY_RATIO)) & (low >= 0)
            rows = ((values < low) | (values > high)) & (is_far | doubtful)
            found |= {name: rows} if rows.sum() >= fewest else {}
    return found

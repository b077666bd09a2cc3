"""Whether the usual split leaves each guaranteed group enough calibration patients."""

import numpy as np

from selcp.conformal.planning import patients_to_yield
from selcp.conformal.ranks import references_needed
from selcp.numerics.arrays import Array
from selcp.outcomes.base import Outcome

# As the draft has them. Two fifths of those who are not tested calibrate.
ALPHA, TEST_SHARE, FOLDS = 0.1, 0.2, 10
CALIBRATION_SHARE = 0.4 * (1 - TEST_SHARE)
SELECTED_SHARE = 0.25


def shortage(outcome: Outcome, y: Array) -> str:
    """Why to cross-fit, or "". `y` has one row of each patient.

    A group is short if over one split in ten would leave it too few to rule anything out. With
    classes the rarest decides, since the drafted threshold leaves each side about as many or more.
    """
    groups = {"the selected patients": SELECTED_SHARE * len(y)}
    if outcome.classes:
        labels = outcome.labels(y)
        sizes = np.bincount(labels[labels >= 0], minlength=len(outcome.classes))
        groups = {f"the class {c!r}": size for c, size in zip(outcome.classes, sizes, strict=True)}
    name, needed = min(groups, key=groups.__getitem__), references_needed(ALPHA)
    is_short = groups[name] < patients_to_yield(needed, CALIBRATION_SHARE, 0.9)
    if not is_short or (1 - TEST_SHARE) * len(y) < 2 * FOLDS + 1:
        return ""
    return (
        f"one split would give {name} about {CALIBRATION_SHARE * groups[name]:.0f} references, and "
        f"maybe fewer than the {needed} that it takes to rule anything out. Folds give about "
        f"{(1 - TEST_SHARE) * groups[name]:.0f}, and coverage is measured, not proved"
    )

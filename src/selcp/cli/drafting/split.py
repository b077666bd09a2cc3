"""How a draft divides its patients, and how often it repeats that."""

import numpy as np

from selcp.conformal.planning import patients_to_yield
from selcp.conformal.ranks import references_needed
from selcp.numerics.arrays import Array
from selcp.outcomes.base import Outcome

# As the draft has them. Two fifths of those who are not tested calibrate.
ALPHA, TEST_SHARE, FOLDS = 0.1, 0.2, 10
CALIBRATION_SHARE = 0.4 * (1 - TEST_SHARE)
SELECTED_SHARE = 0.25
# With this many patients, a model loses little by being fitted on half of them.
ENOUGH_TO_SPLIT = 20_000
# A replicate with folds is eleven fits. These many patients' worth pin coverage down.
REPLICATED_PATIENTS, FEWEST_REPLICATES, MOST_REPLICATES = 40_000, 10, 200


def has_folds(outcome: Outcome, y: Array) -> bool:
    """`y` has one row of each patient.

    A large cohort has folds only if over one split in ten would leave its rarest class too few
    references to rule anything out.
    """
    if len(y) < ENOUGH_TO_SPLIT or not outcome.classes:
        return (1 - TEST_SHARE) * len(y) >= 2 * FOLDS + 1 and len(y) < ENOUGH_TO_SPLIT
    labels = outcome.labels(y)
    rarest = np.bincount(labels[labels >= 0], minlength=len(outcome.classes)).min()
    return bool(rarest < patients_to_yield(references_needed(ALPHA), CALIBRATION_SHARE, 0.9))


def replicates(patients: int, folds: bool) -> int:
    wanted = REPLICATED_PATIENTS * (1 if folds else 1 + FOLDS) / patients
    return int(np.clip(round(wanted, -1), FEWEST_REPLICATES, MOST_REPLICATES // (1 + folds)))

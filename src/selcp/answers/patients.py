"""What answers, outcomes and learners may know of patients. A cohort provides it."""

from typing import Any, Protocol

import numpy as np

from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Array, Floats, Ints, Keys, Mask
from selcp.numerics.folds import deal_folds, deal_sites
from selcp.survival.hazards import CauseHazards


class Patients(Protocol):
    """`patients` numbers the patient of each row, and `outcomes` are as `outcome` holds them."""

    @property
    def outcome(self) -> Any: ...

    @property
    def outcomes(self) -> Array: ...

    @property
    def labels(self) -> Array: ...

    @property
    def is_event(self) -> Mask: ...

    @property
    def patients(self) -> Ints: ...

    @property
    def keys(self) -> Keys: ...

    @property
    def whole_sites(self) -> Ints | None: ...

    def __getitem__(self, name: str) -> Floats: ...

    def name(self, name: str) -> str: ...


def patient_folds(cohort: Patients, dealt: Mask, count: int, seed: int) -> Ints:
    """Each row's fold from 0, stratified by outcome, or -1 if its patient has no `dealt` row.

    If sites are the unit, they are dealt whole, and fewer sites than `count` make fewer folds.
    """
    if (sites := cohort.whole_sites) is not None:
        return deal_sites(sites, dealt, count, seed)
    folds = np.full(cohort.patients.max() + 1, -1)
    strata = cohort.outcome.strata(cohort.outcomes[dealt])
    folds[cohort.patients[dealt]] = deal_folds(strata, count, seed, cohort.keys[dealt])
    return folds[cohort.patients]


class ScoredPatients(Protocol):
    """Patients with what a model makes of each."""

    @property
    def cohort(self) -> Patients: ...

    @property
    def scores(self) -> Scores: ...

    @property
    def risk(self) -> Floats: ...

    @property
    def evidence_weights(self) -> Floats: ...

    @property
    def risk_column(self) -> str | None:
        """The column that holds the risk, unless the risk is computed."""

    @property
    def cause_hazards(self) -> CauseHazards | None:
        """The model's hazards over time, if it has them."""

    @property
    def inputs(self) -> dict[str, Floats]:
        """The columns that the model reads. A category has an indicator for each later level."""

"""Refusing patients whom a model has already seen: it does better on them than on others."""

from typing import Any

import numpy as np

from selcp.cohort.sketch import fingerprints
from selcp.errors import InputError
from selcp.model.folder import Opened
from selcp.monitoring.labelled import LabelledPatients
from selcp.numerics.arrays import Array
from selcp.numerics.draws import distinct, uniform

OVERLAP = (
    "Patients who trained or calibrated the model would make it look better than it is. A file "
    "with many of them is refused; a few, or later visits of theirs, are yours to leave out."
)
STUDY, UPDATE, REFERENCES = "study", "update", "references"
_ROLES = {
    STUDY: "trained or calibrated the model in its own study",
    UPDATE: "were used to update the model's risk",
    REFERENCES: "were used to recalibrate the model",
}
_FILES = {STUDY: "input_sha256", UPDATE: "updated_on", REFERENCES: "recalibrated_on"}
_NEARLY_ALL = 0.9
_DRAWS_KEPT = 50


def refuse_overlap(opened: Opened, labelled: LabelledPatients, roles: list[str]) -> None:
    """A role's patients are known by its sketch, its very file, or nearly all its references.

    The last two are for a study too small for its sketch to tell, and for a model without one.
    """
    about, patients = opened.about, fingerprints(labelled.patients.cohort)
    for role in roles:
        if (
            (role in about.sketches and about.sketches[role].recognises(patients))
            or (labelled.sha256 and labelled.sha256 == about.provenance.get(_FILES[role]))
            or _holds_references(opened, labelled, role)
        ):
            raise InputError(
                f"this table holds patients who {_ROLES[role]}, and they would make it look "
                "better than it is; keep only patients whom it has not seen"
            )


def study_draws(opened: Opened) -> dict[str, Any]:
    """What a recalibration keeps of the study's references, to know them again."""
    draws = np.sort(opened.model.references.tie_break)[:_DRAWS_KEPT].tolist()
    return {"study_draws": opened.about.provenance.get("study_draws", draws)}


def _holds_references(opened: Opened, labelled: LabelledPatients, role: str) -> bool:
    """Each is found by their tie-break, which is drawn from their id and inputs, or their risk."""
    references, provenance = opened.model.references, opened.about.provenance
    if role == (REFERENCES if "parent" in provenance else STUDY):
        draws, risks = references.tie_break, references.risk
    elif role == STUDY:
        draws, risks = np.array(provenance["study_draws"]), np.empty(0)
    else:
        return False
    cohort, new_risks = labelled.patients.cohort, labelled.patients.risk.astype(np.float32)
    new_draws = uniform(distinct(cohort.keys), opened.model.policy.seed, "calibration")
    by_draws = cohort.ids is not None or _mostly_differ(cohort.keys[labelled.counted])
    by_risks = _mostly_differ(new_risks[labelled.counted])
    return (by_draws and _nearly_all_among(draws, new_draws)) or (
        by_risks and _nearly_all_among(risks.astype(np.float32), new_risks)
    )


def _nearly_all_among(known: Array, new: Array) -> bool:
    return bool(np.isin(known, new).sum() > _NEARLY_ALL * len(known))


def _mostly_differ(values: Array) -> bool:
    """Coarse values match by chance."""
    return len(np.unique(values)) >= _NEARLY_ALL * len(values)

"""Refusing patients whom a model has already seen: it does better on them than on others."""

import numpy as np

from selcp.cohort.sketch import Fingerprints, Sketch, fingerprints
from selcp.errors import InputError
from selcp.model.folder import Opened
from selcp.monitoring.labelled import LabelledPatients
from selcp.numerics.arrays import Floats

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
_BY_RISK = "study, by risk"


def refuse_overlap(opened: Opened, labelled: LabelledPatients, roles: list[str]) -> None:
    """A role's patients are known by its sketch, or where that can't tell, by its very file."""
    sketches, provenance = sketches_of(opened), opened.about.provenance
    patients = fingerprints(labelled.patients.cohort)
    seen = {role: sketches[role].recognises(patients) for role in roles if role in sketches}
    if _BY_RISK in sketches:
        seen[STUDY] = sketches[_BY_RISK].recognises(
            _of_risks(labelled.patients.risk[labelled.counted])
        )
    for role in roles:
        if seen.get(role) or (labelled.sha256 and labelled.sha256 == provenance.get(_FILES[role])):
            raise InputError(
                f"this table holds patients who {_ROLES[role]}, and they would make it look "
                "better than it is; keep only patients whom it has not seen"
            )


def sketches_of(opened: Opened) -> dict[str, Sketch]:
    """A model from before there were sketches knows its calibration patients by their risks."""
    return opened.about.sketches or {_BY_RISK: Sketch.of(_of_risks(opened.model.references.risk))}


def _of_risks(risks: Floats) -> Fingerprints:
    return Fingerprints.of([risks], np.arange(len(risks)), None)

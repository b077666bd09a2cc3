from selcp.cohort.intake import intake_of
from selcp.cohort.sketch import Sketch, fingerprints
from selcp.files.card import Card, write_card
from selcp.files.manifest import keep_model
from selcp.model.folder import About, write_model
from selcp.monitoring.drift import summaries_of
from selcp.monitoring.overlap import STUDY
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running
from selcp.workflow.safekeeping import SAVED

with running(globals()) as job:
    provenance = {
        "input_sha256": job.metadata("clean")["input_sha256"],
        "versions": job.stamp["versions"],
        "parameters": job.parameters(),
    }
    study, fitted = job.study, read_fitted(job)
    model, cohort, folder = fitted.model, fitted.scored.cohort, job.folder_of("saved")
    about = About(
        intake_of(cohort, fitted.split, study.data, study.roles, fitted.model.scorer.encoder.logs),
        study.caveats,
        provenance,
        summaries_of(
            cohort.take(fitted.split.calibration), [*cohort.layout.inputs, *model.other_columns]
        ),
        study.certain_risk,
        {STUDY: Sketch.of(fingerprints(cohort.take(~fitted.split.test)))},
    )
    model_id = write_model(model, about, folder)
    write_card(Card(model_id, job.wildcards.study), folder)
    (folder / SAVED).touch()
    keep_model(folder, folder.with_name("models"))

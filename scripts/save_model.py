from selcp.api.about import about_study
from selcp.files.card import Card, write_card
from selcp.files.manifest import keep_model
from selcp.model.folder import write_model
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
    folder = job.folder_of("saved")
    model_id = write_model(fitted.model, about_study(study, fitted, provenance), folder)
    write_card(Card(model_id, job.wildcards.study), folder)
    (folder / SAVED).touch()
    keep_model(folder, folder.with_name("models"))

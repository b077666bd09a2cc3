from selcp.cohort.intake import intake_of
from selcp.files.manifest import keep_model
from selcp.fitting.folder import About, write_model
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running

with running(globals()) as job:
    provenance = {
        "input_sha256": job.metadata("clean")["input_sha256"],
        "versions": job.stamp["versions"],
        "parameters": job.parameters(),
    }
    study, fitted = job.study, read_fitted(job)
    intake = intake_of(fitted.assessed.cohort, fitted.split, study.data, study.roles)
    folder = job.output("model")
    write_model(fitted.model, About(intake, study.caveats, provenance), folder)
    keep_model(folder, folder.with_name("models"))

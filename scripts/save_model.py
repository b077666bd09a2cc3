from selcp.files.manifest import keep_model
from selcp.saved.folder import save
from selcp.saved.model import model_of
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running

with running(globals()) as job:
    provenance = {
        "input_sha256": job.metadata("clean")["input_sha256"],
        "versions": job.stamp["versions"],
        "parameters": job.parameters(),
    }
    model = model_of(job.study, read_fitted(job))
    folder = job.output("model")
    save(model, job.frame("calibration"), provenance, folder)
    keep_model(folder, folder.with_name("models"))

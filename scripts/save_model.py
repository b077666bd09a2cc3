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
    save(model, job.frame("calibration"), provenance, job.output("model"))

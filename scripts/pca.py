from dataclasses import asdict

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.model.encoding import components_frame, fit_model_inputs
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    encoder = fit_model_inputs(job.study, cohort, split)
    job.write("components", components_frame(encoder, cohort), encoder=asdict(encoder))

from dataclasses import asdict

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.fitting.encoding import components_frame, fit_model_inputs
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    encoder = fit_model_inputs(cohort, split, job.study.pca, job.study.fits_model)
    job.write("components", components_frame(encoder, cohort), encoder=asdict(encoder))

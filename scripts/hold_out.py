from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import held_out_predictions
from selcp.workflow.job import running

with running(globals()) as job:
    job.write("held_out", held_out_predictions(job.study, Cohort.read(job.path("clean"))))

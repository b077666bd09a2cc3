from selcp.cohort.cohort import Cohort
from selcp.evaluation.held_out import held_out_sites
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = Cohort.read(job.path("clean"))
    rows = held_out_sites(job.study, cohort, job.replicates("folds of sites"))
    job.write("measured", rows)

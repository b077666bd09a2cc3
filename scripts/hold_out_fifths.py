from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import by_fifths
from selcp.workflow.job import running

with running(globals()) as job:
    job.write("fifths", by_fifths(job.study, Cohort.read(job.path("clean"))))

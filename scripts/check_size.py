from selcp.cohort.cohort import Cohort
from selcp.cohort.feasibility import check_cohort
from selcp.workflow.job import running

with running(globals()) as job:
    check_cohort(job.study, Cohort.read(job.path("clean")))
    job.output("ok").touch()

from selcp.cohort.cohort import Cohort
from selcp.cohort.feasibility import check_cohort
from selcp.cohort.given_split import with_split_file
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = Cohort.read(job.path("clean"))
    if job.paths("given"):
        cohort = with_split_file(cohort, job.path("given"))
    check_cohort(job.study, cohort)
    job.output("ok").touch()

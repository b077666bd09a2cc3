from selcp.cohort.cohort import Cohort
from selcp.cohort.given_split import with_split_file
from selcp.evaluation.feasibility import check_study, check_sweep
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = with_split_file(Cohort.read(job.path("clean")), job.optional_path("given"))
    job.study.variables.check(job.metadata("clean")["header"])
    check_study(job.study, cohort)
    check_sweep(vars(job.study)["swept_studies"], cohort)
    job.output("ok").touch()

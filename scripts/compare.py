from selcp.cohort.cohort import Cohort
from selcp.cohort.given_split import with_split_file
from selcp.evaluation.comparison import compare
from selcp.evaluation.replicates import share_tested
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = Cohort.read(job.path("clean"))
    if job.paths("given"):
        cohort = with_split_file(cohort, job.path("given"))
    compared_studies = job.study.compared_studies
    share = share_tested(compared_studies["model"], cohort)
    resample = share == 1 or job.study.has_few_replicates
    job.write(
        "measured",
        compare(compared_studies, cohort, job.replicates("comparisons"), resample),
        share_tested=share,
    )

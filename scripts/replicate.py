from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import group_sizes, replicate, share_tested
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = Cohort.read(job.path("clean"))
    counts = replicate(job.study, cohort, job.replicates("replicates"))
    job.write(
        "counts",
        counts,
        outcome=cohort.outcome.settings(),
        share_tested=share_tested(job.study, cohort),
        sizes=group_sizes(job.study, cohort),
    )

from selcp.evaluation.description import subgroup_table
from selcp.workflow.fitted import read_assessed, read_judged
from selcp.workflow.job import running

with running(globals()) as job:
    split, assessed = read_assessed(job)
    _, judged = read_judged(job, split, assessed)
    method, score = job.study.conformal.answer
    own = [("method", "==", method), ("score", "==", score)]
    coverage = job.frame("pooled" if job.paths("pooled") else "coverage", filters=own)
    job.tabulate(
        "subgroups", subgroup_table(assessed.cohort, judged, coverage, job.study.subgroups)
    )

from selcp.evaluation.description import subgroup_table
from selcp.workflow.fitted import read_scored, read_validation
from selcp.workflow.job import running

with running(globals()) as job:
    split, scored = read_scored(job)
    _, validation = read_validation(job, split, scored)
    method, score = job.study.conformal.answer
    own = [("method", "==", method), ("score", "==", score)]
    coverage = job.frame("pooled" if job.paths("pooled") else "coverage", filters=own)
    job.tabulate(
        "subgroups", subgroup_table(scored.cohort, validation, coverage, job.study.subgroups)
    )

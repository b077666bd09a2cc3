from selcp.evaluation.coefficients import coefficients
from selcp.evaluation.description import baseline_table
from selcp.evaluation.performance import curves, performance
from selcp.workflow.fitted import read_scored, read_validation
from selcp.workflow.job import running

with running(globals()) as job:
    split, scored = read_scored(job)
    _, validation = read_validation(job, split, scored)
    job.tabulate("risk_model", performance(validation))
    job.tabulate("risk_curves", curves(validation))
    job.tabulate("coefficients", coefficients(job.study, scored, split.train))
    job.tabulate(
        "baseline",
        baseline_table(scored.cohort.take(split.counted), job.frame("excluded")["reason"]),
    )

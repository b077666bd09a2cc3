from selcp.evaluation.coefficients import coefficients
from selcp.evaluation.description import baseline_table
from selcp.evaluation.performance import curves, performance
from selcp.workflow.fitted import read_assessed, read_judged
from selcp.workflow.job import running

with running(globals()) as job:
    split, assessed = read_assessed(job)
    _, judged = read_judged(job, split, assessed)
    job.tabulate("risk_model", performance(judged))
    job.tabulate("risk_curves", curves(judged))
    job.tabulate("coefficients", coefficients(job.study, assessed, split.train))
    job.tabulate(
        "baseline",
        baseline_table(assessed.cohort.take(split.counted), job.frame("excluded")["reason"]),
    )

from selcp.evaluation.performance import incidence_table, threshold_table
from selcp.workflow.fitted import read_fitted, read_judged
from selcp.workflow.job import running

with running(globals()) as job:
    fitted = read_fitted(job)
    patients, judged = read_judged(job, fitted.split, fitted.assessed)
    if job.paths("fifths"):
        selected = job.frame("fifths")["selected"].astype(float).to_numpy()
    else:
        selected = fitted.model.selects(patients, fitted.split.test[fitted.split.counted].sum())
    job.tabulate(
        "thresholds",
        threshold_table(judged, fitted.model.policy.rule, selected, job.study.thresholds),
    )
    job.tabulate("incidence", incidence_table(judged.cohort, selected))

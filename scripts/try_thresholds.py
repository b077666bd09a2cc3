from selcp.evaluation.performance import incidence_table, threshold_table
from selcp.workflow.fitted import read_fitted, read_validation
from selcp.workflow.job import running

with running(globals()) as job:
    fitted = read_fitted(job)
    patients, validation = read_validation(job, fitted.split, fitted.scored)
    if job.paths("held_out"):
        selected = job.frame("held_out")["selected"].astype(float).to_numpy()
    else:
        selected = fitted.model.selects(patients, fitted.split.test[fitted.split.counted].sum())
    job.tabulate(
        "thresholds",
        threshold_table(validation, fitted.model.policy.rule, selected, job.study.thresholds),
    )
    job.tabulate("incidence", incidence_table(validation.cohort, selected))

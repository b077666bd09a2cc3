from selcp.analysis.reference_counts import reference_counts
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running

with running(globals()) as job:
    fitted = read_fitted(job)
    calibrated = fitted.calibrated(job.study, job.study.seed)
    answered = fitted.answer_test(calibrated)
    job.write(
        "predictions",
        answered.labelled_frame(fitted.cohort),
        sides=answered.rule.side_names,
        rule=answered.rule.settings(),
    )
    job.write("references", reference_counts(calibrated, answered, fitted.cohort))

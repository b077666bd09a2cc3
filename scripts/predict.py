import pandas as pd

from selcp.evaluation.references import reference_counts
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running

with running(globals()) as job:
    fitted = read_fitted(job)
    answered, policy = fitted.answer_test(), fitted.model.policy
    predictions = pd.concat(map(answered.labelled_frame, answered.answers), ignore_index=True)
    counted = fitted.split.counted[fitted.split.test]
    left_out = int((counted & ~answered.rows).sum())
    job.write(
        "predictions",
        predictions,
        sides=policy.side_names,
        rule=policy.rule.settings(),
        left_out=left_out,
    )
    job.write("references", reference_counts(answered.ranking, fitted.scored.cohort))

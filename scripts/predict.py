from functools import partial

import pandas as pd

from selcp.evaluation.held_out import held_out_answers
from selcp.evaluation.references import reference_counts
from selcp.workflow.fitted import read_fitted
from selcp.workflow.job import running

with running(globals()) as job:
    fitted = read_fitted(job)
    answered, policy, split = fitted.answer_test(), fitted.model.policy, fitted.split
    if job.study.keeps_nobody_back:
        in_turn = partial(job.with_progress, what="held-out answers")
        predictions = held_out_answers(job.study, fitted.scored.cohort, in_turn)
        asked = split.counted.sum()
    else:
        predictions = pd.concat(map(answered.labelled_frame, answered.answers), ignore_index=True)
        asked = split.counted[split.test].sum()
    job.write(
        "predictions",
        predictions,
        sides=policy.side_names,
        rule=policy.rule.settings(),
        left_out=int(asked - predictions["counted"].sum() // len(answered.answers)),
    )
    job.write("references", reference_counts(answered.ranking, fitted.scored.cohort))

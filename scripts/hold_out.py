from functools import partial

from selcp.cohort.cohort import Cohort
from selcp.evaluation.held_out import held_out_predictions
from selcp.workflow.job import running

with running(globals()) as job:
    cohort = Cohort.read(job.path("clean"))
    in_turn = partial(job.with_progress, what="held-out predictions")
    job.write("held_out", held_out_predictions(job.study, cohort, in_turn))

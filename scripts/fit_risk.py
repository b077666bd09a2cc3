from dataclasses import asdict

import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.model.frames import read_scores
from selcp.model.risk import fit_and_rate
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    scores = read_scores(job.path("scores")) if job.paths("scores") else {}
    model, risk = fit_and_rate(job.study, cohort, split, scores, job.study.seed)
    risks = pd.DataFrame({"row": cohort.rows, "risk": risk})
    job.write("risk", risks, model=asdict(model))

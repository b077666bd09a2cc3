from dataclasses import asdict

import pandas as pd

from selcp.analysis.cohort import Cohort
from selcp.analysis.risk import fit_risk
from selcp.analysis.score_files import read_scores
from selcp.analysis.splitting import Split
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    scores = read_scores(job.path("scores"), cohort.layout) if job.paths("scores") else {}
    model = fit_risk(cohort, split, job.study.risk)
    risks = pd.DataFrame({"row": cohort.rows, "risk": model.risk(cohort, scores)})
    job.write("risk", risks, model=asdict(model))

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.model.frames import references_frame
from selcp.model.training import calibrate
from selcp.workflow.fitted import read_scored
from selcp.workflow.job import running

with running(globals()) as job:
    split = Split.read(job.path("split"))
    scored = read_scored(job, Cohort.read(job.path("clean")))
    references = calibrate(job.study, split, scored, job.study.seed)
    frame = references_frame(references, scored.cohort.outcome)
    frame.insert(0, "row", np.resize(scored.cohort.rows[split.calibration], len(frame)))
    job.write("calibration", frame, fitted=references.fitted)

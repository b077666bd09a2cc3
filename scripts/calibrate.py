import numpy as np

from selcp.model.frames import references_frame
from selcp.model.training import calibrate
from selcp.workflow.fitted import read_scored
from selcp.workflow.job import running

with running(globals()) as job:
    split, scored = read_scored(job)
    references = calibrate(job.study, split, scored, job.study.seed)
    frame = references_frame(references, scored.cohort.outcome)
    frame.insert(0, "row", np.resize(scored.cohort.rows[split.calibration], len(frame)))
    job.write("calibration", frame, fitted=references.fitted)

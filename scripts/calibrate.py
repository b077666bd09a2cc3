import numpy as np

from selcp.fitting.frames import references_frame
from selcp.fitting.training import calibrate
from selcp.workflow.fitted import read_assessed
from selcp.workflow.job import running

with running(globals()) as job:
    split, assessed = read_assessed(job)
    references = calibrate(job.study, split, assessed, job.study.seed)
    frame = references_frame(references, assessed.cohort.outcome)
    frame.insert(0, "row", np.resize(assessed.cohort.rows[split.calibration], len(frame)))
    job.write("calibration", frame, fitted=references.fitted)

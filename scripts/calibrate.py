import numpy as np

from selcp.fitting.frames import references_frame
from selcp.fitting.model import references_of
from selcp.workflow.fitted import read_assessed
from selcp.workflow.job import running

with running(globals()) as job:
    _, split, assessed = read_assessed(job)
    patients = assessed.take(split.calibration)
    references = references_of(patients, job.study.strata, job.study.seed)
    frame = references_frame(references, patients.cohort.outcome)
    frame.insert(0, "row", np.resize(patients.cohort.rows, len(frame)))
    job.write("calibration", frame)

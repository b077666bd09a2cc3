from selcp.analysis.calibrating import calibrate, calibration_frame
from selcp.analysis.cohort import Cohort
from selcp.analysis.score_files import read_scores
from selcp.analysis.splitting import Split
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, split = Cohort.read(job.path("clean")), Split.read(job.path("split"))
    risk, scores = (
        job.frame("risk")["risk"].to_numpy(),
        read_scores(job.path("scores"), cohort.layout),
    )
    calibrations = calibrate(cohort, split, risk, scores, job.study.strata, job.study.seed)
    job.write("calibration", calibration_frame(calibrations, cohort, split))

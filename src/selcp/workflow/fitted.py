"""The outputs of the fitting steps, read back by a job."""

from selcp.analysis.calibrating import calibrations_from
from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import read_components
from selcp.analysis.fitted import Fitted
from selcp.analysis.predictors import load_predictor
from selcp.analysis.risk import read_risk
from selcp.analysis.score_files import read_scores
from selcp.analysis.splitting import Split
from selcp.workflow.job import Job


def read_fitted(job: Job) -> Fitted:
    cohort = Cohort.read(job.path("clean"))
    return Fitted(
        cohort,
        Split.read(job.path("split")),
        *read_components(job.path("components")),
        load_predictor(job.path("predictor")),
        read_scores(job.path("scores"), cohort.layout),
        *read_risk(job.path("risk")),
        calibrations_from(job.frame("calibration"), cohort.layout),
    )

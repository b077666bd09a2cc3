"""The outputs of the fitting steps, read back by a job."""

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.fitting.encoding import read_components
from selcp.fitting.frames import read_scores, references_from
from selcp.fitting.model import Assessed, Scorer
from selcp.fitting.risk import read_risk
from selcp.fitting.training import Fitted, assemble
from selcp.models.base import load_predictor
from selcp.workflow.job import Job


def read_assessed(job: Job) -> tuple[Scorer, Split, Assessed]:
    encoder, matrix = read_components(job.path("components"))
    risk_model, risk = read_risk(job.path("risk"))
    return (
        Scorer(encoder, load_predictor(job.path("predictor")), risk_model),
        Split.read(job.path("split")),
        Assessed(Cohort.read(job.path("clean")), matrix, read_scores(job.path("scores")), risk),
    )


def read_fitted(job: Job) -> Fitted:
    scorer, split, assessed = read_assessed(job)
    references = references_from(job.frame("calibration"), assessed.cohort.outcome)
    return assemble(job.study, scorer, split, assessed, references, job.study.seed)

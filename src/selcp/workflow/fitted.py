"""The outputs of the fitting steps, read back by a job."""

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.evaluation.performance import Judged
from selcp.evaluation.replicates import as_held_out
from selcp.fitting.encoding import read_components
from selcp.fitting.frames import read_scores, references_from
from selcp.fitting.model import Assessed, Scorer
from selcp.fitting.risk import read_risk
from selcp.fitting.training import Fitted, assemble
from selcp.models.base import load_predictor
from selcp.workflow.job import Job


def read_assessed(job: Job) -> tuple[Split, Assessed]:
    encoder, matrix = read_components(job.path("components"))
    risk_model, risk = read_risk(job.path("risk"))
    scorer = Scorer(encoder, load_predictor(job.path("predictor")), risk_model)
    cohort, scores = Cohort.read(job.path("clean")), read_scores(job.path("scores"))
    return Split.read(job.path("split")), Assessed(scorer, cohort, matrix, scores, risk)


def read_fitted(job: Job) -> Fitted:
    split, assessed = read_assessed(job)
    references = references_from(
        job.frame("calibration"), assessed.cohort.outcome, job.metadata("calibration")
    )
    return assemble(job.study, split, assessed, references, job.study.seed)


def read_judged(job: Job, split: Split, assessed: Assessed) -> tuple[Assessed, Judged]:
    """The patients of the performance tables."""
    patients = assessed.take(split.counted & (split.test | (job.study.judged_on != "test")))
    if job.paths("fifths"):
        patients = as_held_out(patients, job.frame("fifths"))
    return patients, Judged.of(patients, job.study.risk_sign, job.study.certain_risk)

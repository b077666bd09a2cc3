"""The outputs of the fitting steps, read back by a job."""

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.replicates import as_held_out
from selcp.learners.base import load_predictor
from selcp.model.encoding import read_components
from selcp.model.frames import read_scores, references_from
from selcp.model.risk import read_risk
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.model.training import FittedSplit, assemble
from selcp.workflow.job import Job


def read_scored(job: Job) -> tuple[Split, ScoredCohort]:
    encoder, matrix = read_components(job.path("components"))
    risk_model, risk = read_risk(job.path("risk"))
    scorer = Scorer(encoder, load_predictor(job.path("predictor")), risk_model)
    cohort, scores = Cohort.read(job.path("clean")), read_scores(job.path("scores"))
    return Split.read(job.path("split")), ScoredCohort(scorer, cohort, matrix, scores, risk)


def read_fitted(job: Job) -> FittedSplit:
    split, scored = read_scored(job)
    references = references_from(
        job.frame("calibration"), scored.cohort.outcome, job.metadata("calibration")
    )
    return assemble(job.study, split, scored, references, job.study.seed)


def read_validation(
    job: Job, split: Split, scored: ScoredCohort
) -> tuple[ScoredCohort, ValidationSet]:
    """The patients of the performance tables."""
    patients = scored.take(split.counted & (split.test | (job.study.validated_on != "test")))
    if job.paths("held_out"):
        patients = as_held_out(patients, job.frame("held_out"))
    return patients, ValidationSet.of(patients, job.study.risk_sign, job.study.certain_risk)

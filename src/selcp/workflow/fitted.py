"""The outputs of the fitting steps, read back by a job."""

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.cohort.wording import worded_cohort
from selcp.learners.base import load_predictor
from selcp.model.encoding import read_encoder
from selcp.model.frames import read_scores, references_from
from selcp.model.risk import read_risk
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.model.training import FittedSplit, assemble
from selcp.workflow.job import Job


def read_scored(job: Job, cohort: Cohort) -> ScoredCohort:
    predictor = load_predictor(job.path("predictor"))
    encoder = read_encoder(job.path("components")).keeping(predictor.kept_curves)
    risk_model, risk = read_risk(job.path("risk"))
    scorer = Scorer(encoder, predictor, risk_model)
    return ScoredCohort(scorer, cohort, read_scores(job.path("scores")), risk)


def read_fitted(job: Job, scored: ScoredCohort | None = None) -> FittedSplit:
    """With no `scored`, the job is one that writes for people, and so has the study's words."""
    scored = scored or read_scored(
        job, worded_cohort(Cohort.read(job.path("clean")), job.study.variables)
    )
    references = references_from(
        job.frame("calibration"), scored.cohort.outcome, job.metadata("calibration")
    )
    return assemble(job.study, Split.read(job.path("split")), scored, references, job.study.seed)

"""Cohorts with known effects, made straight from arrays, and regressions on all their rows."""

import numpy as np
from scipy.special import expit

from selcp.cohort.cohort import TRAIN, Cohort, Layout
from selcp.cohort.splitting import Split
from selcp.evaluation.regression import FittedRegression
from selcp.model.encoding import fit_model_inputs
from selcp.model.fitting import fit_predictor
from selcp.model.risk import RiskModel
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.outcomes.classes import Classes
from selcp.outcomes.follow_up import follow_up
from selcp.outcomes.numeric import Numeric
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.study.refusals import parse

KEYS = {
    "logistic": {"event": "ill"},
    "linear": {},
    "cox": {"event": "ill", "time": "days", "horizon": 1},
}


def outcomes_of(kind, linear, rng):
    """Those of a logistic, linear or Cox model with this linear predictor."""
    if kind == "logistic":
        return (rng.random(len(linear)) < expit(linear)).astype(np.int64)
    if kind == "linear":
        return linear + rng.normal(size=len(linear))
    event, lost = rng.exponential(np.exp(-linear)), rng.exponential(3, len(linear))
    return follow_up(np.minimum(event, lost), event < lost)


def cohort_of(columns, y, levels=None, missing="impute", horizon=None):
    """A category's column holds its codes."""
    if y.dtype.names:
        outcome = TimeToEvent.of(y, horizon or float(np.median(y["time"])))
    elif y.dtype.kind == "f":
        outcome = Numeric([], [])
    else:
        outcome = Classes(list("abcdefgh"[: max(2, y.max() + 1)]), [1])
    names, values = list(columns), {name: np.array(v, dtype=float) for name, v in columns.items()}
    layout = Layout(None, names, names, levels or {}, outcome, imputes_jointly=missing == "impute")
    return Cohort(layout, np.arange(1, len(y) + 1), values, y)


def study_of(kind, **model):
    data = {"path": "cohort.csv", "outcome": "y"} | KEYS[kind]
    return parse({"name": "simulated", "data": data, "model": {"kind": kind} | model})


def on_everyone(cohort, once=None):
    return Split(np.full(len(cohort), TRAIN), np.ones(len(cohort), bool) if once is None else once)


def scorer_of(study, cohort, once=None):
    """Fitted on all of the cohort."""
    split = on_everyone(cohort, once)
    encoder = fit_model_inputs(study, cohort, split)
    fitted = fit_predictor(study.model, encoder, cohort, split, study.seed)
    return Scorer(*fitted, RiskModel())


def regression_on(study, cohort):
    scored = ScoredCohort(scorer_of(study, cohort), cohort, {}, np.zeros(len(cohort)))
    return FittedRegression.of(study, scored, on_everyone(cohort))

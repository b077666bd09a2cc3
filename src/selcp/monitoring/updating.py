"""Fitting an update of the risk to a site's patients, who then serve as its references."""

from dataclasses import replace

import numpy as np

from selcp.answers.patients import patient_folds
from selcp.errors import InputError
from selcp.learners.column import Columns
from selcp.limits import FEWEST_SHOWN
from selcp.metrics.calibration import PENALTY, rounding_edge
from selcp.model.folder import Opened
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.model.training import pieced
from selcp.model.update import RiskUpdate
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.folds import deal_folds
from selcp.numerics.links import LINKS, LinkName
from selcp.numerics.newton import fit_ridge

UPDATES = ("intercept", "slope")
FOLDS = 10
MEASURED = (
    "The risk was updated on the calibration patients themselves, each scored by an update that "
    "left them out, so coverage is measured, not proved."
)
_ENOUGH_EVENTS = 100


def refuse_update(opened: Opened, kind: str) -> None:
    outcome = opened.model.layout.outcome
    if kind not in UPDATES:
        raise InputError(f"--update should be intercept or slope, not {kind!r}")
    if len(outcome.classes) != 2:
        has = "several classes" if outcome.classes else "a number as its outcome"
        raise InputError(
            f"--update is for two classes or a time to an event, and this model has {has}; "
            "recalibrate without it"
        )
    if not opened.about.certain_risk or opened.model.policy.risk_sign < 0:
        raise InputError(
            "--update mends the probability of the event, and this model selects on another "
            "score; recalibrate without it"
        )


def updated(opened: Opened, patients: ScoredCohort, kind: str) -> tuple[ScoredCohort, list[str]]:
    """The patients under the updated scorer, each scored by a fit that left their fold out.

    An earlier update is replaced, not built upon.
    """
    cohort, answers = patients.cohort, patients.cohort.outcome.answers
    policy = opened.model.policy
    plain = _with_update(patients.scorer, None).score(cohort)
    weights = plain.evidence_weights
    rarer = min(np.count_nonzero(weights[side]) for side in (cohort.is_event, ~cohort.is_event))
    if rarer < FEWEST_SHOWN:
        raise InputError(
            f"--update needs at least {FEWEST_SHOWN} patients with the event and as many without, "
            f"and the rarer outcome has {rarer}; add patients, or recalibrate without it"
        )
    certain = opened.about.certain_risk or 1.0
    link: LinkName = "cloglog" if answers.is_censored else "logit"
    start = RiskUpdate(link, certain, rounding_edge(plain.risk / certain), _is_own(plain.scorer))

    def fit(rows: Mask) -> RiskUpdate:
        return _fit(start, plain.risk[rows], cohort.is_event[rows], weights[rows], kind)

    whole, risk, pieces = fit(np.ones(len(cohort), dtype=bool)), np.empty(len(cohort)), []
    folds = deal_folds(cohort.labels, FOLDS, policy.seed, cohort.keys)
    if cohort.whole_sites is not None:
        folds = patient_folds(cohort, np.ones(len(cohort), dtype=bool), FOLDS, policy.seed)

    def apply(update: RiskUpdate, rows: Mask) -> None:
        part = plain.take(rows)
        risk[rows], scores = update.applied(part.risk, part.scores, answers, plain.cause_hazards)
        pieces.append((rows, scores))

    for rows in (folds == fold for fold in np.unique(folds)):
        apply(fit(~rows), rows)
    if (learnt := policy.learnt) is not None:
        # A fold's own update must not take a patient across: many can tie at the threshold.
        sign, cut = policy.rule.sign, whole.carried(learnt, answers)
        apply(whole, (sign * risk >= sign * cut) != (sign * plain.risk >= sign * learnt))
    scorer = _with_update(plain.scorer, whole)
    observed = certain * np.average(cohort.is_event, weights=weights)
    notes = [
        f"Updated the risk: {whole.equation}. Its mean here was {patients.risk.mean():.3g}, and is "
        f"now {risk.mean():.3g}; the observed risk is {observed:.3g}."
    ]
    if rarer < _ENOUGH_EVENTS:
        notes.append(
            f"The rarer outcome has {rarer} patients, so the update is rough; aim for "
            f"{_ENOUGH_EVENTS}."
        )
    return ScoredCohort(scorer, cohort, pieced(pieces), risk), notes


def _fit(start: RiskUpdate, risk: Floats, is_event: Mask, weights: Floats, kind: str) -> RiskUpdate:
    """The old risk is an offset, so the slope is fitted as its distance from 1."""
    old = start.linked(risk)
    columns = old[:, None] if kind == "slope" else np.empty((len(old), 0))
    likelihood = LINKS[start.link].likelihood(columns, is_event[:, None], weights, old)
    (intercept, *steeper), converged = fit_ridge(likelihood, PENALTY)
    slope = 1 + float(sum(steeper))
    if slope <= 0:
        raise InputError(
            "among these patients a higher risk does not clearly mean more events, so an updated "
            "slope would reverse the model; check the outcome's coding, or use --update intercept"
        )
    events, others = old[is_event & (weights > 0)], old[~is_event & (weights > 0)]
    if not converged or (steeper and events.min() >= others.max()):
        raise InputError(
            f"these patients do not determine the {kind}, as when the risk all but separates "
            "their outcomes; add patients, or update less"
        )
    return replace(start, intercept=float(intercept), slope=slope)


def _with_update(scorer: Scorer, update: RiskUpdate | None) -> Scorer:
    return replace(scorer, risk=replace(scorer.risk, update=update))


def _is_own(scorer: Scorer) -> bool:
    """Whether the risk is the predictor's own probability."""
    if scorer.risk.column:
        predictor = scorer.predictor
        return isinstance(predictor, Columns) and predictor.names == [scorer.risk.column]
    return not scorer.risk.encoder

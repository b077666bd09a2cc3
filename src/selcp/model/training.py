"""The steps from a split cohort to a Model. Scripts run them one by one, and `fit` in a row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import (
    Split,
    divide_rest,
    held_out_folds,
    label_weights,
    sample_test,
    training_rows,
)
from selcp.conformal.methods import methods_of
from selcp.conformal.policy import Policy
from selcp.conformal.references import References
from selcp.conformal.scores import Scores
from selcp.learners.base import ModelKind, Predictor
from selcp.model.answers import CohortAnswers
from selcp.model.encoding import Encoder, fit_model_inputs
from selcp.model.fitting import fit_predictor
from selcp.model.joint import FOR_NEW_PATIENTS, IN_A_REPLICATE, Effort
from selcp.model.model import Model, references_of
from selcp.model.risk import fit_and_rate
from selcp.model.scorer import ScoredCohort, Scorer, predicted
from selcp.numerics.arrays import Mask
from selcp.study.schema import Study


@dataclass(frozen=True)
class FittedSplit:
    """One split of a study, with the model and what it makes of every row."""

    model: Model
    split: Split
    scored: ScoredCohort

    def answer_test(self) -> CohortAnswers:
        test, counted, cohort = self.split.test, self.split.counted, self.scored.cohort
        answered = self.model.answer(self.scored.take(test), counted[test])
        if not cohort.outcome.Answers.is_censored:  # quicker
            return answered
        # Test patients who were drawn at random are censored as the whole cohort is.
        alike = counted if cohort.given_parts is None else counted & test
        weights = np.zeros(len(cohort))
        weights[alike] = self.scored.take(alike).evidence_weights
        return answered.weighted(weights[test][answered.rows])


def fit(study: Study, cohort: Cohort, seed: int, sampled: Split | None = None) -> FittedSplit:
    """A replicate gives its `sampled` test patients, and spends less on the gaps."""
    effort = IN_A_REPLICATE if sampled else FOR_NEW_PATIENTS
    sampled = sampled or sample_test(cohort, study.test_choice, seed)
    split = divide_rest(cohort, sampled, study.drawn_parts, seed)
    encoder = fit_model_inputs(study, cohort, split, effort)
    predictor, scores = fit_and_score(study, encoder, cohort, split, seed, effort)
    risk_model, risk = fit_and_rate(study, cohort, split, scores, seed, effort)
    scorer = Scorer(encoder.keeping(predictor.kept_curves), predictor, risk_model)
    scored = ScoredCohort(scorer, cohort, scores, risk)
    return assemble(study, split, scored, calibrate(study, split, scored, seed), seed)


def fit_and_score(
    study: Study,
    encoder: Encoder,
    cohort: Cohort,
    split: Split,
    seed: int,
    effort: Effort = FOR_NEW_PATIENTS,
) -> tuple[Predictor, Scores]:
    """Training rows are left NaN, scored by the fit, or scored by fits that held them out."""
    kept, predictor = fit_predictor(study.model, encoder, cohort, split, seed)
    if study.training_scores == "fitted" and split.folds is None:
        return predictor, predicted(kept, predictor, cohort)
    others = ~split.train
    pieces = [(others, predicted(kept, predictor, cohort.take(others)))]
    if split.folds is not None:  # these scores are references, so preprocessing is held out too
        inputs = partial(fit_model_inputs, study, cohort, effort=effort.in_a_fold)
        pieces += held_out_scores(study.model, inputs, cohort, split, seed)
    elif study.training_scores == "held_out":
        pieces += held_out_scores(study.model, lambda _: encoder, cohort, split, seed)
    return predictor, pieced(pieces)


def held_out_scores(
    kind: ModelKind,
    inputs: Callable[[Split], Encoder],
    cohort: Cohort,
    split: Split,
    seed: int,
) -> Iterator[tuple[Mask, Scores]]:
    """Each fold of the training patients, with its scores from a fit on the others."""
    for rows in held_out_folds(cohort, split, seed):
        training_rows(rest := split.without(rows))
        encoder, predictor = fit_predictor(kind, inputs(rest), cohort, rest, seed)
        yield rows, predicted(encoder, predictor, cohort.take(rows))


def pieced(pieces: Iterable[tuple[Mask, Scores]]) -> Scores:
    scores: Scores = {}
    for rows, piece in pieces:
        for name, values in piece.items():
            if name not in scores:
                scores[name] = np.full((len(rows), *values.shape[1:]), np.nan)
            scores[name][rows] = values
    return scores


def calibrate(study: Study, split: Split, scored: ScoredCohort, seed: int) -> References:
    known = (
        split.counted & ~split.test
        if scored.cohort.outcome.Answers.is_censored
        else split.calibration
    )
    return references_of(
        scored.take(known), split.calibration[known], study.strata, seed, study.censoring
    )


def assemble(
    study: Study, split: Split, scored: ScoredCohort, references: References, seed: int
) -> FittedSplit:
    """Learn the rule on the training rows, and gather what the study's methods need."""
    cohort, rule, bag = scored.cohort, study.rule, None
    if rule.basis == "train":
        train = training_rows(split)
        rule = rule.learn(scored.risk[train], cohort.outcome.event_weights(cohort.outcomes[train]))
    densities = scored.scorer.predictor.class_densities
    if densities and any(method.rescores for method in methods_of(study.conformal)):
        known = ~split.test & split.counted
        bag = replace(densities, points=scored.take(known).matrix, labels=cohort.outcomes[known])
    weights = label_weights(cohort, split).tolist() if study.test_counts else None
    policy = Policy(
        study.conformal, rule, seed, study.strata, weights, study.calls, study.risk_sign
    )
    if study.rule.basis == "train" and rule.boundaries:
        policy = replace(policy, learnt=rule.boundaries[0])
    model = Model.calibrated(cohort.layout, policy, scored.take(split.calibration), references, bag)
    return FittedSplit(model, split, scored)

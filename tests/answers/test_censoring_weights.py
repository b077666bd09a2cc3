"""Each place that censoring weights enter an answer, against its definition."""

import numpy as np
import pytest
from closed_test_oracle import closed_test
from helpers import TIMED, followed, study_on

from selcp.answers.censored_sets import RISK_COVARIATE
from selcp.model.training import fit
from selcp.survival.censoring_model import CensoringModel

GRID = np.linspace(0, 365, 101)


def fitted_on(folder, data=None, **blocks):
    frame = followed(1500, lost_after=400)
    return fit(*study_on(frame, folder, data=TIMED | (data or {}), **blocks)[:2], 0)


def own_risk_over_time(hazards, scores, patient):
    """Aalen and Johansen's sum, one step at a time."""
    names = ["log_hazard", "competing_log_hazard"][: len(hazards.baselines)]
    ratios = np.exp([scores[name][patient] for name in names])
    free, risks = 1.0, [0.0]
    for step in np.diff(hazards.baselines).T * ratios:
        leaving = free * (1 - np.exp(-step.sum()))
        free, risks = (
            free - leaving,
            [*risks, risks[-1] + (step[0] and leaving * step[0] / step.sum())],
        )
    return np.array(risks)


@pytest.mark.parametrize("competing", [{}, {"competing": {"died": ["true"]}}])
def test_the_bound_is_the_earlier_of_the_weighted_one_and_the_models_own(tmp_path, competing):
    fitted = fitted_on(tmp_path, competing)
    answered, known = fitted.answer_test(), fitted.model.references
    patients, hazards = answered.patients, fitted.scored.cause_hazards
    covariates = {RISK_COVARIATE: patients.risk} | patients.inputs
    own = CensoringModel(**known.fitted["censoring"]).on_grid(covariates)(slice(None))
    z, conformal, models = known.extra["time_score"], [], []
    for j, risk in enumerate(patients.risk):
        weights = known.extra["weight"] * ((known.risk >= 0.5) == (risk >= 0.5))
        hazard = hazards.baseline * np.exp(patients.scores["log_hazard"][j])
        p = (own[j] + weights @ (z[:, None] <= hazard)) / (own[j] + weights.sum())
        conformal.append(GRID[np.append(p[1:] > 0.1, True).argmax()])
        models.append(GRID[own_risk_over_time(hazards, patients.scores, j) <= 0.1][-1])
    assert fitted.model.curve.is_own
    assert answered.further["lower"] == pytest.approx(np.minimum(conformal, models))
    assert (np.array(conformal) < models).any() and (np.array(models) < conformal).any()
    assert (answered.further["lower"][patients.risk > 0.1] < 365).all()


def test_the_chance_is_fitted_with_the_weights(tmp_path):
    frame = followed(3000, lost_after=500).assign(p=lambda frame: frame["p"] ** 2)
    blocks = {"data": TIMED, "model": {"kind": "column", "column": "p"}}
    fitted = fit(*study_on(frame, tmp_path, **blocks)[:2], 0)
    answered, known = fitted.answer_test(), fitted.model.references
    step, *expected = closed_test(
        known.risk, known.outcomes == 1, known.extra["weight"], answered.patients.risk
    )
    assert step != "none"
    np.testing.assert_allclose(answered.ranking.chance, expected, atol=1e-4)


def test_a_sensitivity_rule_weighs_the_events_that_censoring_hides(tmp_path):
    blocks = {"model": {"kind": "column", "column": "p"}}
    fitted = fitted_on(tmp_path, selection={"rule": "sensitivity", "target": 0.8}, **blocks)
    train = fitted.scored.take(fitted.split.train)
    time, status = train.cohort.outcomes["time"], train.cohort.outcomes["status"]

    def followed_to(moment):
        """Kaplan-Meier's, of censoring. An event leaves before a censoring at the same time."""
        return np.prod(
            [
                1
                - ((time == t) & (status == 0)).sum()
                / ((time > t) | (time == t) & (status == 0)).sum()
                for t in np.unique(time[(status == 0) & (time < moment)])
            ]
        )

    risks = train.risk[train.cohort.is_event]
    weights = 1 / np.array([followed_to(moment) for moment in time[train.cohort.is_event]])

    def strictest(weights):
        return max(cut for cut in risks if np.average(risks >= cut, weights=weights) >= 0.8)

    assert fitted.model.policy.rule.value == strictest(weights) != strictest(None)


def test_in_the_worst_case_the_unknown_count_against_each_bound_of_the_probability(tmp_path):
    fitted = fitted_on(tmp_path, conformal={"censoring": "worst_case"})
    answered, known = fitted.answer_test(), fitted.model.references
    ones, risk = np.ones(len(known)), answered.patients.risk
    low = closed_test(known.risk, known.outcomes == 1, ones, risk)[2]
    high = closed_test(known.risk, known.outcomes != 0, ones, risk)[3]
    np.testing.assert_allclose(answered.ranking.chance, [np.nan * risk, low, high], atol=1e-4)


def test_delta_brings_the_bound_earlier(tmp_path):
    frame, bounds = followed(1500, lost_after=3000), []
    for delta in (None, 0.01):
        blocks = {"data": TIMED, "conformal": {"censoring": "worst_case", "delta": delta}}
        bounds.append(
            fit(*study_on(frame, tmp_path, **blocks)[:2], 0).answer_test().further["lower"]
        )
    assert (bounds[1] <= bounds[0]).all() and (bounds[1] < bounds[0]).any()


def test_references_count_for_less_against_a_patient_who_outweighs_them(tmp_path):
    fitted = fitted_on(tmp_path, conformal={"methods": ["split"]})
    answered, weights = fitted.answer_test(), fitted.model.references.extra["weight"]
    expected = np.minimum(weights.sum() // answered.ranking.batch.weights, (weights > 0).sum())
    assert answered.own.fewest_references.tolist() == expected.tolist()
    assert expected.min() < (weights > 0).sum()

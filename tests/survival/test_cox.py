import json
from dataclasses import asdict

import numpy as np
import pytest
from simulated_follow_up import HORIZON, followed
from statsmodels.duration.hazard_regression import PHReg

from selcp.survival import cox
from selcp.survival.cox import PartialLikelihood, baseline_hazard, fit_cox
from selcp.survival.curves import cumulative_incidence, time_grid
from selcp.survival.hazards import CauseHazards, fit_hazards
from selcp.survival.proportional import proportional_hazards

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("censoring", ["none", "by risk", "tied"])
def test_the_fit_and_its_covariance_match_statsmodels(censoring, monkeypatch):
    monkeypatch.setattr(cox, "IN_CACHE", 128)
    x, time, status, _ = followed(np.random.default_rng(0), 300, censoring)
    oracle = PHReg(time, x, status, ties="efron").fit()
    found = fit_cox(x, time, status == 1, 0.0)
    np.testing.assert_allclose(found, oracle.params, rtol=1e-6)
    covariance = np.linalg.inv(PartialLikelihood(x, time, status == 1).derivatives(found)[1])
    np.testing.assert_allclose(covariance, oracle.cov_params(), rtol=1e-5)


def test_the_penalty_is_half_the_squared_length():
    x, time, status, _ = followed(np.random.default_rng(1), 200, "tied")
    oracle, found = PHReg(time, x, status, ties="efron"), fit_cox(x, time, status == 1, 25.0)
    np.testing.assert_allclose(oracle.score(found), 25 * found, rtol=1e-6)
    information = PartialLikelihood(x, time, status == 1).derivatives(found)[1]
    np.testing.assert_allclose(information, -oracle.hessian(found))


def test_units_and_constant_columns_do_not_change_the_fit():
    x, time, status, _ = followed(np.random.default_rng(2), 200)
    odd = np.column_stack([1e6 * x[:, 0], 1990 + 1e-3 * x[:, 1], np.full(200, 0.1), np.zeros(200)])
    found = fit_cox(odd, time, status == 1, 0.0) * [1e6, 1e-3, 1, 1]
    np.testing.assert_allclose(found, [*fit_cox(x, time, status == 1, 0.0), 0, 0], rtol=1e-6)


def test_the_baseline_is_breslows_or_efrons():
    x, time, status, _ = followed(np.random.default_rng(3), 100, "tied")
    ratio, is_event = np.exp(x[:, 0]), status == 1
    times, breslow = baseline_hazard(x[:, 0], time, is_event)
    efron = baseline_hazard(x[:, 0], time, is_event, efron=True)[1]
    np.testing.assert_array_equal(times, np.unique(time[is_event]))
    for moment, plain, adjusted in zip(times, breslow, efron, strict=True):
        at_risk, tied = ratio[time >= moment].sum(), ratio[is_event & (time == moment)]
        assert plain == pytest.approx(len(tied) / at_risk)
        assert adjusted == pytest.approx(
            sum(1 / (at_risk - gone * tied.mean()) for gone in range(len(tied)))
        )


@pytest.mark.parametrize("competing", [False, True])
def test_the_risk_is_the_true_cumulative_incidence(competing):
    x, time, status, _ = followed(np.random.default_rng(4), 40_000, competing=competing)
    model = fit_hazards(x, time, status, HORIZON, 1.0)
    event, other = np.exp(x @ [0.8, -0.4]) / 10, competing * np.exp(0.5 * x[:, 1]) / 12
    truth = event / (event + other) * -np.expm1(-(event + other) * HORIZON)
    assert np.abs(model.risk(model.log_hazards(x)) - truth).mean() < 0.005
    hazard = model.baseline[50] * np.exp(model.log_hazards(x)[:, 0])
    assert np.median(hazard / (event * time_grid(HORIZON)[50])) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("censoring", "competing"), [("tied", False), ("light", True)])
def test_without_features_the_risk_is_the_observed_one(censoring, competing):
    x, time, status, _ = followed(np.random.default_rng(5), 3000, censoring, competing)
    model = fit_hazards(x[:, :0], time, status, HORIZON, 1.0)
    risk = model.risk(model.log_hazards(x[:1, :0]))
    assert risk == pytest.approx(cumulative_incidence(time, status, [HORIZON]).risk, abs=0.001)


@pytest.mark.parametrize("competing", [False, True])
def test_a_saved_model_gives_a_patient_the_same_bits_alone(competing):
    x, time, status, _ = followed(np.random.default_rng(6), 60, competing=competing)
    model = fit_hazards(x, time, status, HORIZON, 1.0)
    loaded = CauseHazards(**json.loads(json.dumps(asdict(model), allow_nan=False)))
    assert [loaded.risk(loaded.log_hazards(row[None]))[0] for row in x] == model.risk(
        model.log_hazards(x)
    ).tolist()
    assert [loaded.log_hazards(row[None])[:, 0][0] for row in x] == model.log_hazards(x)[
        :, 0
    ].tolist()


def test_under_competing_events_a_curve_is_moved_to_end_at_any_risk():
    x, time, status, _ = followed(np.random.default_rng(6), 300, competing=True)
    model, wanted = fit_hazards(x, time, status, HORIZON, 1.0), np.geomspace(1e-4, 0.9, 300)
    moved = model.ending_at(own := model.log_hazards(x), model.risk(own), wanted)
    np.testing.assert_allclose(model.risk_curves(moved)[:, -1], wanted, atol=1e-7, rtol=0)
    alone = [model.reaching(own[[row]], wanted[[row]])[0] for row in range(300)]
    assert alone == moved[:, 0].tolist()
    at_the_level = model.ending_at(own, model.risk(own), np.full(300, 0.1))
    assert (model.last_time_within(at_the_level, 0.1) == HORIZON).all()


@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize(
    "status", [[], [1], [0], [2], [0] * 30, [1] * 30, [2] * 30, [1, 2] * 15, [1] + [0] * 29]
)
def test_separated_or_empty_cohorts_give_finite_risks(status, penalty):
    time = np.arange(len(status), dtype=float)
    x = np.column_stack([-time, -time, time * 0])
    model = fit_hazards(x, time, np.array(status, dtype=int), HORIZON, penalty)
    risk = model.risk(model.log_hazards(np.array([[0, 0, 0], [1e9, 0, 0], [-1e9, 0, 0]])))
    assert ((risk >= 0) & (risk <= 1)).all()
    assert risk.any() == (1 in status)


def test_each_cause_is_fitted_with_its_own_penalty():
    x, time, status, _ = followed(np.random.default_rng(7), 200, "tied", competing=True)
    model = fit_hazards(x, time, status, HORIZON, [2.0, 50.0])
    for cause, penalty, found in zip((1, 2), (2, 50), model.coefficients, strict=True):
        score = PHReg(time, x, status == cause, ties="efron").score(np.array(found))
        np.testing.assert_allclose(score, penalty * np.array(found), rtol=1e-5)


def test_the_hazards_test_does_not_depend_on_how_a_feature_is_coded():
    x, time, status, _ = followed(np.random.default_rng(0), 300, "none")
    first, second = x[:, 0], x[:, 1]
    codings = [first, second], [first, first + 1e-4 * second], [first, second, first - second]
    plain, *others = (
        proportional_hazards(np.column_stack(terms), time, status == 1, [np.arange(len(terms))])
        for terms in codings
    )
    assert plain.tests[0].df == 2
    for found in others:
        np.testing.assert_allclose(found.tests, plain.tests, 1e-5)
        np.testing.assert_allclose(found.residuals, plain.residuals, atol=1e-5)


def test_the_baseline_turns_only_five_or_more_events_apart_and_ends_where_it_did():
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(60, 1)), rng.exponential(100, 60)
    model = fit_hazards(x, time, np.ones(60, dtype=int), 150, 1.0)
    turns = model.grid[1:-1][np.abs(np.diff(model.baseline, 2)) > 1e-9]
    between = np.histogram(time, [0, *turns, 150])[0]
    assert len(turns) > 5 and between[between > 0].min() >= 5
    times, steps = baseline_hazard(model.log_hazards(x)[:, 0], time, time > 0, efron=True)
    for known in (*turns, 150):
        exact = steps[times <= known].sum()
        assert np.interp(known, model.grid, model.baseline) == pytest.approx(exact)

import json
from dataclasses import asdict

import numpy as np
import pytest
from simulated_follow_up import CENSORING, HORIZON, followed
from statsmodels.duration.hazard_regression import PHReg

from selcp.errors import InputError
from selcp.survival.censoring import check_horizon, fit_censoring
from selcp.survival.censoring_model import CensoringModel
from selcp.survival.curves import censoring_survival, labels_at, time_grid

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def literal_weights(model, x, time, status, at):
    """W(at, x) from the model's coefficients, one censoring time after another."""
    z = np.clip((x - model.centres) / model.scales, -4, 4)
    ratio, chance = np.exp(z @ model.linear + z**2 @ model.squared), np.ones(len(x))
    for moment in np.unique(time[(status == 0) & (time < HORIZON)]):
        lost = (time == moment) & (status == 0)
        jump = lost.sum() / ratio[(time > moment) | lost].sum()
        chance *= np.where(moment < at, np.maximum(0, 1 - jump * ratio), 1)
    return 1 / np.maximum(chance, 0.05)


@pytest.mark.parametrize("censoring", ["heavy", "by risk", "tied", "administrative"])
def test_weights_are_the_product_over_censoring_times(censoring):
    cohort = followed(np.random.default_rng(0), 600, censoring, competing=True)
    x, time, status, _ = cohort
    model, weights = fit_censoring(cohort.columns, time, status, HORIZON)
    known = labels_at(time, status, HORIZON) >= 0
    expected = known * literal_weights(model, x, time, status, time)
    np.testing.assert_allclose(weights, expected, rtol=1e-7)

    on_grid = model.on_grid(cohort.columns)(slice(None))
    for point in (0, 40, 41, 100):
        expected = literal_weights(model, x, time, status, time_grid(HORIZON)[point])
        np.testing.assert_allclose(on_grid[:, point], expected, rtol=1e-4)
    np.testing.assert_array_equal(model.at_horizon(cohort.columns), on_grid[:, -1])


def test_without_features_the_weights_are_kaplan_meiers():
    _, time, status, _ = followed(np.random.default_rng(1), 300, "tied", competing=True)
    weights = fit_censoring({"constant": np.full(300, 0.1)}, time, status, HORIZON)[1]
    expected = 1 / censoring_survival(time, status, np.minimum(time, HORIZON))
    np.testing.assert_allclose(weights, expected * (labels_at(time, status, HORIZON) >= 0))


@pytest.mark.parametrize("censoring", [name for name in CENSORING if name != "bent"])
def test_weights_recover_the_true_risk_in_the_middle_and_at_the_ends(censoring, monkeypatch):
    monkeypatch.setattr("selcp.survival.censoring.MOST_FOR_COEFFICIENTS", 20_000)
    cohort = followed(np.random.default_rng(2), 30_000, censoring)
    model, weights = fit_censoring(cohort.columns, cohort.time, cohort.status, HORIZON)
    assert model.dropped is None
    is_event = labels_at(cohort.time, cohort.status, HORIZON) == 1
    for group in (cohort.x[:, 0] > 1, np.abs(cohort.x[:, 0]) < 1, cohort.x[:, 0] < -1):
        found = np.average(is_event[group], weights=weights[group])
        assert found == pytest.approx(np.mean(cohort.event_time[group] <= HORIZON), abs=0.025)


def test_a_bend_in_the_hazard_of_censoring_is_found():
    cohort = followed(np.random.default_rng(6), 20_000, "squared")
    model = fit_censoring(cohort.columns, cohort.time, cohort.status, HORIZON)[0]
    assert model.squared == pytest.approx([0.25, 0], abs=0.03)


def test_the_grid_loses_nothing_when_tied_times_fall_between_its_points():
    cohort = followed(np.random.default_rng(7), 300, "tied")
    model, weights = fit_censoring(cohort.columns, cohort.time, cohort.status, 4.7)
    followed_on = cohort.time > 4.7
    np.testing.assert_allclose(model.at_horizon(cohort.columns)[followed_on], weights[followed_on])


def test_a_saved_model_gives_a_patient_the_same_bits_alone():
    cohort = followed(np.random.default_rng(3), 60)
    columns = {**cohort.columns, "site": np.eye(3)[np.arange(60) % 3]}
    model = fit_censoring(columns, cohort.time, cohort.status, HORIZON)[0]
    loaded = CensoringModel(**json.loads(json.dumps(asdict(model), allow_nan=False)))
    alone = [
        loaded.at_horizon({name: values[[i]] for name, values in columns.items()})
        for i in range(60)
    ]
    np.testing.assert_array_equal(np.concatenate(alone), model.at_horizon(columns))


def entering_by_year():
    rng = np.random.default_rng(4)
    cohort, year = followed(rng, 2000, "none"), rng.uniform(2010, 2019, 2000)
    time = np.minimum(cohort.time, 2020 - year)
    return cohort.columns, year, time, (cohort.time == time).astype(int)


def test_a_feature_that_fixes_follow_up_is_left_out_with_what_derives_from_it():
    columns, year, time, status = entering_by_year()
    everything = {**columns, "year": year, "risk": columns["a"] + year / 10}
    model, weights = fit_censoring(everything, time, status, HORIZON, derived=["risk"])
    assert (model.dropped, model.features) == ("year", ["a", "b"])
    assert model.mean_weight == weights.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("dropped", ["entry", None])
def test_a_small_shortfall_is_mended_unless_the_feature_bears_on_the_event(dropped):
    rng = np.random.default_rng(6)
    x, entry = rng.normal(size=30_000), rng.uniform(0.6, 3, 30_000)
    event = rng.exponential(2 * np.exp(-x))
    lost = rng.exponential(1.8 * np.exp(1.2 * x))
    if dropped:
        lost = np.minimum(entry, rng.exponential(6, 30_000))
    time, status = np.minimum(event, lost), (event < lost).astype(int)
    columns = {"x": x, "entry": entry}
    model, weights = fit_censoring(columns, time, status, 1.0)
    assert model.dropped == dropped
    assert dropped or 0.9 < model.mean_weight < 0.97
    risk = np.average((status == 1) & (time <= 1), weights=weights)
    assert risk == pytest.approx((event <= 1).mean(), abs=0.01 if dropped else 0.035)


def test_two_such_features_are_refused():
    columns, year, time, status = entering_by_year()
    with pytest.raises(InputError, match=r"conformal\.censoring: worst_case"):
        fit_censoring({**columns, "year": year, "day": 365 * year}, time, status, HORIZON)


@pytest.mark.parametrize("count", [10, 30, 100])
def test_small_cohorts_with_many_features_are_not_refused_by_chance(count):
    rng = np.random.default_rng(5)
    for _ in range(50):
        cohort = followed(rng, count)
        columns = {**cohort.columns, "noise": rng.normal(size=(count, 15))}
        assert fit_censoring(columns, cohort.time, cohort.status, HORIZON)[0].dropped is None


@pytest.mark.parametrize("status", [[], [0], [1], [0, 1], [0] * 9, [2] * 9])
def test_degenerate_cohorts_get_finite_weights(status):
    time = np.arange(len(status), dtype=float)
    columns = {"time": time, "missing": time * np.nan, "log odds": np.where(time, 1, -np.inf)}
    model, weights = fit_censoring(columns, time, np.array(status, dtype=int), HORIZON)
    assert np.isfinite(weights).all()
    assert (model.at_horizon(columns) >= 1).all()


def test_a_late_horizon_is_refused_with_the_latest_that_works():
    time, status = np.arange(1.0, 26), np.zeros(25, dtype=int)
    check_horizon(time, status, 23)
    assert censoring_survival(time, status, 23) >= 0.1 > censoring_survival(time, status, 23.01)
    with pytest.raises(InputError, match=r"under 10%.* is 23,"):
        check_horizon(time, status, 23.01)
    with pytest.raises(InputError, match=r"past the end of follow-up, 25.* is 25,"):
        check_horizon(time, status + 1, 26)


def test_no_patient_stands_for_more_than_twenty():
    # Of 100 patients, 97 are lost one by one. Kaplan-Meier would let each of the rest stand for 33.
    time, status = np.append(np.linspace(1, 4, 97), [6, 6, 6]), np.zeros(100, dtype=int)
    time, status = np.append(time, np.full(900, 0.5)), np.append(status, np.ones(900, dtype=int))
    assert fit_censoring({}, time, status, HORIZON)[1][97:100].tolist() == [20, 20, 20]


def test_the_penalty_grows_with_the_terms():
    rng = np.random.default_rng(8)
    _, time, status, _ = followed(rng, 150)
    noise = rng.normal(size=(150, 12))
    model = fit_censoring({"noise": noise}, time, status, HORIZON)[0]
    z = (noise - noise.mean(axis=0)) / noise.std(axis=0)
    lost, found = labels_at(time, status, HORIZON) < 0, np.array(model.linear + model.squared)
    oracle = PHReg(np.minimum(time, HORIZON), np.hstack([z, z**2]), lost, ties="efron")
    np.testing.assert_allclose(oracle.score(found), 24 / 2 * found, atol=1e-5)

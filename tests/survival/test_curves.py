import numpy as np
import pytest
from simulated_follow_up import HORIZON, followed
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

from selcp.numerics.intervals import wilson
from selcp.survival.curves import censoring_survival, cumulative_incidence, labels_at, time_grid

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_labels_at_the_horizon():
    time, status = np.tile([4.0, 5.0, 6.0], 3), np.repeat([0, 1, 2], 3)
    assert labels_at(time, status, 5).tolist() == [-1, 0, 0, 1, 1, 0, 0, 0, 0]


def test_the_grid_hits_whole_times_and_the_horizon():
    assert time_grid(60)[::5].tolist() == list(range(0, 61, 3))
    assert all(time_grid(horizon)[-1] == horizon for horizon in np.arange(1, 200) / 7)


@pytest.mark.parametrize("censoring", ["heavy", "tied"])
def test_kaplan_meier_matches_statsmodels(censoring):
    _, time, status, _ = followed(np.random.default_rng(0), 200, censoring)
    oracle = SurvfuncRight(time, status)
    found = cumulative_incidence(time, status, oracle.surv_times[:-1])
    np.testing.assert_allclose(found.risk, 1 - oracle.surv_prob[:-1])
    np.testing.assert_allclose(found.standard_error, oracle.surv_prob_se[:-1])
    np.testing.assert_array_equal(found.at_risk, oracle.n_risk[:-1])


@pytest.mark.parametrize("censoring", ["heavy", "tied"])
def test_aalen_johansen_matches_statsmodels(censoring):
    _, time, status, _ = followed(np.random.default_rng(1), 200, censoring, competing=True)
    with np.errstate(all="ignore"):
        oracle = CumIncidenceRight(time, status)
    found = cumulative_incidence(time, status, oracle.times[:-1])
    np.testing.assert_allclose(found.risk, oracle.cinc[0][:-1])
    np.testing.assert_allclose(found.standard_error, oracle.cinc_se[0][:-1], atol=1e-9)


def test_without_censoring_the_interval_is_wilsons():
    _, time, status, _ = followed(np.random.default_rng(2), 50, "none", competing=True)
    at = np.array([0, 1, HORIZON])
    events = ((time <= at[:, None]) & (status == 1)).sum(axis=1)
    expected = proportion_confint(events, 50, method="wilson")
    np.testing.assert_allclose(cumulative_incidence(time, status, at)[1:3], expected, atol=1e-12)
    assert np.isnan(wilson([0.5, np.nan], [0, 10])).all()


def test_the_interval_covers_the_true_risk():
    rng = np.random.default_rng(3)
    truth = np.mean(followed(rng, 400_000, competing=True).event_time <= HORIZON)
    cohorts = (followed(rng, 200, "heavy", competing=True) for _ in range(1500))
    found = [cumulative_incidence(c.time, c.status, HORIZON) for c in cohorts]
    assert np.mean([f.low <= truth <= f.high for f in found]) == pytest.approx(0.95, abs=0.02)


def test_weighting_by_the_censoring_curve_gives_aalen_johansen_under_ties():
    _, time, status, _ = followed(np.random.default_rng(4), 300, "tied", competing=True)
    weights = 1 / censoring_survival(time, status, np.minimum(time, HORIZON))
    labels = labels_at(time, status, HORIZON)
    assert weights[labels >= 0].sum() == pytest.approx(300)
    assert weights[labels == 1].sum() / 300 == pytest.approx(
        cumulative_incidence(time, status, HORIZON).risk
    )


def test_there_is_no_risk_past_follow_up_unless_everyone_has_left_by_an_event():
    time = np.array([1.0, 2.0])
    open_ended = cumulative_incidence(time, np.array([1, 0]), [2, 3])
    np.testing.assert_array_equal(open_ended.risk, [0.5, np.nan])
    assert cumulative_incidence(time, np.array([1, 2]), [3]).risk == 0.5
    assert np.isnan(cumulative_incidence(time[:0], np.array([], dtype=int), [1])[:3]).all()


def test_with_no_event_yet_the_interval_counts_only_those_who_were_followed():
    found = cumulative_incidence(np.arange(1.0, 41), np.zeros(40, dtype=int), 30.5)
    assert found.high == pytest.approx(proportion_confint(0, 10, method="wilson")[1])

"""Measures of two classes and of numbers, and what all three kinds share."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from selcp.metrics import FollowUp, binary, censored, numeric
from selcp.numerics.earlier import earlier_totals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

rng = np.random.default_rng(0)
RISK = expit(rng.normal(size=900)).round(2)
EVENT = rng.random(900) < expit(0.4 + 1.5 * logit(RISK))
PREDICTED = rng.normal(50, 10, 500)
OBSERVED = 10 + 0.8 * PREDICTED + rng.normal(size=500) * PREDICTED / 10
NOISE = rng.normal(size=900)
BINOMIAL = sm.families.Binomial()


def natural_spline(values):
    """Another basis for the same curves: four knots, straight beyond the outer ones."""
    knots = np.quantile(values, [0.05, 0.35, 0.65, 0.95])
    spline = CubicSpline(knots, np.eye(4), bc_type="natural")

    def columns(at):
        inside = np.clip(at, knots[0], knots[-1])
        return spline(inside) + spline(inside, 1) * (at - inside)[:, None]

    return columns


def test_earlier_totals_match_a_scan():
    values, weights = np.random.default_rng(1).integers(1, 40, (2, 300)).astype(float)
    expected = [
        [weights[:i][values[:i] < value].sum(), weights[:i][values[:i] == value].sum()]
        for i, value in enumerate(values)
    ]
    np.testing.assert_array_equal(np.transpose(earlier_totals(values, weights)), expected)


def test_binary_values_match_scikit_learn_and_statsmodels():
    odds = logit(RISK)
    smooth = sm.GLM(EVENT, natural_spline(odds)(odds), BINOMIAL).fit().fittedvalues
    assert binary.values(RISK, EVENT, True) == pytest.approx(
        {
            "AUROC": metrics.roc_auc_score(EVENT, RISK),
            "Brier score": metrics.brier_score_loss(EVENT, RISK),
            "scaled Brier score": metrics.r2_score(EVENT, RISK),
            "O:E": EVENT.sum() / RISK.sum(),
            "calibration slope": sm.GLM(EVENT, sm.add_constant(odds), BINOMIAL).fit().params[1],
            "calibration intercept": sm.GLM(EVENT, np.ones(900), BINOMIAL, odds).fit().params[0],
            "ICI": np.abs(smooth - RISK).mean(),
        }
    )
    assert list(binary.measures(100 * RISK, EVENT, False)) == ["AUROC"]


def test_the_slope_has_the_robust_interval():
    fit = sm.GLM(EVENT, sm.add_constant(logit(RISK)), BINOMIAL).fit(cov_type="HC0")
    found = binary.measures(RISK, EVENT, True)["calibration slope"]
    assert found.high - found.low == pytest.approx(np.ptp(fit.conf_int()[1]), rel=0.02)


def test_the_calibration_curve_matches_statsmodels():
    columns, curve = natural_spline(logit(RISK)), binary.calibration_curve(RISK, EVENT)
    model = sm.GLM(EVENT, columns(logit(RISK)), BINOMIAL)
    plain, robust = (
        model.fit(cov_type=kind).get_prediction(columns(logit(curve.x)))
        for kind in ("nonrobust", "HC0")
    )
    np.testing.assert_allclose(curve.y, plain.predicted_mean, rtol=1e-6)
    wider = np.maximum(*(np.ptp(logit(one.conf_int()), axis=1) for one in (plain, robust)))
    np.testing.assert_allclose(logit(curve.high) - logit(curve.low), wider, rtol=0.02)


def test_the_ici_interval_reaches_zero_only_for_calibrated_risks():
    rng, reaches = np.random.default_rng(2), []
    for _ in range(100):
        reaches.append(binary.measures(RISK, rng.random(900) < RISK, True)["ICI"].low == 0)
    assert np.mean(reaches) >= 0.92
    found = binary.measures(RISK, EVENT, True)["ICI"]
    assert 0.04 < found.low < np.abs(expit(0.4 + 1.5 * logit(RISK)) - RISK).mean() < found.high


def test_the_thinned_roc_curve_lies_on_scikit_learns():
    risk = RISK + np.random.default_rng(3).random(900) / 1000
    x, y = binary.roc_curve(risk, EVENT)
    full = np.column_stack(metrics.roc_curve(EVENT, risk, drop_intermediate=False)[:2])
    assert len(x) == 200
    assert [x[0], y[0], x[-1], y[-1]] == [0, 0, 1, 1]
    assert all(np.abs(full - point).sum(axis=1).min() < 1e-9 for point in zip(x, y, strict=True))


def test_shares_at_a_threshold_have_wilsons_intervals():
    (tn, fp), (fn, tp) = metrics.confusion_matrix(EVENT, RISK >= 0.35)
    counts = {
        "flagged": (tp + fp, 900),
        "sensitivity": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "PPV": (tp, tp + fp),
        "NPV": (tn, tn + fn),
    }
    found = binary.of_flagged(RISK >= 0.35, EVENT)
    assert list(found) == list(counts)
    for name, (count, total) in counts.items():
        limits = proportion_confint(count, total, method="wilson")
        assert found[name] == pytest.approx((count / total, *limits))


def test_flagging_everyone_or_no_one():
    everyone, no_one = (binary.of_flagged(cut <= RISK, EVENT, cut) for cut in (0, 0.999))
    assert (everyone["sensitivity"].value, everyone["specificity"].value) == (1, 0)
    assert (no_one["sensitivity"].value, no_one["net benefit"].value) == (0, 0)
    assert no_one["sensitivity"].high == pytest.approx(
        proportion_confint(0, EVENT.sum(), method="wilson")[1]
    )
    assert np.isnan([everyone["NPV"], no_one["PPV"]]).all()


def test_net_benefit_matches_dcurves():
    thresholds = [0.1, 0.35, 0.8]
    curves = dca(pd.DataFrame({"y": EVENT * 1, "risk": RISK}), "y", ["risk"], thresholds)
    expected = curves.loc[curves["model"] == "risk", "net_benefit"]
    np.testing.assert_allclose(binary.net_benefit(RISK, EVENT, np.array(thresholds)), expected)
    tables = [binary.of_flagged(cut <= RISK, EVENT, cut) for cut in thresholds]
    np.testing.assert_allclose([table["net benefit"].value for table in tables], expected)


@pytest.mark.parametrize("threshold", [0.2, 0.5])
def test_the_net_benefit_interval_is_near_the_normal_one(threshold):
    each = (threshold <= RISK) * np.where(EVENT, 1, -threshold / (1 - threshold))
    _, low, high = binary.of_flagged(threshold <= RISK, EVENT, threshold)["net benefit"]
    assert high - low == pytest.approx(2 * 1.96 * each.std() / np.sqrt(900), rel=0.05)


def test_a_separating_risk_has_no_slope_and_an_uncertain_auroc():
    found = binary.measures(RISK[:20], RISK[:20] > 0.5, True)
    assert np.isnan([found["calibration slope"], found["ICI"]]).all()
    assert found["AUROC"].low < 0.9 < found["AUROC"].value == pytest.approx(1)


def test_numeric_measures_match_scikit_learn_and_statsmodels():
    line = sm.OLS(OBSERVED, sm.add_constant(PREDICTED)).fit(cov_type="HC2")
    assert numeric.values(PREDICTED, OBSERVED) == pytest.approx(
        {
            "root mean squared error": metrics.root_mean_squared_error(OBSERVED, PREDICTED),
            "mean absolute error": metrics.mean_absolute_error(OBSERVED, PREDICTED),
            "R²": metrics.r2_score(OBSERVED, PREDICTED),
            "signed r²": line.rsquared,
            "mean error": np.mean(OBSERVED - PREDICTED),
            "calibration slope": line.params[1],
        }
    )
    found = numeric.measures(8 - PREDICTED, OBSERVED)["signed r²"]
    limits = np.array(stats.pearsonr(PREDICTED, OBSERVED).confidence_interval())
    assert found == pytest.approx([-line.rsquared, *-(limits[::-1] ** 2)], rel=1e-4)
    _, low, high = numeric.measures(PREDICTED, OBSERVED)["calibration slope"]
    assert high - low == pytest.approx(np.ptp(line.conf_int()[1]), rel=0.03)

    columns, curve = natural_spline(PREDICTED), numeric.calibration_curve(PREDICTED, OBSERVED)
    smooth = sm.OLS(OBSERVED, columns(PREDICTED)).fit(cov_type="HC2")
    expected = smooth.get_prediction(columns(curve.x))
    np.testing.assert_allclose(curve.y, expected.predicted_mean)
    np.testing.assert_allclose(curve.high - curve.low, np.ptp(expected.conf_int(), 1), rtol=0.15)


@pytest.mark.parametrize(
    ("kind", "prediction", "outcome"),
    [
        (binary, RISK, EVENT),
        (binary, RISK, RISK + NOISE / 10 > 0.75),
        (numeric, PREDICTED, OBSERVED),
        (numeric, PREDICTED, 3 * PREDICTED - 100 + 5 * NOISE[:500]),
    ],
)
def test_intervals_are_as_wide_as_the_bootstraps(kind, prediction, outcome):
    samples = np.random.default_rng(4).integers(len(outcome), size=(600, len(outcome)))
    spread = pd.DataFrame([kind.values(prediction[s], outcome[s], True) for s in samples]).std()
    for name, (_, low, high) in kind.measures(prediction, outcome, True).items():
        assert (high - low) / (2 * 1.96) == pytest.approx(spread[name], rel=0.12), name


PATIENT = st.tuples(
    st.sampled_from([0, 1e-9, 0.2, 0.3, 0.5, 0.7, 0.9, 1]), st.integers(0, 4), st.integers(0, 2)
)


@settings(max_examples=150)
@given(st.lists(PATIENT, max_size=30), st.sampled_from([1, 10]))
def test_any_small_cohort_gives_ordered_limits_or_nan(patients, copies):
    risk, time, status = np.array(patients * copies, dtype=float).reshape(-1, 3).T
    follow_up = FollowUp(time, status.astype(int), 3.0, np.ones(len(time)))
    for kind, outcome in [(binary, status == 1), (censored, follow_up), (numeric, time)]:
        tables = [kind.of_flagged(risk >= cut, outcome, cut) for cut in (0, 0.5, 1)]
        for table in [kind.measures(risk, outcome, True), *tables]:
            for name, (value, low, high) in table.items():
                assert not (low > value + 1e-9 or value > high + 1e-9 or np.isinf(value)), name
        benefits = kind.net_benefit(risk, outcome, np.array([0, 0.5, 1]))
        expected = [table.get("net benefit", [np.nan])[0] for table in tables]
        np.testing.assert_allclose(benefits, expected, atol=1e-12)
        curve = kind.calibration_curve(risk, outcome)
        assert ((curve.low <= curve.y) & (curve.y <= curve.high)).all()
        assert np.isfinite(kind.roc_curve(risk, outcome)).all()

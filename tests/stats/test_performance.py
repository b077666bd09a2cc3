import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from selcp.cli.main import main
from selcp.conformal.planning import patients_to_yield, references_for_tolerance
from selcp.stats import performance
from selcp.stats.sampling import stratified_sample
from selcp.stats.uncertainty import exact_interval, pooled_ratio

rng = np.random.default_rng(0)
RISK = expit(rng.normal(size=600))
EVENT = rng.random(600) < expit(0.4 + 1.5 * logit(RISK))


def test_auroc_matches_scikit_learn_and_its_interval_the_bootstrap():
    tied = RISK.round(1)
    area, low, high = performance.auroc(tied, EVENT)
    assert area == pytest.approx(metrics.roc_auc_score(EVENT, tied))
    samples = np.random.default_rng(1).integers(600, size=(1000, 600))
    spread = np.std([metrics.roc_auc_score(EVENT[s], tied[s]) for s in samples])
    assert (high - low) / (2 * 1.96) == pytest.approx(spread, rel=0.1)


def test_brier_and_the_calibration_curve_match_scikit_learn():
    assert performance.brier(RISK, EVENT).value == pytest.approx(
        metrics.brier_score_loss(EVENT, RISK)
    )
    observed, predicted = calibration_curve(EVENT, RISK, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(
        performance.calibration_curve(RISK, EVENT * 1.0).T, [predicted, observed]
    )


def test_slope_and_intercept_match_statsmodels():
    family = sm.families.Binomial()
    slope = sm.GLM(EVENT, sm.add_constant(logit(RISK)), family).fit()
    large = sm.GLM(EVENT, np.ones(600), family, offset=logit(RISK)).fit()
    for ours, fit, i in [
        (performance.calibration_slope, slope, 1),
        (performance.calibration_intercept, large, 0),
    ]:
        np.testing.assert_allclose(ours(RISK, EVENT), [fit.params[i], *fit.conf_int()[i]], 1e-4)


def test_a_separating_risk_has_no_slope():
    assert np.isnan(performance.calibration_slope(RISK, RISK > 0.5).value)


def test_net_benefit_matches_dcurves():
    thresholds = [0.1, 0.35, 0.8]
    curves = dca(pd.DataFrame({"y": EVENT * 1, "risk": RISK}), "y", ["risk"], thresholds)
    expected = curves.loc[curves["model"] == "risk", "net_benefit"]
    np.testing.assert_allclose(performance.net_benefit(RISK, EVENT, np.array(thresholds)), expected)


@pytest.mark.parametrize("covered", [0, 23, 31])
def test_exact_interval_matches_scipy(covered):
    found = exact_interval(np.array(covered), np.array(31))
    np.testing.assert_allclose(found, binomtest(covered, 31).proportion_ci(), atol=1e-9)


def test_monte_carlo_error_is_the_spread_of_pooled_coverage():
    rng = np.random.default_rng(2)
    n = rng.poisson(30, size=(2000, 50))
    covered = rng.binomial(n, rng.beta(18, 2, size=n.shape))
    pooled, errors = np.array([pooled_ratio(c, k) for c, k in zip(covered, n, strict=True)]).T
    assert errors.mean() == pytest.approx(pooled.std(), rel=0.06)


def test_stratified_sample_is_proportional_and_fair():
    rng, strata = np.random.default_rng(3), np.repeat([0, 1, 2], [50, 17, 3])
    samples = np.array([stratified_sample(strata, 10, rng) for _ in range(4000)])
    assert set((strata[samples] == 1).sum(axis=1)) == {2, 3}
    np.testing.assert_allclose(np.bincount(samples.ravel()) / 4000, 1 / 7, atol=0.025)


def test_the_planned_sizes_hold_in_simulation_and_smaller_ones_do_not():
    rng, needed = np.random.default_rng(4), references_for_tolerance(0.1, 0.05, 0.9)

    def close(n):
        coverage = np.sort(rng.random((20_000, n)))[:, -((n + 1) // 10)]
        return np.mean(np.abs(coverage - 0.9) <= 0.05)

    assert close(needed) > 0.893 > close(int(0.8 * needed))
    patients = patients_to_yield(needed, 0.3, 0.9)
    enough = [np.mean(rng.binomial(n, 0.3, 100_000) >= needed) for n in (patients, patients - 3)]
    assert enough[0] > 0.897 > enough[1]


def test_plan_prints_each_class(capsys):
    main(["plan", "--share", "0.3", "--prevalence", "0.8"])
    line = next(line for line in capsys.readouterr().out.splitlines() if "without it" in line)
    assert f"{patients_to_yield(references_for_tolerance(0.1, 0.05, 0.9), 0.06, 0.9):,}" in line

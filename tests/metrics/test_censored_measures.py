import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy.special import expit, logit
from simulated_follow_up import HORIZON, followed
from sklearn import metrics
from statsmodels.duration.survfunc import CumIncidenceRight

from selcp.metrics import FollowUp, binary, censored, concordance
from selcp.numerics.splines import spline_terms
from selcp.survival.censoring import fit_censoring
from selcp.survival.curves import censoring_survival, labels_at

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def cohort(count, censoring, competing, seed=0):
    x, time, status, _ = followed(np.random.default_rng(seed), count, censoring, competing)
    return expit(x @ [1, -0.5] - 0.4).round(2), FollowUp(time, status, HORIZON)


def aalen_johansen(follow_up):
    with np.errstate(all="ignore"):
        oracle = CumIncidenceRight(follow_up.time, follow_up.status)
    return oracle.cinc[0][oracle.times <= HORIZON][-1]


def test_without_censoring_everything_equals_the_binary_case():
    risk, follow_up = cohort(300, "none", True)
    is_event = labels_at(follow_up.time, follow_up.status, HORIZON) == 1

    def everything(kind, outcome):
        table = kind.measures(risk, outcome, True) | kind.of_flagged(risk > 0.4, outcome, 0.4)
        table.pop("C index", None)
        curves = [*kind.calibration_curve(risk, outcome), *kind.roc_curve(risk, outcome)]
        return np.concatenate([*table.values(), *curves])

    np.testing.assert_allclose(everything(censored, follow_up), everything(binary, is_event))


@pytest.mark.parametrize("censoring", ["by risk", "tied"])
def test_weighted_values_match_scikit_learn_and_statsmodels(censoring):
    risk, plain = cohort(400, censoring, True)
    time, status = plain.time, plain.status
    labels = labels_at(time, status, HORIZON)
    y = labels == 1
    km = (labels >= 0) / censoring_survival(time, status, np.minimum(time, HORIZON))
    cox = fit_censoring({"risk": risk}, time, status, HORIZON)[1]
    for follow_up, curves in [(plain, km), (FollowUp(time, status, HORIZON, cox), cox)]:
        glm = {"family": sm.families.Binomial(), "freq_weights": curves}
        slope = sm.GLM(y, sm.add_constant(logit(risk)), **glm).fit()
        large = sm.GLM(y, np.ones(400), offset=logit(risk), **glm).fit()
        expected = {
            "AUROC": metrics.roc_auc_score(y, risk, sample_weight=km),
            "Brier score": metrics.brier_score_loss(y, risk, sample_weight=km),
            "scaled Brier score": metrics.r2_score(y, risk, sample_weight=km),
            "O:E": aalen_johansen(plain) / risk.mean(),
            "calibration slope": slope.params[1],
            "calibration intercept": large.params[0],
        }
        if curves is cox:
            expected["AUROC, Cox weights"] = metrics.roc_auc_score(y, risk, sample_weight=cox)
            expected["Brier score, Cox weights"] = np.average((y - risk) ** 2, weights=cox)
        found = censored.values(risk, follow_up, True)
        assert found.keys() - expected.keys() == {"C index", "ICI"}
        assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("censoring", ["heavy", "tied"])
def test_the_c_index_matches_a_count_of_every_pair(censoring, competing):
    risk, follow_up = cohort(150, censoring, competing)
    time, status = follow_up.time, follow_up.status
    chance = censoring_survival(time, status, time)
    concordant = compared = 0
    for i in np.flatnonzero((status == 1) & (time <= HORIZON)):
        for j in range(150):
            if time[j] > time[i] or (time[j] == time[i] and status[j] != 1):
                weight = 1 / chance[i] ** 2
            elif status[j] == 2:
                weight = 1 / (chance[i] * chance[j])
            else:
                continue
            concordant += weight * (1 + np.sign(risk[i] - risk[j])) / 2
            compared += weight
    assert censored.values(risk, follow_up, False)["C index"] == pytest.approx(
        concordant / compared
    )


@pytest.mark.parametrize("censoring", ["heavy", "tied"])
def test_intervals_are_as_wide_as_the_jackknifes(censoring):
    count = 500
    risk, follow_up = cohort(count, censoring, True)

    def table(rows, measure):
        flagged = censored.of_flagged(risk[rows] > 0.4, follow_up[rows], 0.4)
        found = measure(risk[rows], follow_up[rows], True) | flagged
        return {name: np.atleast_1d(estimate) for name, estimate in found.items()}

    left_out = [table(np.arange(count) != i, censored.values) for i in range(count)]
    for name, (_, low, high) in table(slice(None), censored.measures).items():
        error = np.std([one[name][0] for one in left_out]) * np.sqrt(count - 1)
        if name != "ICI":
            assert (high - low) / (2 * 1.96) == pytest.approx(error, rel=0.05), name


def test_a_patients_influence_on_the_c_index_is_its_numerical_derivative(monkeypatch):
    risk, follow_up = cohort(400, "heavy", True)
    seen = []
    monkeypatch.setattr(concordance, "share_limits", lambda *given: seen.append(given) or (0, 1))
    censored.measures(risk, follow_up, False)
    [(_, influence, _)] = seen
    without, twice = (
        np.array([censored.values(risk[k], follow_up[k], False)["C index"] for k in samples])
        for samples in (~np.eye(400, dtype=bool), [np.append(range(400), i) for i in range(400)])
    )
    change = (twice - without) / 2
    assert np.linalg.norm(influence - change) < 0.01 * np.linalg.norm(change)


@pytest.mark.parametrize("censoring", ["by risk", "tied"])
def test_net_benefit_matches_dcurves(censoring):
    risk, follow_up = cohort(400, censoring, False)
    thresholds = [0.1, 0.35, 0.6]
    frame = pd.DataFrame({"y": follow_up.status, "t": follow_up.time, "risk": risk})
    curves = dca(frame, "y", ["risk"], thresholds, time=HORIZON, time_to_outcome_col="t")
    expected = curves.loc[curves["model"] == "risk", "net_benefit"].astype(float)
    assert expected.notna().all()
    found = censored.net_benefit(risk, follow_up, np.array(thresholds))
    np.testing.assert_allclose(found, expected)
    tables = [censored.of_flagged(risk >= cut, follow_up, cut) for cut in thresholds]
    np.testing.assert_allclose([table["net benefit"].value for table in tables], expected)


def test_shares_at_a_threshold_come_from_each_sides_own_risk():
    risk, follow_up = cohort(400, "by risk", True)
    flagged = risk >= 0.4
    ppv, missed = aalen_johansen(follow_up[flagged]), aalen_johansen(follow_up[~flagged])
    tp, fp = flagged.mean() * np.array([ppv, 1 - ppv])
    fn, tn = (~flagged).mean() * np.array([missed, 1 - missed])
    found = [estimate.value for estimate in censored.of_flagged(flagged, follow_up).values()]
    assert found == pytest.approx([tp + fp, tp / (tp + fn), tn / (tn + fp), ppv, 1 - missed])


def test_nothing_is_measured_if_follow_up_stops_short_of_the_horizon():
    follow_up = FollowUp(np.arange(1.0, 5), np.array([1, 2, 1, 0]), HORIZON)
    found = censored.values(np.array([0.8, 0.4, 0.3, 0.5]), follow_up, True)
    assert np.isnan(list(found.values())).all()


def test_the_curves_are_weighted_for_censoring():
    risk, plain = cohort(400, "by risk", False)
    time, status = plain.time, plain.status
    labels, cox = (
        labels_at(time, status, HORIZON),
        fit_censoring({"risk": risk}, time, status, HORIZON)[1],
    )
    km = (labels >= 0) / censoring_survival(time, status, np.minimum(time, HORIZON))
    follow_up = FollowUp(time, status, HORIZON, cox)

    full = metrics.roc_curve(labels == 1, risk, sample_weight=km, drop_intermediate=False)
    for point in zip(*censored.roc_curve(risk, follow_up), strict=True):
        assert np.abs(np.column_stack(full[:2]) - point).sum(axis=1).min() < 1e-9

    curve, odds = censored.calibration_curve(risk, follow_up), logit(risk)
    knots = np.quantile(
        odds,
        [0.1, 0.5, 0.9] if min(np.bincount(labels + 1)[1:]) < 100 else [0.05, 0.35, 0.65, 0.95],
    )
    fitted, at = (
        np.column_stack([x**0, x, spline_terms(x, knots)]) for x in (odds, logit(curve.x))
    )
    peer = sm.GLM(labels == 1, fitted, sm.families.Binomial(), freq_weights=cox).fit()
    np.testing.assert_allclose(curve.y, peer.predict(at), 1e-5)

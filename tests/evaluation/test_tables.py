"""Coefficients, the cohort's description, thresholds and comparisons, against other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import NUMERIC, clinic, study_on
from sklearn.metrics import roc_auc_score

from selcp import Threshold
from selcp.conformal.calls import Cutoffs
from selcp.conformal.policy import Calls
from selcp.evaluation.coverage import pooled_table
from selcp.evaluation.held_out import held_out_predictions
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.regression import FittedRegression
from selcp.evaluation.replicates import fit_replicate, group_sizes, replicate
from selcp.evaluation.tables.baseline import baseline_table
from selcp.evaluation.tables.calls import call_curves
from selcp.evaluation.tables.coefficients import coefficients
from selcp.evaluation.tables.thresholds import threshold_table
from selcp.model.training import fit

FRAME, UNPENALISED = (
    clinic(900).eval("ill = (outcome == 'ill') * 1"),
    {"kind": "logistic", "penalty": 1e-8},
)


def table_and_rows(folder, frame=FRAME, **blocks):
    study, cohort, _ = study_on(frame, folder, **blocks)
    fitted = fit(study, cohort, 0)
    table = coefficients(FittedRegression.of(study, fitted.scored, fitted.split)).set_index("term")
    return table, frame[fitted.split.train], fitted


@pytest.mark.parametrize("visits", [1, 3])
@pytest.mark.parametrize("blocks", [{"model": UNPENALISED}, {"risk": {"penalty": 1e-8}}])
def test_odds_ratios_are_against_the_chosen_baseline_and_count_patients(tmp_path, blocks, visits):
    frame = FRAME.loc[np.arange(900) // visits].reset_index(drop=True)
    table, rows, _ = table_and_rows(tmp_path, frame, data={"baseline": {"sex": "Male"}}, **blocks)
    clustered = (
        {"cov_type": "cluster", "cov_kwds": {"groups": rows["id"].astype(int)}}
        if visits > 1
        else {}
    )
    peer = smf.logit("ill ~ age + marker + I((sex == 'female') * 1)", rows).fit(disp=0, **clustered)
    assert table.loc["sex=female", "against"] == "male"
    np.testing.assert_allclose(table["coefficient"], peer.params, 1e-5)
    np.testing.assert_allclose(table[["ci_low", "ci_high"]][1:], np.exp(peer.conf_int()[1:]), 3e-3)


def test_several_classes_each_get_their_odds_ratios(tmp_path):
    data = {"outcome": "stage", "event": "late", "features": ["age"]}
    table, rows, _ = table_and_rows(tmp_path, data=data, model=UNPENALISED)
    peer = smf.mnlogit("y ~ age", rows.assign(y=pd.factorize(rows["stage"], sort=True)[0])).fit(
        disp=0
    )
    assert table.loc["age", "outcome"].tolist() == ["late against early", "middle against early"]
    np.testing.assert_allclose(
        table.loc["age", ["ci_low", "ci_high"]], np.exp(peer.conf_int().iloc[[1, 3]]), 1e-5
    )


def test_splines_and_interactions_are_patsys_on_the_columns_own_scales(tmp_path):
    model = {"kind": "linear", "splines": ["age"], "interactions": [["marker", "sex"]]}
    table, rows, fitted = table_and_rows(tmp_path, data=NUMERIC, model=model)
    knots = np.quantile(rows["age"], [0.05, 0.35, 0.65, 0.95]).tolist()
    spline = f"cr(age, knots={knots[1:3]}, lower_bound={knots[0]}, upper_bound={knots[3]})"
    peer = smf.ols(f"stay ~ marker * sex + {spline} - 1", rows).fit()
    np.testing.assert_allclose(fitted.scored.risk, peer.predict(FRAME), 1e-7)
    found = table.loc["marker × sex=male", ["ci_low", "ci_high"]].astype(float)
    np.testing.assert_allclose(found, peer.conf_int().loc["marker:sex[T.male]"], atol=1e-3)
    low, high = rows["age"].quantile([0.25, 0.75])
    ends = peer.predict(rows[:2].assign(age=[low, high], marker=1, sex="male"))
    assert table.loc[f"age of {high:g}", "coefficient"] == pytest.approx(ends.diff().iloc[1])


def test_only_indicate_learns_from_a_gap(tmp_path):
    frame = FRAME.assign(marker=FRAME["marker"].mask((FRAME["ill"] == 1) & (FRAME.index % 3 == 0)))
    imputed, indicated = (
        table_and_rows(tmp_path, frame, data={"missing": how})[0] for how in ("impute", "indicate")
    )
    assert indicated.index.difference(imputed.index).tolist() == ["marker missing"]
    assert indicated.loc["marker missing", "coefficient"] > 3


def test_the_cohort_is_described_by_outcome_with_its_gaps(tmp_path):
    frame = FRAME.assign(marker=FRAME["marker"].mask(FRAME.index % 10 == 0))
    frame.loc[:3, "sex"] = "aberrant"
    _, cohort, excluded = study_on(frame, tmp_path, data={"missing": "impute"})
    table = baseline_table(cohort, excluded["reason"]).set_index(["variable", "level", "group"])
    ill = frame[frame["outcome"] == "ill"]
    found = table.loc[("marker", "", "ill"), ["n", "missing", "mean", "sd", "q3"]].tolist()
    assert found == pytest.approx(
        [len(ill), ill["marker"].isna().sum(), *ill["marker"].describe()[["mean", "std", "75%"]]]
    )
    assert table.loc[("sex", "male", "ill"), "share"] == (ill["sex"] == "male").mean()
    assert (
        "aberrant"
        not in table.to_csv()
        + table_and_rows(tmp_path, frame, data={"missing": "impute"})[0].to_csv()
    )
    _, cohort, excluded = study_on(frame, tmp_path, data={"missing": "drop"})
    assert baseline_table(cohort, excluded["reason"])["excluded"].sum() == 90


@pytest.mark.parametrize(("sign", "certain"), [(1, 1), (1, 100), (-1, None)])
def test_thresholds_are_on_the_risks_own_scale(tmp_path, sign, certain):
    unit = sign * (certain or 1)
    frame = FRAME.assign(p=unit * FRAME["p"])
    risk = {"column": "p", "direction": "higher" if sign > 0 else "lower"}
    study, cohort, _ = study_on(frame, tmp_path, risk=risk)
    judged = ValidationSet.of(fit(study, cohort, 0).scored, sign, certain)
    rule = Threshold(0.5 * unit, end="high" if sign > 0 else "low")
    table = threshold_table(judged, rule, FRAME["p"].to_numpy() >= 0.5, [0.2005 * unit]).set_index(
        ["threshold", "measure"]
    )
    for cut in (0.5, 0.2005):
        flagged = FRAME["p"] >= cut
        assert table.loc[(cut * unit, "PPV"), "value"] == pytest.approx(
            FRAME["ill"][flagged].mean()
        )
        benefit = (flagged * (FRAME["ill"] - (1 - FRAME["ill"]) * cut / (1 - cut))).mean()
        assert table["value"].get((cut * unit, "net benefit")) == (
            certain and pytest.approx(benefit)
        )


def test_more_replicates_do_not_shrink_an_interval_below_the_patients_error(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, subgroups=["sex"])
    row = (
        pooled_table(replicate(study, cohort, range(150)), cohort.outcome, 0.2)
        .set_index(["method", "group"])
        .loc["split", "all/sex=male"]
    )
    men = (clinic()["sex"] == "male").sum()
    assert row["patients"] == pytest.approx(men, rel=0.05)
    assert row["ci_high"] - row["ci_low"] == pytest.approx(2 * 1.96 * (0.09 / men) ** 0.5, rel=0.2)


def test_few_replicates_count_the_patients_whom_they_tested(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, subgroups=["sex"])
    counts, sizes = replicate(study, cohort, range(3)), group_sizes(study, cohort)
    patients = pooled_table(counts, cohort.outcome, 0.2, sizes).groupby("group")["patients"].first()
    tested = np.any([fit_replicate(study, cohort, n).split.test for n in range(3)], axis=0)
    assert patients["all"] == pytest.approx(tested.sum(), rel=0.1)
    men = (clinic()["sex"] == "male").mean() * patients["all"]
    assert patients["all/sex=male"] == pytest.approx(men)
    assert patients[["selected/sex=male", "unselected/sex=male"]].sum() == pytest.approx(men)


@pytest.mark.parametrize("decimals", [2, 8])
@pytest.mark.parametrize("count", [382, 1200])
def test_both_calls_get_a_whole_curve_with_points_five_patients_apart(count, decimals):
    rng, ones = np.random.default_rng(0), np.ones(count)
    ill = rng.random(count) < (risk := rng.random(count).round(decimals))
    curves = call_curves(Cutoffs.fit(Calls(rule_in=0.2, rule_out=0.2), risk, ill, ~ill, ones, ones))
    assert curves.groupby("call")["called"].diff().max() < 0.05
    riskier = curves["called"].where(curves["call"] == "rule_in", 1 - curves["called"]) * count
    assert np.diff(np.unique(riskier.round())).min() >= 5


def test_with_no_test_set_a_top_k_is_of_a_batch_the_size_of_a_fifth(tmp_path):
    rule = {"rule": "top_k", "k": 10}
    study, cohort, _ = study_on(FRAME, tmp_path, selection=rule, split={"test": 0})
    assert held_out_predictions(study, cohort)["selected"].sum() == 50


def test_with_no_test_set_nobody_is_judged_by_a_fit_that_saw_them(tmp_path):
    frame = FRAME.assign(outcome=np.random.default_rng(0).permutation(FRAME["outcome"]))
    nearest = {"kind": "sklearn", "estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}
    study, cohort, _ = study_on(frame, tmp_path, model=nearest, split={"test": 0, "folds": 5})
    fitted = fit(study, cohort, 0)
    assert fitted.split.train.all() and len(fitted.model.references) == 900
    assert roc_auc_score(cohort.is_event, fitted.model.scorer.score(cohort).risk) > 0.95
    for risk in (fitted.model.references.risk, held_out_predictions(study, cohort)["risk"]):
        assert roc_auc_score(cohort.is_event, risk) == pytest.approx(0.5, abs=0.06)


def test_patients_whom_the_rule_cannot_decide_are_on_neither_side(tmp_path):
    frame = clinic(500).assign(gene=np.resize(["carrier", "no", "no", "no", ""], 500))
    rule = {"rule": "any", "conditions": [{"from": 0.5}, {"column": "gene", "is": ["carrier"]}]}
    blocks = {"data": {"features": None}, "model": {"kind": "column", "column": "p"}}
    study, cohort, _ = study_on(frame, tmp_path, selection=rule, **blocks)
    undecided = frame.eval("gene == '' and p < 0.5")
    assert held_out_predictions(study, cohort)["selected"].isna().tolist() == undecided.tolist()
    fitted = fit_replicate(study, cohort, 0)
    judged, selected = ValidationSet.of(fitted.scored, 1, 1), fitted.model.selects(fitted.scored)
    table = threshold_table(judged, fitted.model.policy.rule, selected, []).set_index("measure")
    cleared = frame.query("gene == 'no' and p < 0.5")["outcome"]
    assert table.loc["NPV", ["value", "n"]].tolist() == pytest.approx(
        [(cleared == "well").mean(), 500 - undecided.sum()]
    )


def test_a_number_with_two_values_is_counted_unless_one_is_rare(tmp_path):
    frame = FRAME.assign(treated=1 * (FRAME.index % 4 == 0), rare=1 * (FRAME.index < 4))
    cohort = study_on(frame, tmp_path, data={"features": ["age", "treated", "rare"]})[1]
    table = baseline_table(cohort, pd.Series([], dtype=str)).query("group == 'all'")
    counts = table.query("variable == 'treated'").set_index("level")["count"]
    assert counts.to_dict() == {"0": 675, "1": 225}
    assert table.query("variable == 'rare'")["level"].tolist() == [""]

"""Comparators: what each is fitted on, whom it is judged on, and the intervals of differences."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import NUMERIC, TIMED, clinic, followed, settings, study_on
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from selcp.errors import InputError
from selcp.evaluation.comparison import compare, compared_patients
from selcp.evaluation.replicates import fit_replicate
from selcp.evaluation.tables.comparison import comparison_table, mean_curves
from selcp.study.refusals import parse
from selcp.workflow.steps import as_json, settings_of

FRAME = clinic(600).eval("ill = outcome == 'ill'").eval("fitness = 6 - grade")
UNPENALISED = {"kind": "logistic", "penalty": 1e-8}


def compared(frame, folder, splits=3, **blocks):
    study, cohort, _ = study_on(frame, folder, replicates={"count": splits}, **blocks)
    cohort = compared_patients(study, cohort)
    values = compare(study, cohort, range(splits))
    table = comparison_table(values, 0.2, study.decision_thresholds)
    return table.set_index(["model", "measure"]), values, study, cohort


def test_added_value_is_that_of_a_refit_without_the_marker(tmp_path):
    table, values, study, cohort = compared(
        FRAME,
        tmp_path,
        model=UNPENALISED,
        compare={"without": {"features": ["age"]}, "same": UNPENALISED},
        thresholds=[0.2, 0.075],
    )
    design, found = FRAME.assign(one=1.0, male=1.0 * (FRAME["sex"] == "male")), []
    for number in range(3):
        split = fit_replicate(study, cohort, number).split
        train, test = design[split.train], design[split.test]

        def measures(columns, train=train, test=test):
            risk = sm.Logit(train["ill"], train[columns]).fit(disp=0).predict(test[columns])
            benefits = [
                np.mean((risk >= cut) * np.where(test["ill"], 1, -cut / (1 - cut)))
                for cut in (0.075, 0.2, 0.5)
            ]
            return np.array(
                [roc_auc_score(test["ill"], risk), brier_score_loss(test["ill"], risk), *benefits]
            )

        found.append(measures(["one", "age"]) - measures(["one", "age", "marker", "male"]))
    names = ["AUROC", "Brier score", *(f"net benefit at {cut}" for cut in (0.075, 0.2, 0.5))]
    differences = table.loc["without"].loc[names, "difference"].to_numpy()
    assert differences == pytest.approx(np.mean(found, axis=0), abs=1e-6)
    assert not table.loc["same", ["difference", "ci_low", "ci_high"]].any(axis=None)
    curves = mean_curves(values).set_index(["model", "curve", "x"])["y"].sort_index()
    benefit = table.loc[("without", "net benefit at 0.2"), "value"]
    assert curves["without", "net benefit", 0.2] == pytest.approx(benefit)
    roc = curves["without", "roc"]
    area = table.loc[("without", "AUROC"), "value"]
    assert np.trapezoid(roc, roc.index) == pytest.approx(area, abs=0.005)


def test_an_existing_score_is_ranked_as_it_stands(tmp_path):
    comparators = {
        "points": {"column": "grade"},
        "reversed": {"column": "fitness", "direction": "lower"},
        "misread": {"column": "fitness", "direction": "higher"},
        "given": {"column": "p", "scale": "probability"},
    }
    table, _, study, cohort = compared(FRAME, tmp_path, compare=comparators)
    assert not {"p", "grade"} & set(cohort.layout.inputs)
    tests = [FRAME[fit_replicate(study, cohort, number).split.test] for number in range(3)]

    def mean(measure, column):
        return pytest.approx(np.mean([measure(rows["ill"], rows[column]) for rows in tests]))

    value = table["value"]
    assert value["points", "AUROC"] == mean(roc_auc_score, "grade")
    assert value["reversed", "AUROC"] == mean(roc_auc_score, "grade")
    assert value["misread", "AUROC"] == mean(roc_auc_score, "fitness")
    assert value["given", "Brier score"] == mean(brier_score_loss, "p")
    assert abs(table.loc[("points", "Brier score"), "difference"]) < 0.02


@pytest.mark.parametrize(
    ("frame", "data", "measure", "worse"),
    [(followed(), TIMED, "C index", -1), (FRAME, NUMERIC, "root mean squared error", 1)],
)
def test_every_kind_of_outcome_takes_both_kinds_of_comparator(
    tmp_path, frame, data, measure, worse
):
    comparators = {"sex": {"features": ["sex"]}, "points": {"column": "grade"}}
    table, *_ = compared(frame, tmp_path, data=data, compare=comparators)
    loss = worse * table["difference"]
    assert loss["sex", measure] > 3 * abs(loss["points", measure])


def test_patients_whom_the_rule_cannot_decide_for_one_model_still_count_for_all(tmp_path):
    frame = FRAME.assign(grade=FRAME["grade"].mask(FRAME.index < 200))
    rule = {"rule": "any", "conditions": [{"from": 0.6}, {"column": "grade", "from": 5}]}
    comparators = {"without": {"features": ["age"]}}
    table = compared(frame, tmp_path, selection=rule, compare=comparators)[0]["value"]
    usual = compared(frame, tmp_path, compare=comparators)[0]["value"]
    assert table.xs("AUROC", level="measure").equals(usual.xs("AUROC", level="measure"))
    assert table.xs("coverage", level="measure").between(0.85, 1).all()


def test_a_comparator_changes_neither_the_features_nor_the_patients_of_the_study(tmp_path):
    frame = FRAME[["id", "age", "marker", "grade", "outcome"]]
    frame = frame.assign(grade=frame["grade"].mask(frame.index < 100))
    comparators = {"without": {"features": ["age"]}, "points": {"column": "grade"}}
    study, cohort, _ = study_on(frame, tmp_path, data={"features": None}, compare=comparators)
    assert (cohort.layout.features, len(cohort)) == (["age", "marker"], 600)
    assert compared_patients(study, cohort).rows.tolist() == list(range(101, 601))


@pytest.mark.parametrize(("missing", "patients"), [(None, 500), ("impute", 600)])
def test_a_new_marker_with_gaps_is_treated_as_the_studys_features_are(tmp_path, missing, patients):
    frame = FRAME.assign(marker=FRAME["marker"].mask(FRAME.index < 100))
    data, comparators = {"features": ["age"], "missing": missing}, {"features": ["age", "marker"]}
    table, _, _, cohort = compared(frame, tmp_path, data=data, compare={"with": comparators})
    assert len(cohort) == patients
    assert table.loc[("with", "AUROC"), "difference"] > 0


def test_the_studys_own_terms_stay_for_the_features_that_stay():
    model = {"kind": "logistic", "splines": ["age", "marker"], "interactions": [["age", "marker"]]}
    study = parse(settings(model=model, compare={"without": {"features": ["Age", "sex"]}}))
    kept = study.compared_studies["without"].model
    assert (kept.splines, kept.interactions) == (["age"], [])
    written = study.model_dump(mode="json")["compare"]
    assert parse(settings(model=model, compare=written)).compare == study.compare


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"features": ["agee"]}, "did you mean 'age'"),
        ({"features": ["outcome"]}, "also a feature"),
        ({"feature": ["age"]}, "compare.it.feature is not a setting; did you mean 'features'"),
        ({"features": ["age"], "penalty": 2}, "add its kind"),
        ({"column": "grade", "features": ["age"]}, "reads no features"),
        ({"column": "fitness"}, "set compare.it.direction to lower"),
        ({"column": "stage"}, "needs numbers in 'stage'"),
        ({"kind": "column", "column": "grade"}, "for a points score leave out kind"),
        (
            {"kind": "logistic", "features": ["age"], "log": ["marker"]},
            "compare.it: .* not a feature",
        ),
        ({}, "needs a model's kind"),
    ],
)
def test_a_comparator_that_cannot_work_is_named(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        compared(FRAME, tmp_path, compare={"it": entry})


def test_whole_percents_need_no_refit():
    def stamp(thresholds):
        study = parse(settings(compare={"plain": {"kind": "logistic"}}, thresholds=thresholds))
        return as_json(settings_of(study, "compare"))

    assert stamp([]) == stamp([0.07, 0.29]) != stamp([0.075])


def measured(differences):
    """From a row of differences for each replicate, with a column for each resample."""
    rows = [
        (*key, model, "AUROC", np.nan, value)
        for key, difference in np.ndenumerate(np.asarray(differences))
        for model, value in (("model", 0.5), ("other", 0.5 + difference))
    ]
    return pd.DataFrame(rows, columns=["replicate", "resample", "model", "measure", "x", "value"])


def interval(differences, share_tested):
    return (
        comparison_table(measured(differences), share_tested, [])
        .iloc[1][["ci_low", "ci_high"]]
        .tolist()
    )


def test_the_interval_is_nadeau_and_bengios_corrected_resampled_t():
    # Mean 0.02 and variance 0.00025; (1/5 + 20/80) x 0.00025 = 0.0106066^2; t(4) = 2.776445.
    differences = [[0.0], [0.01], [0.02], [0.03], [0.04]]
    assert interval(differences, 0.2) == pytest.approx([-0.0094486, 0.0494486], abs=1e-7)


@pytest.mark.parametrize(("splits", "share"), [(2, 0.2), (5, 0.2), (20, 0.2), (20, 0.5)])
def test_where_the_correction_is_exact_the_interval_covers_95_percent(splits, share):
    """With nothing fitted, a split's measure is the mean of a sample of the cohort's patients."""
    rng, cohorts = np.random.default_rng(0), 4000
    patients = np.repeat(rng.normal(0, 0.1, size=(cohorts, 1, 100)), splits, axis=1)
    means = rng.permuted(patients, axis=2)[:, :, : int(100 * share)].mean(axis=2)
    index = pd.MultiIndex.from_product(
        [range(cohorts), range(splits)], names=["measure", "replicate"]
    )
    other = pd.DataFrame({"value": means.ravel()}, index).reset_index().assign(model="other")
    values = pd.concat([other.assign(model="model", value=0.0), other], ignore_index=True)
    values = values.assign(resample=0, x=np.nan, measure=values["measure"].astype(str))
    table = comparison_table(values, share, []).query("model == 'other'")
    assert table.eval("ci_low <= 0 <= ci_high").mean() == pytest.approx(0.95, abs=0.012)


def test_fits_that_test_the_same_patients_add_their_spread_to_the_patients_error():
    shared = np.append(0, np.random.default_rng(0).normal(0, 0.02, 200))
    apart = np.append(0, np.random.default_rng(1).normal(0, 0.05, 200))
    differences = [shared + apart - 0.01, shared - apart + 0.01]  # the mean of the two is `shared`
    of_fits, of_patients = np.var([-0.01, 0.01], ddof=1) / 2, shared[1:].var(ddof=1)
    freedom = (of_fits + of_patients) ** 2 / (of_fits**2 + of_patients**2 / 199)
    expected = stats.t.interval(0.95, freedom, scale=(of_fits + of_patients) ** 0.5)
    assert interval(differences, 1.0) == pytest.approx(expected)


def test_only_one_split_or_a_fixed_test_set_is_resampled(tmp_path):
    frame = FRAME.assign(marker=FRAME["ill"] * 4 + np.random.default_rng(0).normal(size=600))[:100]
    comparators = {"given": {"kind": "column", "column": "p"}}
    table, values, *_ = compared(frame, tmp_path, splits=1, compare=comparators)
    assert values["resample"].max() == 200
    shares = table.query("measure in ['AUROC', 'Brier score', 'coverage']")
    assert shares["value_low"].min() >= 0 and shares["value_high"].max() == 1
    assert compared(frame, tmp_path, splits=2, compare=comparators)[1]["resample"].max() == 0
    holdout = {"column": "stage", "holdout": ["late"]}
    values = compared(FRAME, tmp_path, splits=2, compare=comparators, split=holdout)[1]
    assert values.groupby("replicate")["resample"].max().tolist() == [200, 200]

"""Where an estimator could part ways with the pipeline."""

import numpy as np
import pandas as pd
import pytest
from helpers import clinic
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import selcp
from selcp import InputError, SelectiveClassifier, SelectiveRegressor

TRAIN, KNOWN, NEW = (clinic(count, seed) for seed, count in enumerate([400, 2000, 4000]))
NUMBERS = ["age", "marker"]


def ready(estimator=None, outcome="outcome", event="ill", **options):
    model = SelectiveClassifier(estimator, event=event, **options)
    return model.fit(TRAIN[NUMBERS], TRAIN[outcome]).conformalize(KNOWN[NUMBERS], KNOWN[outcome])


def visits(frame, each):
    rows = frame.sample(frac=each, replace=True, random_state=0).reset_index(drop=True)
    return rows.assign(marker=rows["marker"] + np.random.default_rng(0).normal(0, 0.01, len(rows)))


def test_folds_keep_a_patients_rows_together():
    rows = visits(KNOWN[:600], 4)
    model = SelectiveClassifier(
        RandomForestClassifier(30, random_state=0), event="ill", rule=selcp.Sensitivity(0.9)
    )
    model.fit(rows[NUMBERS], rows["outcome"], ids=rows["id"])
    selected = model.conformalize(TRAIN[NUMBERS], TRAIN["outcome"]).predict_frame(NEW[NUMBERS])[
        "selected"
    ]
    assert selected[NEW["outcome"] == "ill"].mean() == pytest.approx(0.9, abs=0.05)


def test_top_k_selects_k_patients():
    rows, model = visits(NEW[:60], 5), ready(rule=selcp.TopK(10))
    answers = model.predict_frame(rows[NUMBERS], ids=rows["id"])
    assert answers["selected"].sum() == rows["id"][answers["selected"]].nunique() == 10
    repeats = answers["note"].str.startswith("repeated").to_numpy()
    assert (~repeats).sum() == rows["id"].nunique()
    assert model.predict_set(rows[NUMBERS], ids=rows["id"])[repeats].all()


@pytest.mark.parametrize("first", [False, True])
def test_a_learnt_rule_refuses_a_risk_on_another_scale(first):
    model = SelectiveRegressor().fit(
        TRAIN[NUMBERS], TRAIN["stay"], risk=TRAIN["age"] if first else None
    )
    with pytest.raises(InputError, match="another scale"):
        model.conformalize(KNOWN[NUMBERS], KNOWN["stay"], risk=None if first else KNOWN["age"])


def test_settings_changed_after_conformalize_are_applied_or_refused():
    kde, X = selcp.KDEClassifier(1.5), NEW[NUMBERS][:300]
    changed = ready(kde).set_params(conformity_score="density", alpha=0.2)
    np.testing.assert_array_equal(
        changed.predict_set(X), ready(kde, conformity_score="density", alpha=0.2).predict_set(X)
    )
    for change in ({"event": "well"}, {"rule": selcp.Threshold(0.2)}):
        with pytest.raises(NotFittedError, match="conformalize again"):
            ready().set_params(**change).predict_set(X)
    with pytest.raises(InputError, match="must be 'posterior'"):
        ready().set_params(conformity_score="density").predict_set(X)


@pytest.mark.parametrize("seed", [0, 1, 2, None, np.int64(3)])
def test_patients_who_share_a_score_do_not_share_a_draw(seed):
    model = ready(
        DecisionTreeClassifier(max_depth=1), method="selective", smoothing=True, random_state=seed
    )
    sets = model.predict_set(NEW[NUMBERS])
    assert sets[range(len(NEW)), (NEW["outcome"] == "well") * 1].mean() == pytest.approx(
        0.9, abs=0.05
    )
    np.testing.assert_array_equal(model.predict_set(NEW[NUMBERS][::-7]), sets[::-7])


def test_weights_go_by_position():
    weights = pd.Series([1.0, 2, 4], index=[2, 0, 1])
    assert selcp.p_values([3, 1, 2], [2.5, 1.5], weights=weights).tolist() == [2 / 8, 6 / 8]


def test_margins_of_pairs_are_not_taken_for_classes():
    with pytest.raises(InputError, match="pair of classes"):
        ready(make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")), "stage", "late")


def test_tiers_are_named_by_risk_from_either_end():
    high, low = (
        ready(rule=selcp.Tiers((0.3, 0.7), end=end)).predict_frame(NEW[NUMBERS])
        for end in ("high", "low")
    )
    assert high["side"].tolist() == low["side"].tolist()
    assert set(low.query("selected")["side"]) == {"low"}


def test_the_note_on_references_counts_label_weights():
    model = SelectiveClassifier(event="ill", method="split", label_weights={"ill": 50, "well": 1})
    few = pd.concat([KNOWN.query("outcome == 'ill'")[:3], KNOWN.query("outcome == 'well'")[:100]])
    model.fit(TRAIN[NUMBERS], TRAIN["outcome"]).conformalize(few[NUMBERS], few["outcome"])
    answers = model.predict_frame(NEW[NUMBERS])
    assert answers["note"].str.startswith("too few references (5, needs 9)").all()
    assert (answers["p_ill"] > 0.1).all()

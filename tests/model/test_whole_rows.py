"""Seeded properties of whole answer tables: a right average can hide a harmful row."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, saved_model, selcp, settings, study_on, write_study
from whole_rows import assert_probability_rises, assert_rows_agree, assert_summary_recounts

from selcp import SelectiveClassifier, SelectiveRegressor, SelectiveSurvival
from selcp.cohort.cohort import Layout
from selcp.conformal.rules import rule_from

KNOWN, NEW = followed(600, seed=1), followed(60, seed=2)
FOR_CLASSES = ["guarded", "selective", "split", "class_conditional", "selective_class"]
COMPETING = TIMED | {"competing": {"died": ["true"]}}
KINDS = {
    "two classes": ({}, FOR_CLASSES),
    "three classes": ({"outcome": "stage", "event": "late"}, FOR_CLASSES),
    "number": (NUMERIC, ["selective", "split"]),
    "time": (COMPETING, FOR_CLASSES),
}
RULES = ["low threshold", "tiers", "share of train", "share of calibration", "any", "all"]


def rule_for(name, kind):
    low, high = (8, 11) if kind == "number" else (0.08, 0.5)
    conditions = [{"from": high}, {"column": "age", "from": 62}]
    return {
        "low threshold": {"rule": "threshold", "value": low},
        "tiers": {"rule": "tiers", "cuts": [(low + high) / 2, high]},
        "share of train": {"rule": "top_share", "share": 0.7},
        "share of calibration": {"rule": "top_share", "share": 0.3, "of": "calibration"},
        "any": {"rule": "any", "conditions": conditions},
        "all": {"rule": "all", "conditions": conditions},
        "sensitivity": {"rule": "sensitivity", "target": 0.95},
    }[name]


CASES = [
    *product(KINDS, RULES),
    *((kind, "sensitivity") for kind in KINDS if kind != "number"),
]


def assert_same_in_any_batch(predict, whole):
    others = whole.columns.difference(["row", "line", "batch_shift"])
    for rows in ([7], [59, 3, 3, 20]):
        found = predict(NEW.iloc[rows])[others]
        pd.testing.assert_frame_equal(found, whole.iloc[rows][others], check_exact=True)


@pytest.mark.parametrize(("kind", "rule"), CASES)
def test_a_studys_rows_and_its_saved_models(tmp_path, kind, rule):
    data, methods = KINDS[kind]
    turn = CASES.index((kind, rule)) % len(methods)  # each method is saved in its turn
    methods = methods[turn:] + methods[:turn]
    study, cohort, _ = study_on(
        KNOWN,
        tmp_path,
        data=data,
        selection=rule_for(rule, kind),
        conformal={"methods": methods},
        calls=None if kind == "number" else {"rule_in": 0.3, "rule_out": 0.2},
    )
    saved, _, fitted = saved_model(study, cohort, tmp_path / "model")
    answered = fitted.answer_test()
    for key in answered.answers:
        assert_rows_agree(answered.labelled_frame(key), cohort.outcome, key[0], fitted.model.policy)
    whole = saved.predict(NEW)
    sound = whole[whole["status"] == "ok"]
    assert len(sound) > 50
    assert_rows_agree(sound, cohort.outcome, methods[0], fitted.model.policy)
    assert_same_in_any_batch(saved.predict, whole)
    if kind != "number":
        assert_probability_rises(sound, sound["risk"], by_side=rule in ("any", "all"))


@pytest.mark.parametrize(
    ("blocks", "by_side"),
    [
        ({"risk": {"column": "grade"}, "selection": {"value": 4}}, True),
        ({"risk": {"predictors": ["age"]}}, True),
        ({"model": {"kind": "column", "column": "p"}}, False),
        ({"model": {"kind": "kde"}, "conformal": {"methods": ["full"]}}, False),
        ({"data": TIMED, "conformal": {"censoring": "worst_case"}}, False),
        ({"split": {"folds": 5}, "conformal": {"smoothing": True}}, False),
    ],
)
def test_rows_under_other_settings(tmp_path, blocks, by_side):
    study, cohort, _ = study_on(KNOWN, tmp_path, **blocks)
    saved, table, fitted = saved_model(study, cohort, tmp_path / "model")
    own = cohort.outcome.answers.own_risk(fitted.answer_test().patients.scores)
    assert_rows_agree(table, cohort.outcome, study.conformal.methods[0])
    assert_probability_rises(table, own, by_side)
    assert_same_in_any_batch(saved.predict, saved.predict(NEW))


@pytest.mark.parametrize(("kind", "rule"), CASES)
def test_an_estimators_rows(kind, rule):
    X, features = KNOWN[["age", "marker"]], ["age", "marker"]
    chosen = rule_from(rule_for(rule, kind))
    status = np.where(KNOWN["died"], 2, KNOWN["status"] == "relapse")
    estimator, y = {
        "two classes": (SelectiveClassifier(rule=chosen, event="ill"), KNOWN["outcome"]),
        "three classes": (SelectiveClassifier(rule=chosen, event="late"), KNOWN["stage"]),
        "number": (SelectiveRegressor(rule=chosen), KNOWN["stay"]),
        "time": (SelectiveSurvival(365, rule=chosen), np.rec.fromarrays([status, KNOWN["days"]])),
    }[kind]
    estimator.fit(X[:300], y[:300]).conformalize(X[300:], y[300:])
    for method in KINDS[kind][1]:
        whole = estimator.set_params(method=method).predict_frame(NEW[features])
        assert_rows_agree(whole, estimator.model_.layout.outcome, method)
    assert_same_in_any_batch(lambda rows: estimator.predict_frame(rows[features]), whole)
    if kind != "number":
        assert_probability_rises(whole, whole["risk"], by_side=rule in ("any", "all"))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("rows"), []
    followed(900).to_csv(folder / "cohort.csv", index=False)
    for kind in ("two classes", "number", "time"):
        blocks = {
            "selection": rule_for("tiers" if kind == "time" else "low threshold", kind),
            "calls": None if kind == "number" else {"rule_in": 0.35, "rule_out": 0.3},
            "conformal": {"methods": KINDS[kind][1]},
            "replicates": {"count": 0},
        }
        content = settings(data=KINDS[kind][0], name=kind, **blocks)
        files.append(write_study(folder, content, f"{kind}.yaml"))
    selcp("run", *files, "--cores", "1", cwd=folder)
    return folder / "results"


@pytest.mark.parametrize("kind", ["two classes", "number", "time"])
def test_a_runs_rows_agree_and_its_shares_can_be_recounted(results, kind):
    outcome = Layout.read(results / kind / "clean.parquet").outcome
    for method, rows in assert_summary_recounts(results / kind).groupby("method"):
        assert_rows_agree(rows, outcome, method)


@pytest.mark.parametrize("kind", ["two classes", "time"])
def test_a_runs_calls_probability_and_summary_can_be_recounted(results, kind):
    own = pd.read_parquet(results / kind / "predictions.parquet").query("method == 'guarded'")
    weights, summary = (
        own.get("weight", own["risk"] * 0 + 1),
        (results / kind / "summary.txt").read_text(),
    )
    is_event = own["label"].isin(["ill", "event"])
    for row in pd.read_parquet(results / kind / "tables/calls.parquet").itertuples():
        called, wrong = own["call"] == row.call, is_event == (row.call == "rule_out")
        beyond = own["risk"] <= row.cutoff if row.call == "rule_out" else own["risk"] >= row.cutoff
        assert called.any() and beyond[called].all()
        assert (
            (row.cutoff <= row.certified)
            if row.call == "rule_out"
            else (row.cutoff >= row.certified)
        )
        assert row.called == called.mean()
        assert row.wrong == pytest.approx(np.average(wrong[called], weights=weights[called]))
        assert f"{row.wrong:.1%} wrong" in summary
    single = (own["set"].map(len) == 1).mean()
    assert f"{single:.1%}" in summary or f"{single:.0%}" in summary
    if kind == "two classes":
        told = pd.read_parquet(results / kind / "tables/probability.parquet").set_index("measure")
        brier = ((own["probability"] - is_event) ** 2).mean()
        assert told.loc["Brier score", "value"] == pytest.approx(brier)

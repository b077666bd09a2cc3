"""Whole rows of study files drawn at random from the keys. SELCP_STUDIES says how many."""

import os

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, selcp, settings, write_study
from whole_rows import assert_probability_rises, assert_rows_agree

from selcp import InputError, SelectiveClassifier, SelectiveSurvival, fit, load
from selcp.conformal.rules import rule_from
from selcp.study.refusals import parse

STUDIES = int(os.environ.get("SELCP_STUDIES", "40"))
OUTCOMES = [
    {},
    {"outcome": "stage", "event": "late"},
    {"outcome": "stage", "event": ["middle", "late"]},
    {"outcome": "band", "event": "f"},
    TIMED,
    TIMED | {"competing": {"died": ["true"]}},
    NUMERIC,
]
FOR_CLASSES = ["guarded", "guarded", "selective", "split", "class_conditional", "selective_class"]


def patients(count, seed):
    frame = followed(count, seed)
    bands = np.digitize(frame["stay"], [6, 8.5, 10, 11.5, 14])
    return frame.assign(band=np.array(list("abcdef"))[bands], bold=frame["p"] ** 3)


def drawn(rng):
    """Settings that selcp accepts."""

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    while True:
        data = one_of(*OUTCOMES)
        cut = rng.uniform(8, 12) if data == NUMERIC else round(rng.uniform(0.05, 0.9), 3)
        conditions = [{"from": cut}, {"column": "age", "from": 62}]
        blocks = {
            "seed": int(rng.integers(1000)),
            "selection": one_of(
                {"rule": "threshold", "value": cut},
                {"rule": "threshold", "value": cut, "end": "low"},
                {"rule": "tiers", "cuts": [cut / 2, cut]},
                {"rule": "top_share", "share": 0.4, "of": one_of("train", "calibration", "test")},
                {"rule": "top_k", "k": 30},
                {"rule": "sensitivity", "target": one_of(0.8, 0.95)},
                {"rule": one_of("any", "all"), "conditions": conditions},
            ),
            "model": one_of(
                *[None] * 4,
                {"kind": "kde"},
                {"kind": "column", "column": one_of("p", "bold")},
                {
                    "kind": "sklearn",
                    "estimator": "DecisionTreeClassifier",
                    "params": {"max_depth": 5},
                },
            ),
            "risk": one_of(
                *[None] * 5, {"predictors": ["age"]}, {"column": "p", "scale": "probability"}
            ),
            "split": one_of({"test": 0.2}, {"test": 0.2, "folds": 5}, {"test": 0.1, "train": 0.3}),
            "calls": one_of(None, {"rule_out": 0.15}, {"rule_in": 0.3, "rule_out": 0.3}),
            "subgroups": one_of(None, None, ["sex"]),
            "conformal": {
                "alpha": one_of(0.05, 0.1, 0.2, 0.3),
                "methods": [one_of(*FOR_CLASSES)],
                "smoothing": one_of(False, False, False, True),
                "within_subgroups": one_of(False, True),
                "censoring": one_of(None, None, "worst_case"),
            },
            "replicates": {"count": 0},
        }
        content = settings(data=data, **{key: block for key, block in blocks.items() if block})
        content["data"]["missing"] = one_of("drop", "impute")
        try:
            parse(content)
            return content, fit(patients(one_of(250, 900), content["seed"]), content)
        except InputError:
            continue


def new_patients(seed):
    """With gaps, and with values that may be slips."""
    frame = patients(120, seed)
    frame.loc[:9, "age"] = np.linspace(20, 32, 10)
    frame.loc[10:19, "marker"] = np.nan
    return frame


def assert_answers_agree(saved, new):
    table, model = saved.predict(new, accept_shift=True), saved.model
    sound, policy = table[table["status"] == "ok"], model.policy
    assert len(sound) > 60
    assert_rows_agree(sound, model.layout.outcome, policy.conformal.methods[0], policy)
    if model.curve and model.references.risk_scale:
        assert_probability_rises(sound, sound["risk"], by_side=False)
        if model.curve.is_own:
            np.testing.assert_allclose(sound["probability"], sound["risk"], atol=1e-7)
    doubted = table[(table["status"] != "ok") & table["risk"].notna()]
    assert not doubted["answer"].str.contains("%|Not flagged").any()


@pytest.mark.parametrize("seed", range(STUDIES))
def test_no_row_of_a_saved_recalibrated_or_updated_model_argues_with_itself(tmp_path, seed):
    rng = np.random.default_rng(seed)
    content, fitted = drawn(rng)
    fitted.save(tmp_path / "model")
    saved, site, new = (
        load(tmp_path / "model"),
        patients(900, 2000 + seed),
        new_patients(3000 + seed),
    )
    site = site[(site["outcome"] == "well") | (rng.random(900) < 0.5)].assign(
        id=lambda f: "s" + f["id"]
    )
    assert_answers_agree(saved, new)
    rates = {"rule_out": 0.1} if "calls" in content else {}
    for update in (None, "intercept", "slope"):
        try:
            recalibrated = saved.recalibrate(site, update=update, accept_shift=True, **rates)
        except InputError as error:
            assert "update" in str(error) or "everyone would meet" in str(error)
        else:
            assert_answers_agree(recalibrated, new)


@pytest.mark.parametrize("seed", range(STUDIES // 2))
def test_no_row_of_an_estimator_argues_with_itself(seed):
    rng, known = np.random.default_rng(seed), patients(600, seed)
    while (content := drawn(rng)[0])["data"]["event"] is None:
        pass
    data, conformal = content["data"], content["conformal"]
    shared = {
        "rule": rule_from(content["selection"]),
        "alpha": conformal["alpha"],
        "method": conformal["methods"][0],
    }
    estimator, y = SelectiveClassifier(event=data["event"], **shared), known[data["outcome"]]
    if "time" in data:
        estimator = SelectiveSurvival(365, censoring=conformal["censoring"] or "weighted", **shared)
        y = np.rec.fromarrays([known["status"] == "relapse", known["days"]])
    X = known[["age", "marker"]]
    estimator.fit(X[:250], y[:250]).conformalize(X[250:500], y[250:500])
    model = estimator.model_
    assert_rows_agree(
        estimator.predict_frame(X[500:]), model.layout.outcome, shared["method"], model.policy
    )


def test_no_row_of_a_run_argues_with_itself(tmp_path):
    patients(900, 0).to_csv(tmp_path / "cohort.csv", index=False)
    studies = [drawn(np.random.default_rng([1, seed]))[0] for seed in range(STUDIES // 20)]
    files = [
        write_study(tmp_path, study | {"name": f"s{n}"}, f"s{n}.yaml")
        for n, study in enumerate(studies)
    ]
    selcp("run", *files, "--cores", "1", cwd=tmp_path)
    for file in files:
        results = tmp_path / "results" / file.stem
        model, rows = (
            load(results / "model").model,
            pd.read_parquet(results / "predictions.parquet"),
        )
        assert_rows_agree(
            rows, model.layout.outcome, model.policy.conformal.methods[0], model.policy
        )

import numpy as np
import pandas as pd
import pytest
from helpers import clinic, saved_model, study_on

import selcp
from selcp.cohort.feasibility import check_cohort
from selcp.model.training import fit

CONDITIONS = [{"from": 0.6}, {"column": "grade", "from": 4}, {"column": "brca", "is": ["Carrier"]}]
FRAME = clinic(600).assign(
    brca=np.random.default_rng(5).choice(["carrier", "negative", None], 600, p=[0.4, 0.5, 0.1])
)


def by_definition(rule, risk, rows):
    """pandas' nullable booleans follow the logic of a value that is unknown."""
    met = [
        pd.array(risk >= 0.6, "boolean"),
        rows["grade"].astype("Float64").array >= 4,
        rows["brca"].map({"carrier": True, "negative": False}).astype("boolean").array,
    ]
    return met[0] | met[1] | met[2] if rule == "any" else met[0] & met[1] & met[2]


@pytest.mark.parametrize("rule", ["any", "all"])
def test_references_are_those_of_swapping_and_the_undecided_are_nobodys(tmp_path, rule):
    study, cohort, excluded = study_on(
        FRAME, tmp_path, selection={"rule": rule, "conditions": CONDITIONS}
    )
    fitted = fit(study, cohort, 0)
    side = by_definition(rule, fitted.scored.risk, FRAME)
    known, new = side[fitted.split.calibration], side[fitted.split.test]
    answered = fitted.answer_test()
    assert excluded.empty and new.isna().any()
    assert answered.rows.tolist() == (~new.isna()).tolist()
    for own, position in zip(new.dropna(), answered.sides.side, strict=True):
        assert position == own
        assert answered.sides.references[position].tolist() == [
            swapped == own for swapped in known.dropna()
        ]


def test_a_new_patient_gets_a_status_only_if_the_gap_would_decide(tmp_path):
    blocks = {"selection": {"rule": "any", "conditions": CONDITIONS}, "data": {"missing": "impute"}}
    model = saved_model(*study_on(FRAME, tmp_path, **blocks)[:2], tmp_path / "model")[0]
    new = pd.DataFrame(
        {
            "age": 45,
            "marker": 2,
            "sex": "male",
            "grade": [5, 2, 2, 2],
            "brca": [None, None, "carrier", "negative"],
        }
    )
    found = model.predict(new)
    assert found["status"].tolist() == [
        "ok",
        "missing brca, which would decide the selection",
        "ok",
        "ok",
    ]
    assert found["selected"].tolist() == [True, pd.NA, True, False]
    assert "ill" in found["set"][2]


def test_an_estimator_reads_the_columns_of_a_dataframe():
    X, rule = FRAME[["age", "grade"]], selcp.AnyOf([{"from": 0.9}, {"column": "grade", "to": 1}])
    model = selcp.SelectiveClassifier(event="ill", rule=rule).fit(X[:300], FRAME["outcome"][:300])
    found = model.conformalize(X[300:], FRAME["outcome"][300:]).predict_frame(X)
    assert found["selected"].tolist() == ((found["risk"] >= 0.9) | (X["grade"] <= 1)).tolist()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ({"column": "brca", "is": "carier"}, "did you mean 'carrier'"),
        ({"column": "brca", "from": 1}, "compares numbers with words"),
        ({"column": "grade"}, "takes from, to or both"),
        ({"column": "outcome", "is": "ill"}, "also a feature"),
        ({"column": "grade", "form": 4}, "did you mean 'from'"),
    ],
)
def test_a_condition_that_makes_no_sense_is_refused(tmp_path, condition, message):
    with pytest.raises(selcp.InputError, match=message):
        check_cohort(
            *study_on(FRAME, tmp_path, selection={"rule": "any", "conditions": [condition]})[:2]
        )

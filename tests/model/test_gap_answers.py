"""What a patient with a gap is told."""

import numpy as np
import pandas as pd
import pytest
from gap_coverage import OUTCOMES, cohort, holds, simulate
from helpers import ROOT

import selcp
from selcp.report.scored import batch_in_words
from selcp.variables import Variables

FEATURES = ["age", "lab", "harmless", "other"]
TYPICAL = {"age": 0.0, "lab": 0.0, "harmless": 0.0, "other": 0.0}


def model_of(frame, kind="classes", missing="impute", **blocks):
    data = OUTCOMES[kind] | {"features": FEATURES, "missing": missing}
    return selcp.fit(frame, {"data": data} | blocks)


def test_events_with_a_strong_gap_are_covered_and_would_not_be_if_ranked_as_complete():
    assert holds(simulate("classes", "rare and strong", "median", 8))
    assert not holds(simulate("classes", "rare and strong", "median", 8, control=True))


def test_a_p_value_is_the_largest_of_its_side_its_class_and_its_class_among_its_like():
    model = model_of(cohort("the old go unmeasured", 2500, 0), missing="median")
    new, known = cohort("the old go unmeasured", 60, 1), model.model.references
    event = model.model.layout.outcome.events[0]
    for (_, row), has_gap in zip(model.predict(new).iterrows(), new["lab"].isna(), strict=True):
        own = np.where(known.outcomes == event, known.risk, 1 - known.risk)
        in_class = known.outcomes == event
        groups = [
            (known.risk >= 0.5) == row["selected"],
            in_class,
            in_class & (known.has_gap == has_gap),
        ]
        p = [((own[group] <= row["risk"]).sum() + 1) / (group.sum() + 1) for group in groups]
        assert row["p_true"] == pytest.approx(max(p))


def test_a_numbers_interval_is_wider_where_a_strong_lab_is_missing():
    model = model_of(cohort("the old go unmeasured", 2500, 0), "a number", "median")
    complete, lacking = model.predict(pd.DataFrame([TYPICAL, TYPICAL | {"lab": None}]))["size"]
    assert lacking > 1.3 * complete


@pytest.mark.parametrize("missing", ["impute", "median", "indicate"])
def test_a_gap_that_no_calibration_patient_had_keeps_the_event_and_earns_no_call(missing):
    frame = cohort("rare and strong", 4000, 0).dropna()
    model = model_of(frame, missing=missing, calls={"rule_out": 0.05})
    patients = pd.DataFrame([TYPICAL | {"lab": -2}, TYPICAL | {"lab": -2, "harmless": None}])
    answers = model.predict(patients)
    assert [list(labels) for labels in answers["set"]] == [["false"], ["false", "true"]]
    assert answers["call"].tolist() == ["rule_out", "review"]


def test_a_stored_model_knows_no_gaps_and_keeps_its_medians():
    model = selcp.load(ROOT / "tests/fixtures/format-3/imputed")
    row = model.predict({"age": 35, "marker": None, "sex": "male"}).iloc[0]
    assert row["probability"] < 0.1 and "ill" in row["set"] and row["call"] == "review"
    assert row["answer"].endswith("Unknown: marker. Measuring it could change the answer.")
    assert model.about.provenance["parameters"]["data"]["missing"] == "median"


def test_the_row_names_what_is_unknown_and_whether_measuring_it_could_matter():
    model = model_of(cohort("strong among harmless", 6000, 0), calls={"rule_out": 0.05})
    changes = [
        {"harmless": None},
        {"lab": None},
        {"lab": None, "age": -2.5},
        {"lab": None, "harmless": None},
        {},
    ]
    answers = model.predict(pd.DataFrame([TYPICAL | change for change in changes]))
    assert [answer.partition(" Unknown: ")[2] for answer in answers["answer"]] == [
        "harmless.",
        "lab. Measuring it could change the flag or the call.",
        "lab. Measuring it could change the call.",
        "harmless, lab. Measuring them could change the flag or the call.",
        "",
    ]
    assert answers["unknown"].tolist() == ["harmless", "lab", "lab", "harmless, lab", ""]
    assert set(answers["warning"]) == {""}
    lines = batch_in_words(answers, "out", Variables())
    assert lines[1:] == ["4 lack a value: see the column `unknown`."]


def test_where_measuring_could_not_change_the_flag_it_almost_never_does():
    model, whole = (
        model_of(cohort("the old go unmeasured", 3000, 0)),
        cohort("rare and strong", 3000, 1).dropna(),
    )
    measured, lacking = (
        model.predict(whole),
        model.predict(whole.assign(age=np.nan), accept_shift=True),
    )
    is_warned = lacking["answer"].str.contains("could change the flag")
    changes = (measured["selected"] != lacking["selected"]).fillna(False)
    assert changes[~is_warned].mean() < 0.03 and changes[is_warned].mean() > 0.1
    assert 0.1 < is_warned.mean() < 0.9

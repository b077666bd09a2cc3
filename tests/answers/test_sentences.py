import re

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, clinic, followed, saved_model, study_on

from selcp.outcomes.class_names import event_label

TYPICAL = {"id": "new", "age": 60, "marker": 3.0, "sex": "male"}


def model_of(folder, frame=None, **blocks):
    study, cohort, _ = study_on(clinic() if frame is None else frame, folder, **blocks)
    return saved_model(study, cohort, folder / "model")[0]


def said(model, **values):
    return model.predict(TYPICAL | values)["answer"].iloc[0]


def test_a_scored_table_leads_with_what_a_clinician_reads(tmp_path):
    model = model_of(tmp_path, calls={"rule_in": 0.3})
    leading = ["answer", "selected", "call", "probability", "warning"]
    assert list(model.predict(TYPICAL))[:6] == ["id", *leading]
    assert list(model.predict({"age": 60, "marker": 3.0, "sex": "male"}))[:6] == ["row", *leading]


def test_a_doubtful_or_unreadable_value_reassures_nobody(tmp_path):
    model = model_of(tmp_path)
    assert said(model, age=6) == "A value is in doubt, so every outcome remains possible."
    assert (
        said(model, age=600) == "Flagged. A value is in doubt, so every outcome remains possible."
    )
    assert said(model, age=None) == "Not scored: missing age."


def test_a_rule_that_selects_low_risks_flags_nobody(tmp_path):
    model = model_of(tmp_path, selection={"value": 0.2, "end": "low"})
    assert ". Selected as low risk. This is lower than for 9 in 10" in said(model, age=40)
    assert ". Not selected as low risk. This is higher than for 9 in 10" in said(model, age=80)


def test_the_answer_is_a_chance_a_flag_and_one_more_statement(tmp_path):
    assert re.fullmatch(
        r"Chance of “ill”: \d+% \(\d+ to \d+\)\. Not flagged\. This is lower than for 19 in 20 "
        r"of the patients who have that outcome\.",
        said(model_of(tmp_path, conformal={"alpha": 0.05}), age=40),
    )


@pytest.mark.parametrize("method", ["selective", "split", "selective_class"])
def test_only_a_method_that_covers_each_class_compares_with_the_class(tmp_path, method):
    model = model_of(tmp_path, clinic(1500), conformal={"methods": [method]})
    assert said(model, age=40).endswith("Not flagged. The prediction set holds only “well”.")


def test_the_comparison_is_true_of_the_calibration_patients(tmp_path):
    model = model_of(tmp_path, clinic(1500))
    known, answers = model.model.references, model.predict(clinic(300, seed=5))
    chances = model.model.curve.at(known.extra["probability"]).value
    is_ill = known.outcomes == model.model.layout.outcome.events[0]
    lower, higher = (answers["answer"].str.contains(way) for way in ("is lower", "is higher"))
    assert np.mean(answers["probability"][lower].max() < chances[is_ill]) >= 0.9
    assert np.mean(answers["probability"][higher].min() > chances[~is_ill]) >= 0.9


@pytest.mark.parametrize(
    ("rule", "p", "expected"),
    [
        ({"value": 0.5}, 0.4996, r"49\.9% .* Not flagged"),
        ({"value": 0.5}, 0.5, r"50% .* Flagged"),
        ({"value": 0.123}, 0.1231, r"12\.4% .* Flagged"),
        ({"value": 0.2, "end": "low"}, 0.2004, r"20\.1% .* Not selected"),
    ],
)
def test_rounding_never_carries_a_chance_across_the_threshold(tmp_path, rule, p, expected):
    model = model_of(
        tmp_path, clinic(1500), model={"kind": "column", "column": "p"}, selection=rule
    )
    assert model.model.curve.is_own
    assert re.match(f"Chance of “ill”: {expected}", said(model, p=p))


def test_a_value_that_may_be_a_slip_earns_no_reassurance(tmp_path):
    model = model_of(tmp_path, clinic(1500), calls={"rule_out": 0.3})
    low, high = model.about.intake.ranges["age"]
    ages = [low, 0.96 * low, 0.94 * low, high + (high - low) / 21, high + (high - low) / 19]
    answers = model.predict(pd.DataFrame(TYPICAL | {"age": ages}))
    assert (answers["warning"] != "").tolist() == [False, False, True, False, True]
    assert answers["call"][:3].tolist() == ["rule_out", "rule_out", "review"]
    assert [list(labels) for labels in answers["set"][1:3]] == [["well"], ["ill", "well"]]
    assert answers["answer"][2].startswith("A value needs checking")


def test_a_category_that_no_training_patient_has_is_unseen(tmp_path):
    frame = clinic().assign(part=np.repeat(["train", "calibration", "test"], [200, 150, 50]))
    frame.loc[200:210, "sex"] = "another"  # and so the baseline
    model = model_of(tmp_path, frame, split={"column": "part"})
    assert said(model, sex="another") == "Not scored: unseen category in sex: 'another'."


def test_classes_called_low_and_high_do_not_take_the_intervals_columns(tmp_path):
    frame = clinic().replace({"stage": {"early": "low", "late": "high"}})
    model = model_of(tmp_path, frame, data={"outcome": "stage", "event": "high"})
    row = model.predict(TYPICAL).iloc[0]
    assert row["probability_low"] < row["probability"] < row["probability_high"]
    assert row["probability_of_high"] == pytest.approx(row["probability"])
    assert re.fullmatch(
        r"Likeliest: middle, \d+%\. Also possible: .*\. Not flagged for “high”\.", row["answer"]
    )


def test_a_number_and_a_time_are_named(tmp_path):
    assert "Predicted stay: 10." in said(model_of(tmp_path, data=NUMERIC))
    (tmp_path / "timed").mkdir()
    timed = model_of(tmp_path / "timed", followed(), data=TIMED | {"time_unit": "days"})
    assert "Chance of “relapse” within 1 year: " in said(timed)


@pytest.mark.parametrize(
    ("column", "value", "labels", "expected"),
    [
        ("status", "recurrence", {}, "recurrence"),
        ("relapse", "1", {}, "relapse"),
        ("status", "1", {}, "the event"),
        ("status", "1", {"1": "death"}, "death"),
        ("alive", "0", {}, "the event"),
        ("OS_STATUS", "1:DECEASED", {}, "DECEASED"),
    ],
)
def test_the_event_of_a_time_is_never_named_for_its_opposite(column, value, labels, expected):
    assert event_label(column, [value], labels) == expected

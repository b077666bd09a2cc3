import pytest
from helpers import NUMERIC, TIMED, clinic, followed, saved_model, study_on

from selcp.outcomes.words import event_label, plain_labels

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
    assert said(model, age=6) == "A value is in doubt, so nothing is ruled out."
    assert said(model, age=600) == "Flagged. A value is in doubt, so nothing is ruled out."
    assert said(model, age=None) == "Not scored: missing age."


def test_a_rule_that_selects_low_risks_flags_nobody(tmp_path):
    model = model_of(tmp_path, selection={"value": 0.2, "end": "low"})
    assert said(model, age=40).startswith("Selected as low risk. The evidence points to well.")
    assert said(model, age=80).startswith("Not selected as low risk. The evidence points to ill.")


def test_a_number_and_a_time_are_named(tmp_path):
    assert "Predicted stay: 10." in said(model_of(tmp_path, data=NUMERIC))
    (tmp_path / "timed").mkdir()
    timed = model_of(tmp_path / "timed", followed(), data=TIMED | {"time_unit": "days"})
    assert "Chance of relapse within 365 days: " in said(timed)


def test_a_code_is_given_with_its_column():
    assert plain_labels(["no", "yes"], "Died") == ["Died = no", "Died = yes"]
    assert plain_labels(["良性", "癌"], "结果") == ["良性", "癌"]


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

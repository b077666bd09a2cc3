"""A study's own words: in sentences, in terms, and in what a model takes and keeps."""

import pandas as pd
import pytest
from helpers import TIMED, clinic, followed

import selcp
from selcp.outcomes.class_names import class_names, event_noun
from selcp.outcomes.words import within
from selcp.report.bedside.form import hint
from selcp.report.scored import batch_in_words
from selcp.report.workbook import legend
from selcp.server.form import answer_form
from selcp.server.patients import ServedModel
from selcp.variables import Variables

WORDS = Variables.model_validate(
    {
        "crp": {"label": "CRP", "unit": "mg/L"},
        "meno": {"label": "Menopause", "levels": {0: "before", 1: "after"}},
        "a=b": {"label": "Odd"},
        "blank": {"label": None, "levels": {1: None}},
    }
)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("crp", "CRP (mg/L)"),
        ("log(crp)''", "log(CRP)''"),
        ("crp missing", "CRP missing"),
        ("meno", "Menopause = after"),
        ("crp × meno=0", "CRP (mg/L) × Menopause = before"),
        ("meno=1, crp=under 5", "Menopause = after, CRP = under 5"),
        ("a=b", "Odd"),
        ("blank", "blank"),
        ("crp2", "crp2"),
    ],
)
def test_a_term_in_words(term, expected):
    assert WORDS.term(term) == expected


def test_a_phrase_names_its_column_in_words():
    assert WORDS.phrase("where crp is 0 and meno is 0") == "where CRP is 0 and Menopause is before"
    assert WORDS.phrase("missing crp") == "missing CRP"
    assert WORDS.phrase("meno is not 1") == "Menopause is not after"
    assert (
        WORDS.phrase("not a finite number in crp: 'meno'") == "not a finite number in CRP: 'meno'"
    )


@pytest.mark.parametrize(
    ("column", "classes", "event", "words", "expected"),
    [
        ("died", ["no", "yes"], 1, {}, "“died”"),
        ("died", ["0", "1"], 1, {"label": "death"}, "death"),
        ("died", ["0", "1"], 1, {"label": "Died in hospital"}, "“Died in hospital”"),
        ("alive", ["0", "1"], 0, {}, "“alive = 0”"),
        ("alive", ["0", "1"], 0, {"label": "survival"}, "no survival"),
        ("status", ["0", "1"], 1, {}, "the event"),
        ("status", ["0", "1"], 0, {}, "“status = 0”"),
        ("class", ["2", "4"], 1, {"label": "diagnosis"}, "“diagnosis = 4”"),
        (
            "X",
            ["1 or 2", "3"],
            0,
            {"levels": {1: "death", 2: "harm", 3: "health"}},
            "death or harm",
        ),
        ("结果", ["良性", "癌"], 1, {}, "“癌”"),
    ],
)
def test_the_event_is_a_noun_and_never_its_opposite(column, classes, event, words, expected):
    variables = Variables.model_validate({column: words})
    assert class_names(classes, [event], column, variables)[event].noun == expected


@pytest.mark.parametrize(
    ("value", "words", "expected"),
    [
        ("1", {"label": "recurrence"}, "recurrence"),
        ("0", {"label": "Alive at last visit"}, "the event"),
        ("1", {"label": "Vital status"}, "the event"),
        ("0", {"label": "Censor", "levels": {0: "death"}}, "death"),
    ],
)
def test_so_is_the_event_of_a_time(value, words, expected):
    assert event_noun("the event", [value], "x", Variables.model_validate({"x": words})) == expected


def test_whole_years_of_days_read_as_years():
    days = [365, 730, 1096, 1825, 1826, 3653, 360, 1800, 30]
    assert [within(horizon, "days").removeprefix("within ") for horizon in days] == [
        *("1 year", "2 years", "3 years", "5 years", "5 years", "10 years"),
        *("360 days", "1,800 days", "30 days"),
    ]
    assert within(365, "weeks") == "within 365 weeks"


FRAME = followed().assign(meno=lambda frame: frame.index % 2)
DATA = TIMED | {"features": ["age", "meno", "sex"]}
VARIABLES = {
    "status": {"levels": {"relapse": "a relapse"}},
    "days": {"unit": "days"},
    "meno": {"levels": {0: "before", 1: "after"}},
    "sex": {"levels": {"female": "woman", "male": "man"}},
}


def test_words_are_saved_with_the_model_and_change_no_number(tmp_path):
    selcp.fit(FRAME, {"data": DATA, "variables": VARIABLES}).save(tmp_path / "model")
    worded = selcp.load(tmp_path / "model").predict(FRAME)
    plain = selcp.fit(FRAME, {"data": DATA}).predict(FRAME)
    assert worded["answer"][0].startswith("Chance of a relapse within 1 year: ")
    others = worded.columns.drop(["answer", "model_id"])
    pd.testing.assert_frame_equal(worded[others], plain[others])


def test_a_misspelt_column_is_refused():
    with pytest.raises(selcp.InputError, match="variables: the table has no column 'agee'; did"):
        selcp.fit(clinic(), {"data": {"outcome": "stay", "id": "id"}, "variables": {"agee": None}})


def test_a_new_patient_may_have_the_value_or_the_word():
    inverted = {"old": {"levels": {0: "yes", 1: "no"}}}
    frame = FRAME.assign(old=(FRAME["marker"] < 3) * 1)
    data = DATA | {"features": [*DATA["features"], "old"]}
    model = selcp.fit(frame, {"data": data, "variables": VARIABLES | inverted})
    in_words = frame.assign(
        meno=frame["meno"].map({0: "Before", 1: "after"}),
        sex=frame["sex"].map({"female": "woman", "male": "male"}),
        old=frame["old"].map({0: "y", 1: "no"}),
    )
    assert model.predict(in_words)["risk"].tolist() == model.predict(frame)["risk"].tolist()


def test_a_word_that_is_another_value_is_that_value():
    model = selcp.fit(FRAME, {"data": DATA, "variables": {"SEX": {"levels": {"male": "female"}}}})
    plain = selcp.fit(FRAME, {"data": DATA})
    assert model.predict(FRAME)["risk"].tolist() == plain.predict(FRAME)["risk"].tolist()


@pytest.fixture(scope="module")
def labelled():
    variables = VARIABLES | {
        "age": {"label": "Age at entry"},
        "marker": {"label": "pressure", "unit": "mmHg"},
        "sex": {"label": "Sex", "levels": {"male": "man", "female": "woman"}},
        "meno": {"unit": "phase", "levels": {0: "before", 1: "after"}},
    }
    study = {
        "data": DATA | {"features": [*DATA["features"], "marker"]},
        "model": {"log": ["age"]},
        "selection": {"rule": "any", "conditions": [{"from": 0.5}, {"column": "age", "from": 80}]},
        "variables": variables,
    }
    return selcp.fit(FRAME, study)


PATIENT = {"age": 60, "meno": 1, "sex": "male", "marker": 2}


def test_a_row_with_no_answer_is_told_why_in_words_and_its_status_keeps_the_names(labelled):
    changes = [{"age": None}, {"marker": "high, age"}, {"marker": "it's age"}]
    answers = labelled.predict(pd.DataFrame([PATIENT | change for change in [{}, *changes]]))
    assert answers["answer"][1:].tolist() == [
        "Not scored: missing Age at entry.",
        "Not scored: not a number of mmHg in pressure: 'high, age'.",
        'Not scored: not a number of mmHg in pressure: "it\'s age".',
    ]
    assert answers["status"][1] == "missing age"


def test_a_batch_and_its_legend_are_in_words(labelled):
    answers = labelled.predict(FRAME[FRAME["sex"] == "female"])
    said = batch_in_words(answers, "out", labelled.model.layout.outcome.variables)[-1]
    assert "sex=" in answers["batch_shift"].iloc[0] and "Sex = " in said and "male" not in said
    assert legend(labelled.opened, ["p_event"])["p_event"].startswith("The p-value of a relapse ")


def test_the_form_is_in_words_and_whole_sentences(labelled):
    served = ServedModel(labelled)
    fields = {field.name: field for field in served.fields}
    assert list(fields["sex"].choices.values()) == ["man", "woman"]
    assert hint(fields["meno"]) == "in phase"
    flag = answer_form(served, PATIENT)["view"]["facts"][0][1]
    assert flag.endswith("for whom the risk is at least 0.5, or Age at entry is at least 80.")
    (doubt,) = answer_form(served, PATIENT | {"marker": 900})["marks"]
    assert "Pressure is far outside" in doubt["text"] and doubt["text"].endswith("its unit.")
    (fault,) = answer_form(served, PATIENT | {"age": 0})["marks"]
    assert fault["text"] == "Enter a number above 0."

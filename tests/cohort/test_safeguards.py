"""Tables that would flatter a study, bias it or leak names."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, clinic, saved_model, settings, study_on

from selcp import InputError
from selcp.cli.drafting.columns import judge_column
from selcp.model.training import fit
from selcp.outcomes.classes import Classes
from selcp.reading.typed import from_frame
from selcp.study.refusals import parse

NO_ID = {"id": None}
ONE_PATIENT = NO_ID | {"duplicates": "one_patient"}
TWICE = pd.concat([clinic(100)] * 2, ignore_index=True)


@pytest.mark.parametrize("outcome", [{}, NUMERIC])
def test_many_copies_need_a_decision(tmp_path, outcome):
    with pytest.raises(InputError, match=r"100 of the 200 rows.*data\.duplicates"):
        study_on(TWICE, tmp_path, data=NO_ID | outcome)
    cohort = study_on(TWICE, tmp_path, data=NO_ID | outcome | {"duplicates": "keep"})[1]
    assert len(set(cohort.patients)) == 200


def test_few_copies_or_coarse_columns_need_none(tmp_path):
    assert len(study_on(TWICE[:110], tmp_path, data=NO_ID)[1]) == 110
    assert len(study_on(clinic(), tmp_path, data=NO_ID | {"features": ["age", "sex"]})[1]) == 400


def test_copies_as_one_patient_stay_together_and_count_once(tmp_path):
    study, cohort, _ = study_on(TWICE, tmp_path, data=ONE_PATIENT)
    split = fit(study, cohort, 1).split
    assert split.parts[:100].tolist() == split.parts[100:].tolist()
    assert (split.counted[:100] ^ split.counted[100:]).all()


def test_new_patients_who_are_alike_are_each_scored(tmp_path):
    blocks = {"data": ONE_PATIENT, "selection": {"rule": "top_k", "k": 2}}
    model = saved_model(*study_on(TWICE, tmp_path, **blocks)[:2], tmp_path / "model")[0]
    assert set(model.predict(TWICE)["status"]) == {"ok"}


def test_a_given_split_cannot_part_copies(tmp_path):
    frame = TWICE.assign(part=["test"] * 10 + ["calibration"] * 190)
    with pytest.raises(InputError, match="rows 1 and 101 are copies"):
        study_on(frame, tmp_path, data=ONE_PATIENT, split={"column": "part"})
    held = {"column": "part", "holdout": "test"}
    excluded = study_on(frame, tmp_path, data=ONE_PATIENT, split=held)[2]
    assert excluded["row"].tolist() == list(range(101, 111))


def test_an_id_and_one_patient_contradict_each_other():
    with pytest.raises(InputError, match="remove duplicates"):
        parse(settings(data={"duplicates": "one_patient"}))


def lacking(count):
    frame = clinic(200).assign(outcome=["ill"] * 50 + ["well"] * 150)
    return frame.assign(marker=frame["marker"].mask(frame.index < count))


def test_losing_over_a_tenth_of_a_class_needs_a_decision(tmp_path):
    with pytest.raises(InputError, match=r"6 of 50 'ill', 0 of 150 'well'.*marker.*data\.missing"):
        study_on(lacking(6), tmp_path)
    assert len(study_on(lacking(5), tmp_path)[1]) == 195
    assert len(study_on(lacking(6), tmp_path, data={"missing": "drop"})[1]) == 194
    assert len(study_on(lacking(6), tmp_path, data={"missing": "impute"})[1]) == 200


def test_an_unset_key_stays_unset_in_the_resolved_study():
    data = parse(settings()).data
    again = type(data).model_validate(data.model_dump(mode="json"))
    assert (again.missing, again.duplicates) == (None, None)


WORDS = ["".join(pair) for pair in itertools.product(["Ka", "Lo", "Mi", "Su", "Te"], "bdlmnrst")]
GROUP = np.arange(120) // 8


def judged(frame, name):
    data, everyone = parse(settings()).data, np.ones(len(frame), dtype=bool)
    table = from_frame(frame, data)
    outcomes = Classes.read(table, data, everyone)
    return judge_column(table, name, outcomes, np.arange(len(frame)), everyone)


@pytest.mark.parametrize(
    "frame",
    [
        clinic(120).assign(who=[f"{WORDS[p]} {WORDS[-p]}" for p in GROUP]),
        clinic(320).assign(who=np.repeat(WORDS, 8)),
        clinic(120).assign(who=[WORDS[p] for p in GROUP], age=40 + GROUP),
        clinic(120).assign(who=[f"P{p}" for p in GROUP], age=40 + GROUP),
    ],
    ids=["full names", "many surnames", "a fixed age", "codes"],
)
def test_names_with_several_visits_each_are_no_feature(tmp_path, frame):
    with pytest.raises(InputError, match=r"'who' looks like the patients' names; set data\.id"):
        study_on(frame, tmp_path, data=NO_ID | {"features": ["age", "marker", "who"]})
    assert "names" in judged(frame, "who").note and not judged(frame, "who").use


def test_a_column_headed_name_is_no_subgroup_even_beside_an_id(tmp_path):
    with pytest.raises(InputError, match="patients' names"):
        study_on(clinic().assign(Surname=WORDS[:8] * 50), tmp_path, subgroups=["Surname"])


@pytest.mark.parametrize("form", ["{} Hospital", "{}"])
def test_many_sites_are_still_a_feature(tmp_path, form):
    frame = clinic(120).assign(origin=[form.format(WORDS[p]) for p in GROUP])
    cohort = study_on(frame, tmp_path, data=NO_ID | {"features": ["marker", "age", "origin"]})[1]
    assert len(cohort.layout.levels["origin"]) == 15
    assert judged(frame, "origin").use


def test_profiling_finds_a_code_for_missing():
    found = judged(clinic(120).assign(weight=[999, *range(60, 69)] * 12), "weight")
    assert (found.use, np.isnan(found.values).sum()) == (True, 12)

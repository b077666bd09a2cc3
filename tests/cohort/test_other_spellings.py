"""New patients whose file spells a value otherwise than the study's did."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import cleaned, clinic, saved_model, settings, study_on

from selcp.study.refusals import parse

FRAME = clinic().assign(smoking=np.arange(400) % 3 + 1, asthma=np.arange(400) // 3 % 2)
LABELS = {"smoking": {1: "never", 2: "former", 3: "current"}, "ill": {0: "well", 1: "ill"}}


def model_of(folder, frame, **data):
    data = {"features": ["age", "smoking", "asthma"]} | data
    return saved_model(*study_on(frame, folder, data=data)[:2], folder / "model")[0]


def risks(model, frame):
    scored = model.predict(frame)
    assert scored["risk"].notna().all(), set(scored["status"])
    return scored["risk"].tolist()


def test_the_codes_behind_a_files_labels(tmp_path):
    def coded(frame):
        return frame.assign(ill=(frame["outcome"] == "ill") * 1, smoking=FRAME["smoking"])

    pyreadstat.write_sav(coded(FRAME), tmp_path / "own.sav", variable_value_labels=LABELS)
    study = parse(
        settings(tmp_path / "own.sav", {"outcome": "ill", "features": ["age", "smoking"]})
    )
    model, new = saved_model(study, cleaned(study)[0], tmp_path / "model")[0], coded(clinic(seed=1))
    assert risks(model, new) == risks(
        model, new.assign(smoking=new["smoking"].map(LABELS["smoking"]))
    )
    assert model.check(new).patients == 400
    # A new file's own labels decide what its codes mean.
    turned = {"smoking": {3: "never", 2: "former", 1: "current"}}
    pyreadstat.write_sav(
        new.assign(smoking=4 - new["smoking"]),
        path := tmp_path / "new.sav",
        variable_value_labels=turned,
    )
    assert model.predict_file(path)["risk"].tolist() == risks(model, new)


def test_a_labelled_file_for_a_study_of_codes(tmp_path):
    model = model_of(tmp_path, FRAME, categorical=["smoking"])
    labels = {"smoking": LABELS["smoking"]}
    pyreadstat.write_sav(FRAME, tmp_path / "new.sav", variable_value_labels=labels)
    assert model.predict_file(tmp_path / "new.sav")["risk"].tolist() == risks(model, FRAME)


SPELLINGS = [(0, 1), ("Unchecked", "Checked"), ("no", "YES"), (False, True)]


def spelt(pair):
    return FRAME.assign(asthma=np.array(pair)[FRAME["asthma"]])


@pytest.mark.parametrize("own", SPELLINGS, ids=str)
def test_yes_and_no_in_any_spelling(tmp_path, own):
    model = model_of(tmp_path, spelt(own))
    assert all(risks(model, spelt(pair)) == risks(model, spelt(own)) for pair in SPELLINGS)


def test_one_beside_two_is_not_taken_for_yes(tmp_path):
    model = model_of(tmp_path, spelt(("no", "yes")))
    assert model.predict(spelt((1, 2)))["risk"].isna().all()


def test_a_new_patients_bound_is_its_limit_with_a_warning(tmp_path):
    model = model_of(tmp_path, FRAME)
    patient = pd.DataFrame({"age": ["> 80"], "smoking": [1], "asthma": [0]})
    assert risks(model, patient) == risks(model, patient.assign(age=80))
    assert model.predict(patient)["warning"][0] == "age is a bound, and was read as its limit"

import json

import numpy as np
import pandas as pd
import pytest
from helpers import clinic, saved_model, study_on

from selcp.cohort.subgroups import is_measurement

FRAME = clinic().assign(status=np.resize([60, 70, 80, 90, 100], 400))
FEATURES = {"features": ["age", "grade", "status"]}


def model_of(frame, folder):
    return saved_model(*study_on(frame, folder, data=FEATURES)[:2], folder / "model")[0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_of(FRAME, tmp_path_factory.mktemp("scales"))


@pytest.mark.parametrize(("name", "value"), [("grade", 2.5), ("grade", 6), ("status", 75)])
def test_a_value_that_a_score_cannot_take_gets_a_warning(model, name, value):
    patient = pd.DataFrame([{"age": 61.5, "grade": 2, "status": 80}] * 2, dtype=float)
    patient.loc[1, name] = value
    found = model.predict(patient)
    assert found["status"].tolist() == ["ok", "ok"]
    assert found["warning"][0] == ""
    assert found["warning"][1].startswith(f"{name} is off the study's scale")


def test_the_studys_own_patients_get_no_such_warning(model):
    assert not model.predict(FRAME)["warning"].str.contains("scale").any()


def test_a_value_of_a_few_patients_is_not_stored(tmp_path):
    frame = FRAME.assign(id=FRAME["id"].mask(FRAME.index < 9, "0000"))
    frame.loc[:11, "grade"] = 3.25  # in twelve rows, but of four patients
    model_of(frame, tmp_path)
    stored = json.loads((tmp_path / "model/model.json").read_text())
    assert stored["about"]["intake"]["scales"]["grade"] == [1, 2, 3, 4, 5]


def test_a_large_table_that_is_sorted_by_a_measurement_still_shows_it_to_be_one():
    assert is_measurement(np.repeat(np.arange(18.0, 90), 1000))
    assert not is_measurement(np.repeat(np.arange(20.0), 1000))

import numpy as np
import pytest
from helpers import clinic, study_on

from selcp import InputError
from selcp.cohort.feasibility import check_cohort
from selcp.cohort.redundancy import redundant_features

RNG = np.random.default_rng(1)
FRAME = clinic()
FRAME["marker"] = FRAME["marker"].mask(RNG.random(400) < 0.2)
FRAME = FRAME.eval("months = 12 * age + 5 * (grade > 2)").eval("total = grade + marker")
FRAME["code"] = np.where(FRAME["sex"] == "male", 2, 1)
FRAME["late"] = np.where(FRAME["stage"] == "late", "yes", "no")
FRAME["pounds"] = (FRAME["marker"] * 22.046).round(1)


def check(folder, features, **blocks):
    data = {"features": features, "missing": "impute"}
    check_cohort(*study_on(FRAME, folder, data=data, **blocks)[:2])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (["age", "sex", "months"], "'months' follows from 'age',"),
        (
            ["grade", "age", "marker", "total"],
            "'total' follows from 'grade', 'marker',",
        ),
        (["sex", "age", "code"], "'code' follows from 'sex',"),
        (["late", "stage"], "'late' follows from 'stage',"),
        (["marker", "pounds"], "'pounds' follows from 'marker',"),
    ],
)
def test_a_regression_refuses_a_feature_that_others_determine(tmp_path, features, message):
    with pytest.raises(InputError, match=message):
        check(tmp_path, features)


def test_a_model_with_no_ratios_takes_them(tmp_path):
    check(tmp_path, ["age", "months"], model={"kind": "kde"})
    check(tmp_path, ["age", "months", "marker"], pca={"components": 2})


def test_close_but_different_features_are_kept():
    age = RNG.normal(60, 10, 400)
    columns = {"age": age, "squared": age**2, "cubed": age**3, "told": RNG.normal(age, 1)}
    assert redundant_features(columns, []) == {}


def test_rare_values_that_agree_only_in_the_complete_rows_are_kept():
    first, second, gappy = np.zeros(400), np.zeros(400), RNG.normal(size=400)
    first[[0, 1]], second[[0, 2]], gappy[[1, 2]] = 1, 1, np.nan
    assert redundant_features({"a": first, "b": second, "c": gappy}, []) == {}


def test_a_copy_with_gaps_of_its_own_is_kept():
    age = RNG.normal(60, 10, 400)
    assert redundant_features({"a": age, "b": np.where(np.arange(400) < 60, np.nan, age)}, []) == {}


def test_more_features_than_patients_are_not_called_redundant():
    columns = {f"gene{n}": RNG.normal(size=60) for n in range(200)}
    assert redundant_features(columns, []) == {}

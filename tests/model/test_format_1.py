"""Folders saved by release 0.1.0, beside the answers that it gave."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import selcp
from selcp.cli.main import main

FIXTURES = ROOT / "tests/fixtures/format-1"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def patients_of(name):
    return FIXTURES / ("new.csv" if name in ("kde", "numeric") else "visits.csv")


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_method_p_values_and_sets(tmp_path, name):
    main(["predict", str(FIXTURES / name), str(patients_of(name)), "-o", str(tmp_path / "out.csv")])
    expected = pd.read_csv(FIXTURES / f"{name}.csv").drop(columns=["note", "call"], errors="ignore")
    found = pd.read_csv(tmp_path / "out.csv")[expected.columns]
    if name == "by_class":  # several labels are no longer called a prediction
        expected.loc[expected["size"] != 1, ["prediction", "confidence"]] = np.nan
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_probability_is_given_where_the_folder_allows_one():
    found = {
        name: selcp.load(FIXTURES / name).predict_file(patients_of(name))
        for name in ("column", "density")
    }
    assert found["column"]["probability"].corr(found["column"]["risk"]) > 0.9
    assert found["density"]["probability"].isna().all()
    assert found["density"]["note"].dropna().str.contains("no probability").all()

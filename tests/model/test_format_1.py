"""Folders saved by release 0.1.0, beside the answers that it gave."""

import pandas as pd
import pytest
from helpers import ROOT
from whole_rows import assert_sets_only_grow

import selcp
from selcp.cli.main import main

FIXTURES = ROOT / "tests/fixtures/format-1"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def patients_of(name):
    return FIXTURES / ("new.csv" if name in ("kde", "numeric") else "visits.csv")


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_method_p_values_and_sets(tmp_path, name):
    main(["predict", str(FIXTURES / name), str(patients_of(name)), "-o", str(tmp_path / "out.csv")])
    before, now = pd.read_csv(FIXTURES / f"{name}.csv"), pd.read_csv(tmp_path / "out.csv")
    assert set(before) <= set(now)
    # A set can have grown: selective_class's was often empty, and a slip or a gap keeps the event.
    has_grown = now["answer"].str.startswith("A value needs checking") | (name == "by_class")
    has_grown |= now["answer"].str.contains("Unknown: ")
    of_the_set = ["warning", "set", "size", "prediction", "confidence"]
    kept = before.columns.difference(["note", "call"])
    for rows, columns in ((~has_grown, kept), (has_grown, kept.difference(of_the_set))):
        pd.testing.assert_frame_equal(
            now.loc[rows, columns], before.loc[rows, columns], check_dtype=False
        )
    assert_sets_only_grow(before, now)


def test_a_folder_that_cannot_check_the_chance_gives_it_no_interval():
    found = (
        selcp.load(FIXTURES / "density").predict_file(patients_of("density")).dropna(subset="risk")
    )
    assert found["answer"].str.contains("(0 to 100)", regex=False).any()
    assert found["probability_low"].max() == 0 and found["probability_high"].min() == 1

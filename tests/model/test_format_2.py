"""Folders saved by release 0.2.0, beside the answers that it gave."""

import pandas as pd
import pytest
from helpers import ROOT
from whole_rows import assert_sets_only_grow

import selcp
from selcp.cli.main import main

FIXTURES = ROOT / "tests/fixtures/format-2"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def scored(name, tmp_path):
    out = tmp_path / "out.csv"
    main(["predict", str(FIXTURES / name), str(FIXTURES / "new.csv"), "-o", str(out)])
    return pd.read_csv(FIXTURES / f"{name}.csv"), pd.read_csv(out)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_id_selection_p_values_and_sets(tmp_path, name):
    before, now = scored(name, tmp_path)
    assert set(before) <= set(now)
    kept = before.filter(regex=r"^(id|model_id|risk|selected|side|p_.*|upper|references)$")
    pd.testing.assert_frame_equal(now[kept.columns], kept, check_dtype=False)  # 3.0 is written 3
    assert_sets_only_grow(before, now)


def test_a_flagged_patient_is_no_longer_told_one_label_of_a_set_of_two(tmp_path):
    before, now = scored("guarded", tmp_path)
    wrong = (before["set"] == "{ill, well}") & (before["size"] == 1)
    assert wrong.any()
    assert (now.loc[wrong, "size"] == 2).all() and now.loc[wrong, "prediction"].isna().all()
    assert now.loc[wrong, "answer"].str.contains(". Flagged. ").all()


@pytest.mark.parametrize("name", ["guarded", "timed"])
def test_a_model_gets_its_cutoffs_on_opening(tmp_path, name):
    cutoff = selcp.load(FIXTURES / name).model.cutoffs.values["rule_out"]
    now = scored(name, tmp_path)[1].query("status == 'ok'")
    assert (now["call"] == "rule_out").tolist() == (now["risk"] <= cutoff).tolist()


def test_a_model_of_a_time_gets_the_name_of_its_event(tmp_path):
    assert "Chance of “relapse” by time 365:" in scored("timed", tmp_path)[1]["answer"][0]

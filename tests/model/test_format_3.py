"""Folders saved by release 0.3.0, beside the answers that it gave."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, followed
from whole_rows import assert_rows_agree, assert_sets_only_grow

import selcp

FIXTURES = ROOT / "tests/fixtures/format-3"
NAMES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir())


def scored(name):
    model = selcp.load(FIXTURES / name)
    return model, pd.read_csv(FIXTURES / f"{name}.csv"), model.predict_file(FIXTURES / "new.csv")


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"updated", "untrained_level"}))
def test_a_model_keeps_its_id_risks_flags_and_p_values_and_its_sets_only_grow(name):
    _, before, now = scored(name)
    assert set(before) <= set(now)
    for column in before.filter(regex=r"^(risk|p_.*|upper|references)$"):
        rows = ~now["answer"].str.contains("Unknown: ") | (
            column == "risk"
        )  # a gap keeps the event
        np.testing.assert_allclose(now[column][rows].astype(float), before[column][rows], rtol=1e-9)
    for column in ("model_id", "status", "side"):
        assert now[column].astype(object).fillna("").tolist() == before[column].fillna("").tolist()
    assert_sets_only_grow(before, now)


@pytest.mark.parametrize("name", NAMES)
def test_its_rows_no_longer_argue_with_themselves(name):
    saved, _, now = scored(name)
    policy, outcome = saved.model.policy, saved.model.layout.outcome
    assert_rows_agree(now[now["status"] == "ok"], outcome, policy.conformal.methods[0], policy)


def test_a_learnt_threshold_is_carried_through_a_stored_update():
    patients = followed(3000, seed=7)
    flagged = selcp.load(FIXTURES / "updated").predict(patients)["selected"]
    assert flagged[patients["outcome"] == "ill"].mean() > 0.9


def test_a_rate_that_everyone_meets_rules_nobody_out():
    _, before, now = scored("rare_event")
    assert (before["call"] == "rule_out").sum() > 35 and not (now["call"] == "rule_out").any()


def test_a_category_that_no_training_patient_had_is_refused():
    _, before, now = scored("untrained_level")
    changed = now["status"][now["status"] != before["status"]]
    assert changed.to_dict() == {5: "unseen category in ward: 'burns'"}

import json

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, clinic, saved_model, settings, study_on

import selcp
from selcp.cohort.sketch import Fingerprints, Sketch

SEEN = "holds patients who"


def others(count=600, seed=7):
    return clinic(count, seed).assign(id=lambda frame: f"s{seed}-" + frame["id"])


def fitted_on(frame, folder, **blocks):
    model, _, fitted = saved_model(*study_on(frame, folder, **blocks)[:2], folder / "model")
    return model, fitted.split


@pytest.mark.parametrize("ids", ["same", "other", "none"])
def test_much_of_the_models_own_cohort_is_refused_under_any_ids(tmp_path, ids):
    own = clinic(500)
    model, split = fitted_on(own, tmp_path)
    own = {"same": own, "other": own.assign(id="x" + own["id"]), "none": own.drop(columns="id")}[
        ids
    ]
    grandchild = model.recalibrate(others()).recalibrate(others(seed=8))
    mixed = pd.concat([own[split.train], others(250)[own.columns]])
    for frame in (own, own.sample(frac=0.8, random_state=0), own[split.train], mixed):
        for use in (model.check, model.recalibrate, grandchild.check):
            with pytest.raises(selcp.InputError, match="in its own study"):
                use(frame)
    assert model.check(own[split.test]).patients == split.test.sum()


def test_a_sites_references_can_recalibrate_again_but_cannot_check(tmp_path):
    child = fitted_on(clinic(), tmp_path)[0].recalibrate(others())
    with pytest.raises(selcp.InputError, match="used to recalibrate"):
        child.check(others()[:300])
    assert len(child.recalibrate(others()[:300]).model.references) > 290


@pytest.mark.parametrize("features", [["sex", "grade"], ["age", "sex", "grade"]])
def test_coarse_inputs_recur_by_chance_and_are_told_by_their_ids(tmp_path, features):
    own = clinic(800)
    model, split = fitted_on(own, tmp_path, data={"features": features})
    new = clinic(800, seed=1)  # with the same ids
    for frame in (
        new,
        new.drop(columns="id"),
        new.sort_values(features).assign(id=own["id"].array),
    ):
        assert model.check(frame).patients > 100
    with pytest.raises(selcp.InputError, match=SEEN):
        model.check(own[split.train])


@pytest.mark.parametrize("column", ["age", "marker", "stay"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_rounding_a_column_does_not_hide_the_models_own_patients(tmp_path, column, has_ids):
    own = clinic(800).eval("age = age + p")
    model, split = fitted_on(own, tmp_path, data={"features": ["age", "marker", "stay"]})
    rounded = own.round({column: 0}).drop(columns=[] if has_ids else "id")
    with pytest.raises(selcp.InputError, match=SEEN):
        model.recalibrate(rounded[split.train])
    assert model.check(rounded[split.test]).patients > 150


def test_honest_cohorts_that_are_sorted_by_a_coarse_score_and_numbered_from_1_pass():
    def listed(seed):
        return clinic(1000, seed).sort_values("grade").assign(id=range(1, 1001))

    model = selcp.fit(listed(0), settings(data={"features": ["grade"]}))
    for seed in range(1, 7):
        assert len(model.recalibrate(listed(seed)).model.references) == 1000


def test_a_model_without_a_sketch_still_knows_its_own_cohort(tmp_path):
    own = clinic(2000).eval("age = age + p")
    model = fitted_on(own, tmp_path)[0]
    model.about.sketches.clear()
    child = model.recalibrate(others())
    for use in (model.check, child.recalibrate):
        with pytest.raises(selcp.InputError, match=SEEN):
            use(own[::-1].drop(columns="id"))
    assert selcp.load(ROOT / "tests/fixtures/format-2/guarded").about.sketches == {}


def test_the_very_file_is_known_when_nothing_else_tells_its_patients_apart(tmp_path):
    data = {"features": ["sex", "grade"], "id": None, "duplicates": "keep"}
    model = fitted_on(clinic(), tmp_path, data=data)[0]
    with pytest.raises(selcp.InputError, match=SEEN):
        model.check(tmp_path / "cohort.csv")


def test_a_sketch_says_little_of_one_patient(tmp_path):
    inputs = np.random.default_rng(0).random(40_000)
    members, strangers = (
        Fingerprints.of([x], np.arange(20_000), None) for x in inputs.reshape(2, -1)
    )
    votes = Sketch.of(members).by_inputs
    assert (votes.agree(strangers.inputs) > 0).mean() == pytest.approx(0.5, abs=0.02)
    assert (votes.agree(members.inputs) > 0).mean() == pytest.approx(0.72, abs=0.02)
    fitted_on(clinic(1000), tmp_path)
    stored = json.loads((tmp_path / "model/model.json").read_text())["about"]["sketches"]["study"]
    assert sum(len(view["by_inputs"]["bits"]) for view in [stored, *stored["partial"]]) * 6 < 1200


@pytest.mark.parametrize(("values", "has_ids"), [(5000, False), (4, True)])
def test_large_coarse_cohorts_share_many_rows_by_chance_and_pass(values, has_ids):
    rng, order = np.random.default_rng(0), np.arange(5000)
    for _ in range(20):
        known, new = (
            Fingerprints.of([inputs], order, order if has_ids else None)
            for inputs in rng.integers(values, size=(2, 5000))
        )
        assert not Sketch.of(known).recognises(new)

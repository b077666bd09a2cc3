"""Earlier times from one Cox fit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import TIMED, followed, settings, write_study
from helpers import selcp as command

import selcp

EARLIER = ["probability_90", "probability_200"]
DATA = TIMED | {"also_at": [200, 90], "time_unit": "days"}
COMPETING = DATA | {"competing": {"died": ["true"]}}


def elsewhere(count, seed):
    """Everything happens four times as fast."""
    frame = followed(count, seed, lost_after=4000)
    return frame.assign(id="new" + frame["id"], days=np.ceil(frame["days"] / 4))


def test_a_time_at_which_events_tie_gets_all_of_them():
    frame = followed(3000).assign(days=lambda rows: np.ceil(rows["days"] / 52))
    data = TIMED | {"horizon": 7, "also_at": [1], "features": ["sex"]}
    model = selcp.fit(frame, settings(data=data, split={"test": 2, "folds": 5}))
    observed = 1 - sm.SurvfuncRight(frame["days"], frame["status"] == "relapse").surv_prob[0]
    assert model.predict(frame)["probability_1"].mean() == pytest.approx(observed, abs=0.005)


@pytest.mark.parametrize("data", [DATA, COMPETING])
def test_each_time_has_the_risk_of_a_study_of_that_horizon(data):
    frame = followed(1500).assign(part=np.repeat(["train", "calibration", "test"], [1480, 10, 10]))
    blocks = {"split": {"column": "part"}}
    whole = selcp.fit(frame, settings(data=data, **blocks))
    alone = selcp.fit(frame, settings(data=data | {"horizon": 90, "also_at": []}, **blocks))
    assert whole.model.curve.is_own
    found, expected = whole.predict(frame)["probability_90"], alone.predict(frame)["risk"]
    np.testing.assert_allclose(found, expected, atol=2e-3 if "competing" in data else 1e-8)
    assert 90 in whole.formula()["baseline_hazard"]["time"].tolist()


@pytest.mark.parametrize("data", [DATA, COMPETING])
@pytest.mark.parametrize("update", [None, "slope"])
def test_the_chance_never_falls_with_time_and_follows_a_correction(data, update):
    model = selcp.fit(followed(1500), settings(data=data))
    new, later = model.recalibrate(elsewhere(2000, 1), update=update), elsewhere(2000, 2)
    answers = new.predict(later).query("status == 'ok'")
    assert (np.diff(answers[[*EARLIER, "probability"]]) >= 0).all()
    assert (
        answers["answer"].str.contains(r"Sooner: .*% within 90 days; .*% within 200 days\.").all()
    )
    assert not ((answers["lower"] >= 90) & (answers["probability_90"] > 0.1)).any()
    before, after = (one.check(later).horizons.query("measure == 'O:E'") for one in (model, new))
    assert before["time"].tolist() == [90, 200, 365]
    assert (before["value"] > 1.4).all() and after["value"].between(0.85, 1.15).all()


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ({"data": TIMED | {"also_at": [400]}}, "before the horizon"),
        ({"data": TIMED | {"also_at": [90, 91]}}, "before the horizon"),
        ({"data": DATA, "conformal": {"censoring": "worst_case"}}, "no worst case"),
        ({"data": DATA, "model": {"kind": "column", "column": "p"}}, "only model.kind: cox"),
    ],
)
def test_times_that_cannot_be_given_are_refused(blocks, cause):
    with pytest.raises(selcp.InputError, match=cause):
        selcp.fit(followed(), settings(**blocks))


def test_a_run_validates_each_time_on_the_patients_of_its_other_tables(tmp_path):
    (frame := followed(900)).to_csv(tmp_path / "cohort.csv", index=False)
    content = settings(data=DATA, split={"test": 0, "folds": 5}, replicates={"count": 2})
    command("run", write_study(tmp_path, content), "--cores", "1", cwd=tmp_path)
    results = tmp_path / "results/test"
    horizons, last = (
        pd.read_parquet(results / f"tables/{name}.parquet") for name in ("horizons", "probability")
    )
    assert horizons.query("time == 365")["value"].tolist() == last["value"].tolist()
    told = pd.read_parquet(results / "predictions.parquet").query("method == 'guarded'")
    curve = sm.SurvfuncRight(frame["days"], frame["status"] == "relapse")
    observed = 1 - curve.surv_prob[curve.surv_times <= 90][-1]
    ratio = horizons.query("time == 90 and measure == 'O:E'")["value"].item()
    assert ratio == pytest.approx(observed / told["probability_90"].mean())

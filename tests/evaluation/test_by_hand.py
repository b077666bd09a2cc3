"""A total read off the nomogram, and the worked patient, against the model's own answers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed, saved_model, study_on

from selcp.evaluation.tables.by_hand import WorkedPatient, nomogram
from selcp.report.figures import nomogram as figure
from selcp.report.figures import style

FRAME = followed(1500).assign(ward=np.repeat(["a", "b", "c", "rare"], [600, 500, 397, 3]))
DATA = {"features": ["age", "marker", "sex", "ward"]}
STUDIES = {
    "curves": ({}, {"model": {"splines": ["age"], "log": ["marker"]}}),
    "a corrected chance": ({}, {"model": {"penalty": 300}}),
    "a separate risk": ({}, {"risk": {}, "model": {"kind": "kde"}}),
    "a number": (NUMERIC, {"model": {"kind": "linear", "shape": "auto"}}),
    "times": (TIMED | {"also_at": [90]}, {}),
}


def fitted_on(folder, data, blocks):
    study, cohort, _ = study_on(FRAME, folder, data=DATA | data, **blocks)
    return saved_model(study, cohort, folder / "model")[0], cohort


@pytest.mark.parametrize("name", STUDIES)
def test_a_total_read_off_the_nomogram_gives_the_models_answer(tmp_path, name):
    saved, cohort = fitted_on(tmp_path, *STUDIES[name])
    ticks = nomogram(saved.model, cohort)
    axes = dict(iter(ticks[~ticks["is_result"]].groupby("axis")))
    assert "rare" not in set(ticks["level"]) and ticks.query("not is_result")[
        "points"
    ].max() == pytest.approx(100)
    chosen = {
        axis: rows.sample(300, replace=True, random_state=len(axis) + n)
        for n, (axis, rows) in enumerate(axes.items())
    }
    patients = pd.DataFrame(
        {
            axis: np.where(rows["level"] == "", rows["value"], rows["level"])
            for axis, rows in chosen.items()
        }
    )
    totals, answers = (
        sum(rows["points"].to_numpy() for rows in chosen.values()),
        saved.predict(patients, accept_shift=True),
    )
    results = dict(iter(ticks.query("is_result and axis != '(total)'").groupby("axis")))
    assert len(results) == (2 if name == "times" else 1)
    assert name != "a corrected chance" or saved.model.curve.line
    for column, rows in results.items():
        assert len(rows) >= 4
        for tick in rows.itertuples():  # each patient is on the right side of every tick
            is_clear = np.abs(totals - tick.points) > 0.05
            assert ((answers[column] > tick.value) == (totals > tick.points))[is_clear].all()
    with style.styled():
        (drawing,) = figure.draw(ticks, cohort.outcome)
        assert b"Total points" in style.as_svg(drawing)


@pytest.mark.parametrize(
    "study",
    [
        ({}, {"model": {"interactions": [["age", "sex"]]}}),
        ({"outcome": "stage", "event": "late"}, {}),
        (TIMED | {"competing": {"died": ["true"]}}, {}),
    ],
)
def test_where_no_one_total_gives_the_risk_there_is_only_a_worked_patient(tmp_path, study):
    saved, cohort = fitted_on(tmp_path, *study)
    assert nomogram(saved.model, cohort).empty
    rows = WorkedPatient().compute(SimpleNamespace(model=saved.model, cohort=cohort))
    worked = pd.DataFrame(rows, columns=WorkedPatient.columns)
    steps = dict(iter(worked.groupby("step")))
    answer = saved.predict(
        {row.name: row.level or row.value for row in steps["input"].itertuples()}
    )
    assert steps["risk"]["value"].item() == pytest.approx(answer["risk"].item())
    terms = {"(intercept)": 1} | dict(steps["term"][["name", "value"]].to_numpy())
    formula = saved.formula()["formula"].query("scale != 'log odds of the chance'")
    sums = (
        (formula["coefficient"] * formula["term"].map(terms))
        .groupby(formula["outcome"], sort=False)
        .sum()
    )
    assert steps["sum"]["value"].tolist() == pytest.approx(sums.tolist())


@pytest.mark.parametrize(
    ("data", "noun"),
    [
        ({"competing": {"died": ["true"]}}, "“died”"),
        ({"outcome": "ending", "censored": ["none"]}, "“death”"),
    ],
)
def test_the_competing_event_is_named_and_its_patients_are_apart(tmp_path, data, noun):
    frame = FRAME.assign(ending=FRAME["status"].mask(FRAME["died"], "death"))
    cohort = study_on(frame, tmp_path, data=TIMED | data)[1]
    names, codes = cohort.outcome.described_groups(cohort.outcomes)
    assert (codes == names.index("competing")).sum() == (
        frame["died"] & (frame["days"] <= 365)
    ).sum()
    assert f"with {noun} as a competing event" in cohort.outcome.own_words.outcome

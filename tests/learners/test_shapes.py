"""`log` and `penalty: cv`."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, clinic, followed, saved_model, study_on
from sklearn.linear_model import LogisticRegressionCV, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from statsmodels.duration.hazard_regression import PHReg

from selcp import InputError
from selcp.answers.patients import patient_folds
from selcp.model.training import fit
from selcp.survival.cox import fit_cox

NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 15)).round(2)).add_prefix("x")
NOISY = followed(300).join(NOISE)
WIDE = {"features": ["age", "marker", *NOISE]}
PENALTIES = 2.0 ** np.arange(-2, 10)


def tuned(folder, data, frame=NOISY):
    study, cohort, _ = study_on(frame, folder, data=WIDE | data, model={"penalty": "cv"})
    fitted = fit(study, cohort, 0)
    training = fitted.scored.take(fitted.split.train)
    folds = patient_folds(training.cohort, fitted.split.counted[fitted.split.train], 10, 0)
    return fitted.model.scorer.predictor.ridge_penalties, training, folds


def test_the_logistic_penalty_is_scikit_learns_choice(tmp_path):
    penalties, training, folds = tuned(tmp_path, {})
    peer = LogisticRegressionCV(
        Cs=1 / PENALTIES, cv=PredefinedSplit(folds), scoring="neg_log_loss", tol=1e-8
    )
    with pytest.warns(FutureWarning):
        peer.fit(training.matrix, training.cohort.outcomes)
    assert penalties == pytest.approx(1 / np.ravel(peer.C_))
    np.testing.assert_allclose(training.risk, peer.predict_proba(training.matrix)[:, 0], atol=1e-5)


def test_the_linear_penalty_has_the_least_held_out_error(tmp_path):
    [penalty], training, folds = tuned(tmp_path, NUMERIC)
    x, y = training.matrix, training.cohort.outcomes
    errors = [
        np.mean((cross_val_predict(Ridge(one), x, y, cv=PredefinedSplit(folds)) - y) ** 2)
        for one in PENALTIES
    ]
    assert PENALTIES[0] < penalty == PENALTIES[np.argmin(errors)]
    np.testing.assert_allclose(training.risk, Ridge(penalty).fit(x, y).predict(x))


def test_each_cause_gets_the_penalty_of_the_best_cross_validated_partial_likelihood(tmp_path):
    frame = NOISY.assign(status=NOISY["status"].mask(NOISY["died"], "died"))
    (penalty, of_deaths), training, folds = tuned(tmp_path, TIMED | {"censored": ["none"]}, frame)
    x, y = training.matrix, training.cohort.outcomes

    def gain(one, rest):
        found = fit_cox(x[rest], y["time"][rest], y["status"][rest] == 1, one)
        whole, part = (
            PHReg(y["time"][rows], x[rows], y["status"][rows] == 1, ties="efron").loglike(found)
            for rows in (slice(None), rest)
        )
        return whole - part

    near = [penalty / 2, penalty, penalty * 2]
    assert np.argmax([sum(gain(one, folds != k) for k in range(10)) for one in near]) == 1
    assert of_deaths != penalty


def test_a_patients_other_rows_do_not_talk_the_penalty_down(tmp_path):
    frame = NOISY[:150].assign(outcome=np.random.default_rng(1).permutation(NOISY["outcome"][:150]))
    visits = frame.loc[frame.index.repeat(6)].assign(
        age=lambda rows: rows["age"] + np.arange(900) % 6
    )
    [together], [apart] = (
        tuned(tmp_path, {}, rows)[0] for rows in (visits, visits.assign(id=np.arange(900)))
    )
    assert together >= 8 * apart


def test_the_penalty_does_not_depend_on_patients_outside_the_training_rows(tmp_path):
    frame = NOISY.assign(part=np.resize(["train", "train", "calibration", "test"], 300))
    spoilt = frame.assign(
        outcome=frame["outcome"].where(frame["part"] == "train", frame["outcome"][::-1].to_numpy())
    )
    found = []
    for rows in (frame, spoilt):
        blocks = {"model": {"penalty": "cv"}, "split": {"column": "part"}}
        study, cohort, _ = study_on(rows, tmp_path, data=WIDE, **blocks)
        found.append(fit(study, cohort, 0).model.scorer.predictor)
    assert found[0] == found[1]


def test_a_single_event_can_be_cross_validated(tmp_path):
    frame = NOISY.assign(status=NOISY["status"].mask(NOISY.index == 0, "died"), part="train")
    frame.loc[200:, "part"] = ["calibration", "test"] * 50
    blocks = {"model": {"penalty": "cv"}, "split": {"column": "part"}}
    study, cohort, _ = study_on(frame, tmp_path, data=TIMED | {"censored": ["none"]}, **blocks)
    assert np.isfinite(fit(study, cohort, 0).scored.risk).all()


def test_a_log_is_the_same_as_a_column_of_logarithms(tmp_path):
    frame, risks = clinic(), []
    frame["part"] = np.resize(["train", "train", "calibration", "test"], 400)
    shapes = {"splines": ["marker"], "interactions": [["marker", "sex"]]}
    for rows, log in [(frame, ["Marker"]), (frame.assign(marker=np.log(frame["marker"])), [])]:
        blocks = {"model": shapes | {"log": log}, "split": {"column": "part"}}
        study, cohort, _ = study_on(rows, tmp_path, **blocks)
        risks.append(fit(study, cohort, 0).scored.risk)
    np.testing.assert_allclose(*risks, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "marker",
            r"model\.log: 'marker' is 0 in row 8, which is not positive .*1 more.*missing_values",
        ),
        ("sex", r"model\.log: 'sex' holds categories"),
        ("stay", r"model\.log: 'stay' is not a feature"),
    ],
)
def test_what_has_no_logarithm_stops_the_study(tmp_path, name, message):
    frame = clinic()
    frame.loc[[7, 300], "marker"] = [0, -0.5]
    study, cohort, _ = study_on(frame, tmp_path, model={"log": [name]})
    with pytest.raises(InputError, match=message):
        fit(study, cohort, 0)


def test_a_new_patient_whose_value_has_no_logarithm_is_refused_alone(tmp_path):
    study, cohort, _ = study_on(
        clinic(), tmp_path, data={"missing": "impute"}, model={"log": ["marker"]}
    )
    model, _, fitted = saved_model(study, cohort, tmp_path / "model")
    new = clinic()[:4]
    new.loc[1:, "marker"] = [0, -2, np.nan]
    scored = model.predict(new)
    assert scored["status"].tolist() == [
        "ok",
        "no logarithm of a value that is not positive in marker: '0'",
        "no logarithm of a value that is not positive in marker: '-2'",
        "ok",
    ]
    assert scored["risk"][0] == fitted.scored.risk[0] and scored["risk"][1:3].isna().all()

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import TIMED, followed, run_once, saved_model, study_on

import selcp
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.model.training import fit

FRAME, WORST = followed(), {"censoring": "worst_case"}
OUTSIDE = {"model": {"kind": "column", "column": "p"}}


def timed(folder, frame=FRAME, data=None, **blocks):
    return study_on(frame, folder, data=TIMED | (data or {}), **blocks)[:2]


def test_a_label_is_unknown_only_if_follow_up_ended_first(tmp_path):
    frame = FRAME.copy()
    cases = [
        (365, "relapse", False),
        (366, "relapse", False),
        (365, "none", False),
        (364, "none", False),
        (9, "none", True),
    ]
    frame.loc[:4, ["days", "status", "died"]] = cases
    cohort = timed(tmp_path, frame, {"competing": {"died": ["true"]}})[1]
    assert cohort.to_frame()["label"][:5].tolist() == [
        "event",
        "event_free",
        "event_free",
        np.nan,
        "event_free",
    ]


def test_dates_and_a_third_status_read_as_a_time_and_a_competing_column(tmp_path):
    expected = timed(tmp_path, data={"competing": {"died": ["true"]}})[1]
    start = pd.Timestamp("2005-01-13") + pd.to_timedelta(np.arange(900), "D")
    frame = FRAME.assign(
        seen=start.strftime("%d/%m/%Y"),
        left=start + pd.to_timedelta(FRAME["days"], "D"),
        status=FRAME["status"].mask(FRAME["died"], "dead"),
    )
    found = timed(tmp_path, frame, {"time": {"from": "seen", "to": "left"}, "censored": "none"})[1]
    np.testing.assert_array_equal(found.outcomes, expected.outcomes)


def test_the_time_and_status_are_not_among_the_other_columns(tmp_path):
    frame = FRAME[["id", "age", "days", "status", "died"]]
    assert timed(tmp_path, frame, {"features": None, "competing": {"died": "true"}})[
        1
    ].layout.features == ["age"]


@pytest.mark.parametrize(
    ("frame", "blocks", "message"),
    [
        (FRAME.eval("days = days - 9"), {}, "column 'days' holds '-.*a negative time"),
        (
            FRAME.assign(a="2021-02-13", b="2021-02-12"),
            {"data": {"time": {"from": "a", "to": "b"}}},
            "before the start in 'a'",
        ),
        (FRAME, {"data": {"horizon": 99_000}}, "past the end of follow-up.*latest"),
        (FRAME, {"data": {"horizon": 0.5}}, "nobody has the event by the horizon"),
        (FRAME.assign(status=FRAME["status"].mask(FRAME["died"], "dead")), {}, r"data\.censored"),
        (FRAME, {"data": {"competing": {"died": ["yes"]}}}, "no row of 'died' has 'yes'"),
        (FRAME, {"data": {"features": ["age", "days"]}}, r"data\.time 'days' is also a feature"),
        (FRAME, {"data": {"time": "Status"}}, r"data\.time.*a column of its own"),
        (FRAME, {"data": {"horizon": None}}, r"data\.horizon"),
        (FRAME, {"conformal": {"delta": 0.1}}, "censoring weighs them"),
        (FRAME, {"conformal": WORST | {"smoothing": True}}, "has no worst case"),
        (FRAME, {"risk": {"predictors": ["age"]}}, "censoring hides some"),
        (FRAME, {"model": {"kind": "logistic"}}, "or use cox"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_valid_form_is_refused_with_the_reason(tmp_path, frame, blocks, message):
    with pytest.raises(selcp.InputError, match=message):
        timed(tmp_path, frame, **blocks)


@pytest.mark.parametrize("censoring", ["weighted", "worst_case"])
def test_with_no_censoring_the_answers_are_those_of_two_classes(tmp_path, censoring):
    frame = followed(lost_after=1e12).assign(part=["calibration", "test"] * 450)
    frame["outcome"] = np.where(frame["days"] <= 365, "event", "event_free")
    blocks = OUTSIDE | {"split": {"column": "part"}}
    two = run_once(*study_on(frame, tmp_path, data={"event": "event"}, **blocks)[:2]).frame()
    found = run_once(*timed(tmp_path, frame, conformal={"censoring": censoring}, **blocks)).frame()
    columns = ["p_event", "p_event_free", "probability", "selected"]
    pd.testing.assert_frame_equal(found[columns], two[columns])
    assert found["set"].map(set).tolist() == two["set"].map(set).tolist()
    assert found["lower"].isna().all()


def test_weighted_p_values_follow_their_definition(tmp_path):
    study, cohort = timed(tmp_path)
    answered = run_once(study, cohort)
    known, own = answered.ranking.references, answered.ranking.batch.weights
    weights, values = known.extra["weight"], known.values["posterior"]
    assert own.min() > 1 and (weights[known.outcomes < 0] == 0).all()
    for j, y in product(range(40), (0, 1)):
        stranger = values >= answered.patients.scores["posterior"][j, y]
        groups = [(known.risk >= 0.5) == answered.sides.selected[j], known.outcomes == y]
        p = [(own[j] + weights[g & stranger].sum()) / (own[j] + weights[g].sum()) for g in groups]
        assert answered.own.p[j, y] == pytest.approx(max(p))


@pytest.mark.parametrize("method", ["split", "selective", "class_conditional", "selective_class"])
def test_the_worst_case_is_the_largest_p_value_of_any_labelling(tmp_path, method):
    blocks = OUTSIDE | {"conformal": WORST | {"methods": [method]}, "split": {"test": 15}}
    fitted = fit(*timed(tmp_path, FRAME[:55], **blocks), 0)
    answered, known = fitted.answer_test(), fitted.scored.take(fitted.split.calibration)
    labels, scores = known.cohort.labels.copy(), known.scores["posterior"]
    unknown, largest = np.flatnonzero(labels < 0), np.zeros((15, 2))
    assert 3 <= len(unknown) <= 12
    for guess in product((0, 1), repeat=len(unknown)):
        labels[unknown] = guess
        for j, y in product(range(15), (0, 1)):
            chosen = ((known.risk >= 0.5) == answered.sides.selected[j]) | (
                "selective" not in method
            )
            chosen &= (labels == y) | ("class" not in method)
            count = (
                scores[range(40), labels][chosen] >= answered.patients.scores["posterior"][j, y]
            ).sum()
            largest[j, y] = max(largest[j, y], (1 + count) / (1 + chosen.sum()))
    np.testing.assert_allclose(answered.own.p, largest)


def test_coverage_is_weighted_and_its_range_holds_every_labelling(tmp_path):
    study, cohort = timed(
        tmp_path, split={"test": 45}, conformal={"methods": ["split"], "alpha": 0.3}
    )
    answered = run_once(study, cohort)
    counts = PatientTallies.from_answers(answered, cohort).counts(breakdowns(cohort, []))
    table = coverage_table(counts, cohort.outcome).set_index("group")
    rows = answered.labelled_frame(("split", "posterior"))
    assert rows["covered"].isna().tolist() == rows["label"].isna().tolist()
    assert table.loc["all", "coverage"] == pytest.approx(
        np.average(rows["covered"].fillna(False), weights=rows["weight"])
    )
    labels, found = answered.cohort.labels.copy(), []
    unknown = np.flatnonzero(labels < 0)
    for guess in product((0, 1), repeat=len(unknown)):
        labels[unknown] = guess
        hit = answered.own.covers(labels)
        found.append([hit.mean(), hit[labels == 0].mean(), hit[labels == 1].mean()])
    ranges = table.loc[["all", "all/event_free", "all/event"], ["coverage_worst", "coverage_best"]]
    np.testing.assert_allclose(ranges.T, [np.min(found, axis=0), np.max(found, axis=0)])


@pytest.mark.parametrize(
    "blocks",
    [
        {"data": {"competing": {"died": ["true"]}}, "calls": {"rule_in": 0.3}},
        {"conformal": WORST | {"delta": 0.2}, "selection": {"rule": "tiers", "cuts": [0.3, 0.6]}},
        {"subgroups": ["sex"], "conformal": {"within_subgroups": True}, "split": {"folds": 5}},
        OUTSIDE | {"selection": {"rule": "top_k", "k": 20}},
        {"selection": {"rule": "sensitivity", "target": 0.8}},
    ],
)
def test_a_saved_model_gives_the_studys_answers(tmp_path, blocks):
    model, expected, fitted = saved_model(*timed(tmp_path, **blocks), tmp_path / "model")
    found = model.predict(FRAME[fitted.split.test].drop(columns=["days", "status"]))
    ordinary = (found["warning"] == "").to_numpy()
    for column in ["set", "p_event", "probability", "lower", "risk"]:
        assert (
            found[column][ordinary].map(str).tolist()
            == expected[column][ordinary].map(str).tolist()
        )
    assert ordinary.mean() > 0.95
    assert (
        len(pd.read_parquet(tmp_path / "model/calibration.parquet"))
        == fitted.split.calibration.sum()
    )


def test_the_estimator_takes_scikit_survivals_y_and_keeps_both_promises():
    def structured(frame):
        return np.rec.fromarrays([frame["status"] == "relapse", frame["days"]], names="cens,time")

    known, new, X = followed(3000, 1), followed(4000, 2, lost_after=1e12), ["age", "marker"]
    model = selcp.SelectiveSurvival(365, rule=selcp.Sensitivity(0.7))
    model.fit(FRAME[X], structured(FRAME)).conformalize(known[X], structured(known))
    answers, truth = model.predict_frame(new[X]), (new["days"] <= 365) * 1
    covered, selected = model.predict_set(new[X])[range(4000), truth], answers["selected"]
    assert (
        min(covered[rows].mean() for rows in (selected, ~selected, truth == 0, truth == 1)) > 0.87
    )
    assert (new["days"] >= model.predict_bound(new[X]))[selected].mean() == pytest.approx(
        0.9, abs=0.03
    )
    with pytest.raises(ValueError, match="censoring has changed"):
        model.set_params(censoring="worst_case").predict_set(new[X])
    assert selected[truth == 1].mean() == pytest.approx(0.7, abs=0.06)
    with pytest.raises(selcp.InputError, match="structured array"):
        model.fit(FRAME[X], FRAME["days"])

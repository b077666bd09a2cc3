import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import NUMERIC, TIMED, followed, saved_model, study_on
from scipy.special import expit, logit

import selcp
from selcp.cli.main import main
from selcp.conformal.scores import log_hazards
from selcp.evaluation.tables.chance import named_curves
from selcp.numerics.folds import deal_folds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PERCENT = {"column": "percent", "scale": "percent"}


def site(count, seed, intercept=-1.5, slope=0.6, lost_after=900):
    """A hospital whose true log odds are a straight line in those of the home clinic."""
    frame, rng = followed(count, seed), np.random.default_rng(seed + 1000)
    truth = expit(intercept + slope * logit(frame["p"].clip(0.001, 0.999)))
    ends = np.ceil(rng.exponential([-365 / np.log1p(-0.9999 * truth), [lost_after] * count]))
    return frame.assign(
        id=f"s{seed}-" + frame["id"],
        percent=(100 * frame["p"]).round(),
        outcome=np.where(rng.random(count) < truth, "ill", "well"),
        days=ends.min(axis=0),
        status=np.where(ends[0] <= ends[1], "relapse", "none"),
    )


def model_in(folder, **blocks):
    return saved_model(*study_on(site(1500, 0, 0, 1), folder, **blocks)[:2], folder / "model")[0]


def glm(event, old, kind, link, weights=None):
    family = sm.families.Binomial(link)
    design, offset = (sm.add_constant(old), None) if kind == "slope" else (old * 0 + 1, old)
    fit = sm.GLM(event * 1.0, design, family, offset=offset, var_weights=weights).fit(tol=1e-13)
    return [*fit.params, 1.0][:2]


@pytest.mark.parametrize("kind", ["intercept", "slope"])
@pytest.mark.parametrize(
    ("blocks", "certain", "edge"),
    [
        ({}, 1, 0),
        ({"risk": {}}, 1, 0),
        ({"risk": PERCENT, "selection": {"value": 50}}, 100, 0.005),
        ({"model": {"kind": "column"} | PERCENT, "selection": {"value": 50}}, 100, 0.005),
    ],
    ids=["own", "separate formula", "outside risk", "outside model"],
)
def test_the_update_is_a_logistic_regression_on_the_log_odds(tmp_path, kind, blocks, certain, edge):
    model, frame = model_in(tmp_path, **blocks), site(700, 1).query("marker < 12")
    model.recalibrate(frame, update=kind).save(tmp_path / "new")
    new = selcp.load(tmp_path / "new")
    old = logit((model.predict(frame)["risk"] / certain).clip(edge, 1 - edge))
    a, b = glm(frame["outcome"] == "ill", old, kind, sm.families.links.Logit())
    answers = new.predict(frame)
    np.testing.assert_allclose(answers["risk"] / certain, expit(a + b * old), atol=1e-7)
    assert answers["selected"].tolist() == (answers["risk"] >= 0.5 * certain).tolist()
    assert "measured, not proved" in new.about.caveats[0]


@pytest.mark.parametrize("kind", ["intercept", "slope"])
def test_for_a_time_it_is_a_weighted_regression_on_the_log_cumulative_hazard(tmp_path, kind):
    model, frame = model_in(tmp_path, data=TIMED), site(3000, 1).query("marker < 12")
    new, link = model.recalibrate(frame, update=kind), sm.families.links.CLogLog()
    update, old = (
        new.model.scorer.risk.update,
        link(model.predict(frame)["risk"].clip(None, 1 - 1e-8)),
    )
    event = (frame["status"] == "relapse") & (frame["days"] <= 365)
    # Censoring is unrelated to the inputs here, so Kaplan-Meier's weights are nearly selcp's.
    censoring = sm.SurvfuncRight(frame["days"], frame["status"] == "none")
    known = event | (frame["days"] >= 365)
    steps = np.searchsorted(censoring.surv_times, frame["days"].clip(None, 365))
    weights = 1 / np.append(1, censoring.surv_prob)[steps]
    expected = glm(event[known], old[known], kind, link, weights[known])
    assert [update.intercept, update.slope] == pytest.approx(expected, abs=0.02)
    unweighted = glm(event[known], old[known], kind, link)
    assert abs(unweighted[0] - expected[0]) > 0.1


def test_without_censoring_it_equals_that_regression(tmp_path):
    model, link = model_in(tmp_path, data=TIMED), sm.families.links.CLogLog()
    frame = site(600, 1, lost_after=1e9).query("marker < 7 and age < 80")
    old = link(model.predict(frame)["risk"])
    a, b = glm(frame["days"] <= 365, old, "slope", link)
    found = model.recalibrate(frame, update="slope").predict(frame)["risk"]
    np.testing.assert_allclose(found, link.inverse(a + b * old), atol=1e-6)


def test_no_reference_is_scored_by_an_update_that_saw_it(tmp_path):
    model, frame = model_in(tmp_path), site(200, 1).query("marker < 12")
    new, intake = model.recalibrate(frame, update="slope"), model.about.intake
    keys = intake.admit(intake.table_of(frame), []).cohort.keys
    folds = deal_folds(
        (frame["outcome"] == "well").to_numpy() * 1, 10, model.model.policy.seed, keys
    )
    old, event = (
        logit(model.predict(frame)["risk"].to_numpy()),
        frame["outcome"].to_numpy() == "ill",
    )
    expected = np.empty(len(frame))
    for fold in range(10):
        a, b = glm(event[folds != fold], old[folds != fold], "slope", sm.families.links.Logit())
        expected[folds == fold] = expit(a + b * old[folds == fold])
    references = new.model.references
    for found in (references.risk, references.extra["probability"]):  # kept in a random order
        np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)


@pytest.mark.parametrize("data", [{}, TIMED], ids=["classes", "time"])
def test_a_threshold_means_its_risk_at_the_new_site_and_coverage_holds(tmp_path, data):
    model = model_in(tmp_path, data=data, selection={"value": 0.2})
    new, later = model.recalibrate(site(2000, 1), update="slope"), site(8000, 2, lost_after=1e9)
    event = later["days"] <= 365 if data else later["outcome"] == "ill"

    def observed_near_threshold(one):
        return event[one.predict(later)["risk"].between(0.16, 0.24)].mean()

    assert observed_near_threshold(model) < 0.13
    assert observed_near_threshold(new) == pytest.approx(0.2, abs=0.04)
    assert new.check(later).verdict == "holds"


@pytest.mark.parametrize("competing", [{}, {"competing": {"died": ["True"]}}])
@pytest.mark.parametrize("intercept", [-1.5, 1.5])
def test_a_patients_curve_and_bound_follow_the_updated_risk(tmp_path, competing, intercept):
    model = model_in(tmp_path, data=TIMED | competing)
    new, frame = model.recalibrate(site(900, 1, intercept), update="slope"), site(500, 2)
    intake = new.about.intake
    scored = new.model.scorer.score(intake.admit(intake.table_of(frame), []).cohort)
    curves = scored.cause_hazards.risk_curves(log_hazards(scored.scores))
    np.testing.assert_allclose(curves[:, -1], scored.risk, atol=1e-4)
    assert (new.predict(frame).query("risk > 0.101")["lower"].dropna() < 365).all()


def test_an_update_replaces_the_last_and_its_patients_stay_known(tmp_path):
    model, first, second = model_in(tmp_path), site(500, 1), site(500, 2)
    child = model.recalibrate(first, update="slope")
    again, direct = (one.recalibrate(second, update="intercept") for one in (child, model))
    pd.testing.assert_series_equal(again.predict(first)["risk"], direct.predict(first)["risk"])
    kept = child.recalibrate(second)
    assert (kept.model.scorer, kept.about.caveats) == (child.model.scorer, [])
    for use in (kept.check, kept.recalibrate):
        with pytest.raises(selcp.InputError, match="used to update"):
            use(first[:300])
    assert child.recalibrate(pd.concat([first, second]), update="slope").parent_id


@pytest.mark.parametrize(
    ("blocks", "frame", "cause"),
    [
        ({"data": NUMERIC}, site(200, 1), "a number as its outcome"),
        ({"data": {"outcome": "stage", "event": "late"}}, site(200, 1), "several classes"),
        ({"risk": {"column": "grade"}, "selection": {"value": 3}}, site(200, 1), "another score"),
        ({}, site(400, 1, 0, -1), "would reverse the model"),
        ({}, site(60, 1, -5), "at least 5 patients"),
        ({}, site(60, 1, 0, 100), "do not determine the slope"),
    ],
)
def test_what_cannot_be_updated_is_refused(tmp_path, blocks, frame, cause):
    with pytest.raises(selcp.InputError, match=cause):
        model_in(tmp_path, **blocks).recalibrate(frame, update="slope")


def test_the_command_prints_the_update(tmp_path, capsys, monkeypatch):
    model_in(tmp_path)
    monkeypatch.chdir(tmp_path)
    site(300, 1).to_csv("site.csv")
    main(["recalibrate", "model", "site.csv", "-o", "new", "--update", "intercept"])
    printed = capsys.readouterr().out
    assert "logit(new) = -1." in printed and "+ 1 × logit(old)" in printed


@pytest.mark.parametrize("data", [{}, TIMED], ids=["classes", "time"])
def test_the_saved_formula_gives_the_updated_risk(tmp_path, data):
    new = model_in(tmp_path, data=data).recalibrate(site(500, 1), update="slope")
    new.save(tmp_path / "new")
    table, frame = pd.read_csv(tmp_path / "new/formula.csv"), site(20, 2)
    terms = frame.assign(**{"(intercept)": 1, **pd.get_dummies(frame[["sex"]], prefix_sep="=")})
    old, (a, b) = table[:-2], table["coefficient"][-2:]
    linear = terms[old["term"]].astype(float) @ old["coefficient"].to_numpy()
    if data:
        baseline = pd.read_csv(tmp_path / "new/baseline_hazard.csv")["cumulative_hazard"].iloc[-1]
        expected = 1 - np.exp(-np.exp(a + b * (np.log(baseline) + linear)))
    else:
        expected = expit(a + b * linear)
    np.testing.assert_allclose(new.predict(frame)["risk"], expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["intercept", "slope"])
@pytest.mark.parametrize(
    "blocks",
    [
        {"selection": {"rule": "sensitivity", "target": 0.95}},
        {"selection": {"rule": "top_share", "share": 0.3}, "data": TIMED},
        {"selection": {"rule": "sensitivity", "target": 0.9}, "data": {"features": ["grade"]}},
    ],
    ids=["sensitivity", "a share, of a time", "tied risks"],
)
def test_a_learnt_threshold_flags_the_same_patients_after_any_update(tmp_path, blocks, kind):
    model, frame, later = (
        model_in(tmp_path, **blocks),
        site(900, 1).query("marker < 9"),
        site(900, 2),
    )
    once = model.recalibrate(frame, update=kind)
    before = model.predict(later)
    for new in (once, once.recalibrate(frame, update="intercept")):
        after, known = new.predict(later), new.model.references
        assert after["risk"].mean() < 0.8 * before["risk"].mean()
        pd.testing.assert_series_equal(after["selected"], before["selected"])
        flagged = (known.risk >= new.model.policy.rule.value).sum()
        assert flagged == model.predict(frame)["selected"].sum()


def test_a_rate_that_everyone_at_the_site_meets_is_refused_and_can_be_changed(tmp_path):
    model, frame = model_in(tmp_path, calls={"rule_out": 0.2}), site(3000, 1, -3.8, 1)
    with pytest.raises(selcp.InputError, match=r"ruling out everyone would meet.*--rule-out"):
        model.recalibrate(frame)
    assert "call" not in model.recalibrate(frame, rule_out=0).predict(frame)
    later = site(3000, 2, -3.8, 1)
    ruled_out = model.recalibrate(frame, rule_out=0.02).predict(later)["call"] == "rule_out"
    assert ruled_out.mean() > 0.2 and ruled_out[later["outcome"] == "ill"].mean() < 0.3


@pytest.mark.parametrize(
    ("line", "blocks", "steps"),
    [
        ((0, 0.4), {"data": TIMED}, None),
        ((0, 0.4), {"subgroups": ["sex"], "conformal": {"within_subgroups": True}}, ["slope"] * 2),
        (None, {}, ["bends"]),
    ],
)
def test_the_formula_gives_a_corrected_chance(tmp_path, line, blocks, steps):
    frame = site(4000, 1, *line or (0, 1))
    if line is None:
        frame["outcome"] = frame["outcome"].mask((frame["p"] < 0.5) & (frame.index % 3 == 0), "ill")
    new = model_in(tmp_path, **blocks).recalibrate(frame)
    assert steps in (None, [curve.maps[0].step for _, curve in named_curves(new.model)])
    answers = new.predict(frame).assign(sex=frame["sex"]).query("status == 'ok'")
    formula = new.formula()["formula"].query("scale == 'log odds of the chance'")
    assert formula["outcome"].nunique() == len(steps or [1])
    for outcome, rows in formula.groupby("outcome"):
        whose = answers[[outcome in ("chance", f"chance (sex={sex})") for sex in answers["sex"]]]
        figures = [
            [float(n) for n in re.findall(r"-?\d+\.[\de-]+", words)] for words in rows["definition"]
        ]
        z = logit(whose["risk"].clip(*figures[1]))
        terms = [z * 0 + 1, z, *(np.maximum(z - knot, 0) for (knot,) in figures[2:])]
        by_hand = expit(rows["coefficient"].to_numpy() @ np.array(terms))
        assert len(whose) > 1000 and by_hand == pytest.approx(whose["probability"], abs=1e-8)

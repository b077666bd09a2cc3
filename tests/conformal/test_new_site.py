"""The guarantee that holds on average over new sites."""

import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import NUMERIC, TIMED, batch, calibration, saved_model, sets
from scipy import stats
from simulated_sites import NEW_SITE, network, sited_study, unequal

from selcp.cohort.feasibility import check_cohort
from selcp.errors import InputError
from selcp.evaluation.coverage import coverage_table, pooled_table
from selcp.evaluation.held_out import held_out_predictions
from selcp.evaluation.replicates import replicate, share_tested
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.model import training
from selcp.model.training import fit


def of_sites(sites, risk, values, labels=None):
    known = calibration(risk, values, labels)
    return replace(known, extra=known.extra | {"site": np.asarray(sites, dtype=float)})


@pytest.mark.parametrize("method", ["selective", "class_conditional"])
def test_each_site_weighs_1_within_each_reference_set(method):
    rng = np.random.default_rng(0)
    sites = np.repeat(np.arange(15), unequal(15))
    risk, values, labels = (
        rng.random(len(sites)),
        rng.random(len(sites)),
        rng.integers(2, size=len(sites)),
    )
    new, scores = rng.random(20), rng.random((20, 2))
    found = sets(of_sites(sites, risk, values, labels), batch(new), scores, method).p
    for (patient, label), p in np.ndenumerate(found):
        peers = labels == label
        if method == "selective":
            peers = (risk >= 0.5) == (new[patient] >= 0.5)
        each = [values[peers & (sites == site)] for site in set(sites[peers])]
        above = sum(Fraction(int((own >= scores[patient, label]).sum()), len(own)) for own in each)
        assert p == pytest.approx(float((above + 1) / (len(each) + 1)))


@pytest.mark.parametrize("seed", range(10))
def test_nine_sites_can_rule_a_label_out_and_eight_cannot(seed):
    for count in (8, 9):
        sites = np.repeat(np.arange(count), unequal(count, seed))
        known = of_sites(sites, np.ones(len(sites)), np.random.default_rng(seed).random(len(sites)))
        found = sets(known, batch([1.0]), np.array([[0.0, 2.0]]))
        assert found.keep.tolist() == [[True, count == 8]] and found.fewest_references[0] == count


@pytest.mark.parametrize("split", [{}, {"folds": 10}, {"test": 5, "calibration": 12}])
def test_no_site_is_in_two_parts_or_folds(tmp_path, split):
    study, cohort = sited_study(network(unequal(40)), tmp_path, conformal=NEW_SITE, split=split)
    drawn = fit(study, cohort, 1).split
    frame = drawn.to_frame(cohort).assign(site=cohort.sites).drop(columns="row").drop_duplicates()
    assert frame["site"].is_unique
    assert (frame["part"] == "test").sum() == split.get("test", 8)
    if "folds" not in split:
        assert (frame["part"] == "calibration").sum() == split.get("calibration", 13)


def test_held_out_predictions_and_a_chosen_penalty_keep_sites_whole(tmp_path, monkeypatch):
    study, cohort = sited_study(
        network(unequal(30)),
        tmp_path,
        conformal=NEW_SITE,
        model={"kind": "logistic", "penalty": "cv"},
    )
    fits, divide = [], training.divide_rest
    monkeypatch.setattr(training, "divide_rest", lambda *a: fits.append(a[1]) or divide(*a))
    assert held_out_predictions(study, cohort)["risk"].notna().all() and len(fits) == 5
    assert all(not set(cohort.sites[s.test]) & set(cohort.sites[~s.test]) for s in fits)


@pytest.mark.parametrize("data", [{}, NUMERIC, TIMED])
def test_measured_coverage_is_the_mean_over_the_sites_that_have_the_group(tmp_path, data):
    study, cohort = sited_study(network(unequal(60)), tmp_path, data, conformal=NEW_SITE)
    answered = fit(study, cohort, 0).answer_test()
    counts = PatientTallies.from_answers(answered, cohort).counts(breakdowns(cohort, []))
    table = coverage_table(counts, cohort.outcome)
    for key in answered.answers:
        rows = answered.labelled_frame(key).assign(site=answered.cohort.sites, w=answered.weights)
        rows = rows[rows["selected"] & (rows["w"] > 0)]
        sums = rows.assign(hit=rows["covered"] * rows["w"]).groupby("site")[["hit", "w"]].sum()
        row = table.query("method == @key[0] and score == @key[1] and group == 'selected'").iloc[0]
        assert (row["sites"], row["coverage"]) == pytest.approx(
            (len(sums), (sums["hit"] / sums["w"]).mean())
        )
    if data is TIMED:
        assert (answered.ranking.batch.weights == 1).all() and row["bound_coverage"] > 0.8


def test_the_interval_is_across_sites_however_many_patients_or_replicates(tmp_path):
    study, cohort = sited_study(
        network([150] * 60, spread=1.5), tmp_path, NUMERIC, conformal=NEW_SITE | {"alpha": 0.4}
    )
    answered = fit(study, cohort, study.seed).answer_test()
    each = (
        answered.labelled_frame(study.conformal.answer)
        .groupby(answered.cohort.sites)["covered"]
        .mean()
    )
    counts = replicate(study, cohort, range(10)).query("group == 'all' and method == 'selective'")
    one = coverage_table(counts.head(1), cohort.outcome).iloc[0]
    student = np.ptp(stats.ttest_1samp(each.astype(float), 0).confidence_interval())
    assert one["ci_high"] - one["ci_low"] == pytest.approx(student, rel=0.15)
    pooled = pooled_table(counts, cohort.outcome, share_tested(study, cohort), {"all": 9000}).iloc[
        0
    ]
    ever_tested = 9000 * (1 - 0.8**10)  # each replicate tests a fifth
    assert (pooled["sites"], pooled["patients"]) == pytest.approx((60, ever_tested))
    assert 0.3 * student < pooled["ci_high"] - pooled["ci_low"] < student


def test_a_saved_model_needs_no_site_and_names_none(tmp_path):
    frame = network(unequal(40))
    study, cohort = sited_study(frame, tmp_path, conformal=NEW_SITE)
    model, answers, _ = saved_model(study, cohort, tmp_path / "model")
    again = model.predict(frame.iloc[answers["row"] - 1][["id", "age", "marker"]])
    assert again["p_ill"].tolist() == pytest.approx(answers["p_ill"].tolist())
    assert again["references"].max() <= 13
    files = [path for path in (tmp_path / "model").rglob("*") if path.is_file()]
    assert not any(b"H001" in path.read_bytes() for path in files)


@pytest.mark.parametrize("split", [{}, {"folds": 5}, {"train": 0.3, "test": 0.1}])
def test_too_few_sites_are_told_how_many_it_takes(tmp_path, split):
    def check(count):
        study, cohort = sited_study(
            network([20] * count), tmp_path, conformal=NEW_SITE, split=split
        )
        check_cohort(study, cohort)
        return len(set(cohort.sites[fit(study, cohort, 0).split.calibration]))

    with pytest.raises(InputError, match="needs 9 sites") as refusal:
        check(6)
    takes = int(re.search(r"it takes (\d+) sites", str(refusal.value))[1])
    assert check(takes) == 9
    with pytest.raises(InputError, match="leaves 8"):
        check(takes - 1)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"conformal": {"delta": 0.1}}, "conformal.delta has no guarantee"),
        ({"conformal": {"smoothing": True}}, "conformal.smoothing has no"),
        ({"conformal": {"quantile": "interpolated"}}, "interpolated has no"),
        ({"conformal": {"methods": ["full"]}, "model": {"kind": "kde"}}, "the method full has no"),
        ({"conformal": {"censoring": "worst_case"}, "data": TIMED}, "worst_case has no"),
        ({"calls": {"rule_out": 0.1}}, "calls have no guarantee"),
        ({"selection": {"rule": "top_k", "k": 5}}, "selection.rule top_k"),
        ({"selection": {"rule": "top_share", "share": 0.2, "of": "calibration"}}, "rule top_share"),
        ({"split": {"test": {"ill": 5, "well": 5}}}, "split.test by label has no"),
        ({"data": {"site": None}}, "name its column in data.site"),
        ({"split": {"column": "stage", "holdout": ["late"]}}, "is in two parts"),
    ],
)
def test_what_has_no_form_at_a_new_site_is_refused(tmp_path, blocks, message):
    blocks = blocks | {"conformal": NEW_SITE | blocks.get("conformal", {})}
    with pytest.raises(InputError, match=message):
        check_cohort(*sited_study(network([10] * 30), tmp_path, **blocks))

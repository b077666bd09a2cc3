"""The cut-offs against the procedure as it is published, walked one risk at a time."""

import math

import numpy as np
import pytest
from helpers import TIMED, clinic, followed, saved_model, study_on
from scipy.stats import beta, binom, binomtest

from selcp import make_calls
from selcp.conformal.cutoffs import Candidates, starts
from selcp.model.training import fit
from selcp.report.calls import cutoff_text


def walked(risk, is_wrong, rate, delta=0.1, weights=None, at_horizon=None):
    """The loosest certified cut-off for calling low risks, or None."""
    steps = []
    for cut in sorted(set(risk)):
        called = risk <= cut
        if weights is None:
            steps.append((cut, called.sum(), binom.cdf(is_wrong[called].sum(), called.sum(), rate)))
        elif (w := weights[called]).any():
            m = w.sum() ** 2 / (w @ w)
            m = m if at_horizon is None else min(m, w.sum() / at_horizon[called].mean())
            e = m * np.average(is_wrong[called], weights=w)
            steps.append((cut, m, beta.sf(rate, e + 1, m - e) if m - e > 1e-9 else 1))

    def fewest(level):
        return math.ceil(math.log(level) / math.log(1 - rate))

    n = max(m for _, m, _ in steps)
    count = max([1, *(j for j in range(1, 30) if fewest(delta / j) * 2 ** (j - 1) <= n)])
    waiting, level, found = [fewest(delta / count) * 2**j for j in range(count)], 0, None
    for cut, m, p in steps:
        while waiting and m >= waiting[0] - 1e-9:
            level, waiting = level + delta / count, waiting[1:]
        found, level = (cut, level) if 0 < level >= p else (found, 0)
    return found


@pytest.mark.parametrize("seed", range(30))
def test_calls_equal_the_walk_with_and_without_ties(seed):
    rng = np.random.default_rng(seed)
    count, rate = rng.choice([40, 150, 600]), rng.choice([0.05, 0.1, 0.2])
    known = rng.normal(size=count).round(rng.choice([0, 1, 3]))
    is_event, confidence = rng.logistic(size=count) < 3 * known, rng.choice([0.8, 0.9, 0.99])
    new = np.append(known, np.linspace(-4, 4, 50))
    low = walked(known, is_event, rate, 1 - confidence)
    high = walked(-known, ~is_event, rate, 1 - confidence)
    out = new <= (-np.inf if low is None else low)
    into = -new <= (-np.inf if high is None else high)
    found = make_calls(known, is_event, new, rule_in=rate, rule_out=rate, confidence=confidence)
    expected = np.select([out & ~into, into & ~out], ["rule_out", "rule_in"], "review")
    assert found.tolist() == expected.tolist()


def test_one_early_error_does_not_end_the_walk():
    known = np.arange(1000.0)
    calls = make_calls(known, (known == 3) | (known > 700), [300.0], rule_out=0.05)
    assert calls.tolist() == ["rule_out"]


def test_a_rate_of_five_percent_needs_45_faultless_patients_or_72_of_a_thousand():
    assert (starts(0.05, 0.1, 50), starts(0.05, 0.1, 1000)[0]) == ([45], 72)
    for faultless, call in ((44, "review"), (45, "rule_out")):
        known = np.arange(60.0)
        assert make_calls(known, known >= faultless, [0.0], rule_out=0.05)[0] == call


@pytest.mark.parametrize("censoring", ["weighted", "worst_case"])
@pytest.mark.parametrize("seed", range(3))
def test_a_models_cutoffs_allow_for_its_censored_patients(tmp_path, censoring, seed):
    study, cohort, _ = study_on(
        followed(3000, seed, lost_after=600 if censoring == "weighted" else 8000),
        tmp_path,
        data=TIMED,
        calls={"rule_in": 0.2, "rule_out": 0.3},
        conformal={"censoring": censoring},
        split={"train": 0.3},
    )
    fitted = fit(study, cohort, seed)
    known, model = fitted.scored.take(fitted.split.calibration), fitted.model
    risk, labels, weights, at_horizon = known.risk, known.cohort.labels, None, None
    if censoring == "weighted":
        weights = model.references.weights
        at_horizon = cohort.outcome.answers.own_weights(model.references.fitted, known)
        assert (weights[labels < 0] == 0).all() and (labels < 0).mean() > 0.2
    assert model.cutoffs.certified == {
        "rule_out": walked(risk, labels != 0, 0.3, weights=weights),
        "rule_in": -walked(-risk, labels != 1, 0.2, weights=weights, at_horizon=at_horizon),
    }


def test_the_tightest_rate_is_the_first_on_the_grid_that_calls_anyone():
    rng = np.random.default_rng(0)
    risk = rng.random(120)
    is_event = rng.random(120) < risk
    found = Candidates.of(risk, 1, is_event, np.ones(120)).tightest_rate(0.1)
    rates = np.arange(1, 100) / 200
    assert found == next(rate for rate in rates if walked(risk, is_event, rate) is not None)
    noise = Candidates.of(risk[:20], 1, np.arange(20) % 2 == 0, np.ones(20))
    assert math.isnan(noise.tightest_rate(0.1))


def test_a_printed_cutoff_calls_nobody_whom_the_exact_one_would_not():
    assert cutoff_text({"cutoff": 0.12389, "calls_risks": "at or below"}) == "0.123 or less"
    assert cutoff_text({"cutoff": 0.12311, "calls_risks": "at or above"}) == "0.124 or more"
    assert cutoff_text({"cutoff": 40.0, "calls_risks": "at or above"}) == "40 or more"


def test_a_patient_who_earns_both_calls_is_reviewed():
    known = np.arange(1000.0)
    calls = make_calls(known, known >= 500, np.arange(0, 1000, 5), rule_in=0.3, rule_out=0.3)
    assert (calls[0], calls[100], calls[-1]) == ("rule_out", "review", "rule_in")


@pytest.mark.parametrize("rates", [{"rule_out": 0.05}, {"rule_out": 0.1}, {"rule_in": 0.96}])
def test_a_rate_that_one_call_for_everyone_would_meet_is_refused(rates):
    known = np.arange(1000.0)
    with pytest.raises(ValueError, match="everyone would meet"):
        make_calls(known, known >= 950, known, **rates)


@pytest.mark.parametrize(("is_event", "rate"), [(["ill", "well"], 0.1), ([1, 2], 0.1), ([0, 1], 5)])
def test_calls_refuse_outcomes_or_rates_that_they_would_misread(is_event, rate):
    with pytest.raises(ValueError, match=r"True or False|between 0 and 1"):
        make_calls([0.1, 0.9], is_event, [0.5], rule_in=rate)


def test_a_patient_with_a_doubtful_value_is_not_called(tmp_path):
    study, cohort, _ = study_on(clinic(1500), tmp_path, calls={"rule_out": 0.3})
    model = saved_model(study, cohort, tmp_path / "model")[0]
    patients = {"age": [45, 4.5], "marker": [2.0, 2.0], "sex": ["male", "male"]}
    assert model.predict(patients)["call"].tolist() == ["rule_out", "review"]


def test_a_check_counts_the_wrong_calls_and_fails_when_they_are_too_many(tmp_path):
    study, cohort, _ = study_on(clinic(1500), tmp_path, calls={"rule_out": 0.3})
    model, later = saved_model(study, cohort, tmp_path / "model")[0], clinic(600, seed=1)
    later = later[model.predict(later)["status"] == "ok"].reset_index(drop=True)
    assert model.check(later).failed_calls == []
    later.loc[::3, "outcome"] = "ill"
    checked, called = model.check(later), model.predict(later)["call"] == "rule_out"
    row, wrong = checked.calls.iloc[0], (later["outcome"][called] == "ill").sum()
    exact = binomtest(wrong, called.sum()).proportion_ci()
    assert (row["called"], row["n_wrong"]) == (called.mean(), wrong)
    assert row[["wrong", "ci_low", "ci_high"]].tolist() == pytest.approx(
        [wrong / called.sum(), *exact]
    )
    assert checked.failed_calls == ["rule_out"] and checked.needs_attention

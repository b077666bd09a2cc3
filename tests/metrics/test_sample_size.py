"""Riley's criteria, against the worked examples of R's pmsampsize and against simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import NUMERIC, TIMED, followed, study_on
from sklearn.metrics import roc_auc_score

from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tables.sample_size import SampleSize, sample_size_table
from selcp.metrics import FollowUp, censored, sample_size
from selcp.model.training import fit
from selcp.report.modelling import sample_size_sentence
from selcp.survival.cox import PartialLikelihood, fit_cox

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_published_examples():
    assert list(sample_size.for_two_classes(24, 0.288, 0.174).values()) == [623, 662, 221]
    of_time = sample_size.for_time(30, 0.051, 0.1346, -np.expm1(-0.065 * 2))
    assert (of_time["shrinkage"], of_time["optimism"]) == (5143, 1039)
    assert list(sample_size.for_number(25, 0.2).values()) == [918, 401, 259]


def test_that_many_patients_give_the_overall_risk_of_a_time_to_five_points():
    rng, risk = np.random.default_rng(0), -np.expm1(-0.4)
    patients = int(sample_size.for_time(1, 0.2, -np.expm1(-0.8), risk)["overall risk"])
    times = rng.exponential(1 / 0.4, (4000, patients))
    estimates = -np.expm1(-(times < 2).sum(axis=1) / np.minimum(times, 2).sum(axis=1))
    assert np.mean(np.abs(estimates - risk) <= 0.05) == pytest.approx(0.955, abs=0.012)


def test_that_many_patients_give_the_mean_to_a_tenth():
    patients = sample_size.for_number(3, 0.36, variation=2)["mean"]
    assert 1.96 * 2 * 0.8 / np.sqrt(patients) == pytest.approx(0.1, rel=0.001)


@pytest.mark.parametrize(("gap", "prevalence"), [(0.5, 0.5), (1.73, 0.174), (3, 0.03)])
def test_the_r2_of_an_auroc_is_that_of_a_large_fit(gap, prevalence):
    rng, y = np.random.default_rng(1), np.arange(100_000) < prevalence * 100_000
    x = rng.normal(gap * y)
    found = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    expected = -np.expm1(-found.llr / len(y))
    assert sample_size.r2_of_classes(roc_auc_score(y, x), prevalence) == pytest.approx(
        expected, 0.02
    )


@pytest.mark.parametrize(
    ("spread", "horizon", "end"), [(0.5, 0.2, 0.2), (1, 0.1, 1), (2, 0.05, 0.3)]
)
def test_the_r2_of_an_auroc_at_a_horizon_is_that_of_a_large_cox_fit(spread, horizon, end):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(100_000, 1))
    time = rng.exponential(np.exp(-spread * x[:, 0]))
    likelihood = PartialLikelihood(x, np.minimum(time, end), time < end)
    gain = likelihood.loss(np.zeros(1)) - likelihood.loss(
        fit_cox(x, np.minimum(time, end), time < end, 0)
    )
    auroc = roc_auc_score(time < horizon, x)
    found = sample_size.r2_of_time(auroc, np.mean(time < end), np.mean(time < horizon))
    assert found == pytest.approx(-np.expm1(-2 * gain / len(x)), rel=0.04)


@pytest.mark.parametrize("share", [0.001, 0.3, 0.999])
def test_a_better_model_never_needs_more_patients(share):
    aurocs = [0, 0.5, 0.51, 0.7, 0.9, 0.99, 1]
    for needs in (
        [
            sample_size.for_two_classes(9, sample_size.r2_of_classes(a, share), share)
            for a in aurocs
        ],
        [
            sample_size.for_time(9, sample_size.r2_of_time(a, share, share / 2), share, share / 2)
            for a in aurocs
        ],
        [sample_size.for_number(9, r2) for r2 in (-1, 0, 0.01, 0.3, 0.99, 1)],
    ):
        largest = [max(need.values()) for need in needs]
        assert (
            largest == sorted(largest, reverse=True) and np.isinf(largest[0]) and largest[-1] < 1e5
        )


def judged(folder, count, noise=0, data=None, **blocks):
    columns = pd.DataFrame(np.random.default_rng(0).normal(size=(count, noise))).add_prefix("x")
    data = {"features": ["age", "marker", *columns]} | (data or {})
    study, cohort, _ = study_on(followed(count).join(columns), folder, data=data, **blocks)
    assert SampleSize().applies(study)
    fitted = fit(study, cohort, 0)
    held_out = ValidationSet.of(fitted.scored.take(~fitted.split.train), 1, 1)
    return sample_size_table(fitted.scored.take(fitted.split.train), held_out)


@pytest.mark.parametrize("data", [{}, TIMED, NUMERIC])
def test_a_run_says_whether_its_patients_are_enough_for_its_terms(tmp_path, data):
    small, large = judged(tmp_path, 150, 28, data), judged(tmp_path, 1500, 0, data)
    assert small.iloc[-1][["answer", "fitted", "parameters"]].tolist() == ["no", 72, 30]
    assert "It had 72 patients for 30 parameters" in sample_size_sentence(small)
    assert set(large["answer"]) == {"yes"}


def test_a_cohort_is_too_small_only_if_the_upper_limit_says_so_too(tmp_path):
    sizes = [judged(tmp_path, count, 14).iloc[-1] for count in range(880, 1200, 20)]
    assert {whole["answer"] for whole in sizes} == {"no", "unclear", "yes"}
    for whole in sizes:
        assert (whole["answer"] == "no") == (whole["needed_at_best"] > whole["fitted"])
        assert (whole["answer"] == "yes") == (whole["needed"] <= whole["fitted"])


def test_parameters_are_the_fitted_coefficients(tmp_path):
    for data, blocks, parameters in [
        ({}, {"model": {"splines": ["age"], "interactions": [["age", "marker"]]}}, 8),
        ({}, {"pca": {"components": 2}}, 2),
        ({}, {"risk": {"predictors": ["age"]}}, 1),
        ({"outcome": "stage", "event": "late"}, {}, 5),
    ]:
        assert judged(tmp_path, 200, 3, data, **blocks)["parameters"][0] == parameters


@pytest.mark.parametrize(
    "blocks",
    [
        {"model": {"kind": "kde"}},
        {"model": {"kind": "column", "column": "p"}},
        {"risk": {"column": "p"}},
    ],
)
def test_it_is_not_asked_of_a_risk_without_fitted_coefficients(tmp_path, blocks):
    assert not SampleSize().applies(study_on(followed(100), tmp_path, **blocks)[0])


def test_a_time_counts_the_events_of_all_follow_up_and_the_risk_at_the_horizon():
    # A tenth are lost at once. Of the rest, a fifth have the event by the horizon and more later.
    time, status = (
        np.repeat([0.5, 1, 3, 4], [100, 180, 320, 400]),
        np.repeat([0, 1, 1, 0], [100, 180, 320, 400]),
    )
    expected = sample_size.for_time(8, sample_size.r2_of_time(0.7, 0.5, 0.2), 0.5, 0.2)
    assert censored.patients_needed(8, 0.7, FollowUp(time, status, 2.0)) == expected

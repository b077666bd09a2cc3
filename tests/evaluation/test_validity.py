"""A short, seeded run of `make validate`."""

import pytest
from calls import call_checks, fitted_call_checks, observed_cutoffs
from censored import censored_checks
from checks import coverage_checks

REPEATS = 60
WITHIN = {"subgroups": ["site"], "conformal": {"within_subgroups": True}}


@pytest.mark.parametrize(
    ("scenario", "numeric", "changes"),
    [
        ("growing noise", False, {}),
        ("growing noise", False, WITHIN),
        ("growing noise", True, {"selection": {"rule": "top_share", "share": 0.3, "of": "pooled"}}),
        ("heavy ties", False, {"conformal": {"smoothing": True}}),
        ("rare class", False, {"selection": {"rule": "tiers", "cuts": [0.25, 0.55]}}),
        ("repeated patients", True, {"selection": {"rule": "top_k", "k": 10}}),
        ("growing noise", True, {"split": {"test": 60, "folds": 5}}),
        (
            "growing noise",
            True,
            {"selection": {"rule": "any", "conditions": [{"column": "site", "is": 1}]}},
        ),
        ("poor model", False, {"selection": {"rule": "sensitivity", "target": 0.8}}),
    ],
)
def test_every_promise_holds(scenario, numeric, changes):
    checks = coverage_checks(scenario, numeric, changes, REPEATS)
    assert checks
    assert [str(check) for check in checks if check.too_low or check.too_high] == []


@pytest.mark.parametrize("truth", ["calibrated", "flat just past the rate", "tied"])
def test_calls_hold_their_rate_and_the_observed_cutoff_does_not(truth):
    assert not any(check.too_high for check in call_checks(truth, 1000, 300))
    assert all(check.too_high for check in call_checks(truth, 1000, 300, observed_cutoffs))


def test_calls_hold_their_rate_under_censoring_unless_the_censored_are_dropped():
    assert not any(check.too_high for check in fitted_call_checks("heavy", {}, 25))
    assert any(check.too_high for check in fitted_call_checks("heavy", {}, 25, "drops"))


@pytest.mark.parametrize(
    ("scenario", "numeric", "method", "held_to"),
    [
        ("growing noise", True, "split", "selective"),
        ("rare class", False, "selective", "class_conditional"),
    ],
)
def test_a_method_fails_the_promise_that_it_does_not_make(scenario, numeric, method, held_to):
    changes = {"conformal": {"methods": [method]}}
    assert any(
        check.too_low for check in coverage_checks(scenario, numeric, changes, REPEATS, held_to)
    )


@pytest.mark.parametrize(
    ("name", "censoring"),
    [
        ("heavy", "weighted"),
        ("risk-dependent", "weighted"),
        ("competing", "weighted"),
        ("informative", "worst_case"),
    ],
)
def test_sets_and_bounds_hold_under_censoring(name, censoring):
    checks = censored_checks(name, {"conformal": {"censoring": censoring}}, 25)
    assert len(checks) == 6
    assert [str(check) for check in checks if check.too_low] == []


@pytest.mark.parametrize("mistake", ["drops", "clears"])
def test_ignoring_censoring_fails(mistake):
    checks = censored_checks("heavy", {"conformal": {"methods": ["selective"]}}, 25, mistake)
    assert any(check.too_low for check in checks)

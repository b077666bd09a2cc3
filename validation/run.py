"""Every rule, method and outcome type on hard data, and controls that must fail."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
from calls import TRUTHS, call_checks, fitted_call_checks, observed_cutoffs
from censored import WEIGHTED, censored_checks
from checks import ALPHA, Check, coverage_checks, pac_checks
from cohorts import SCENARIOS
from pooled import comparison_interval_checks, coverage_interval_checks
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from selcp.conformal.rules import Sides, TopK
from selcp.numerics.arrays import Array

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
RULES = [
    {"rule": "threshold", "value": 0.5},
    {"rule": "tiers", "cuts": [0.25, 0.55]},
    {"rule": "top_k", "k": 10},
    *(
        {"rule": "top_share", "share": 0.3, "of": of}
        for of in ("train", "calibration", "test", "pooled")
    ),
]


class NaiveTopK(TopK):
    """Takes the references from T_(k), the last patient selected, instead of T_(k+1)."""

    name = "naive_top_k"

    def sides(self, calibration: Array, test: Array) -> Sides:
        right = super().sides(calibration, test)
        return replace(
            right, references=[right.references[0], calibration >= np.sort(test)[-self.k]]
        )


class NoReferences(TopK):
    """Always gives the full set."""

    name = "no_references"

    def sides(self, calibration: Array, test: Array) -> Sides:
        return replace(super().sides(calibration, test), references=[calibration > np.inf] * 2)


def drafted(repeats: int) -> list[partial[list[Check]]]:
    """The model and the folds that `selcp init` drafts, for each kind of outcome."""
    draft = {"model": {"shape": "auto"}, "split": {"test": 60, "folds": 10}}
    scenarios = ("many curves", "growing noise", "rare class", "repeated patients")
    return [
        *(
            partial(coverage_checks, scenario, numeric, draft, repeats)
            for scenario in scenarios
            for numeric in (False, True)
        ),
        *(partial(censored_checks, name, draft, repeats) for name in ("heavy", "competing")),
        *(partial(fitted_call_checks, name, draft, repeats) for name in ("light", "competing")),
        partial(fitted_call_checks, "no", draft, repeats, "drops"),  # two classes
    ]


def promises() -> list[partial[list[Check]]]:
    cases = []
    for scenario in SCENARIOS:
        for numeric in (False, True):
            own = (
                {"rule": "top_k", "k": 10, "end": "low"}
                if numeric
                else {"rule": "sensitivity", "target": 0.8}
            )
            cases += [(scenario, numeric, {"selection": rule}) for rule in [*RULES, own]]
    within = {"subgroups": ["site"], "conformal": {"within_subgroups": True}}
    shifted = {"split": {"test": {"a": 15, "b": 45}, "train": 0.35}}
    for rule in (RULES[0], RULES[2], RULES[4]):
        cases += [
            ("growing noise", False, {"selection": rule} | within),
            ("growing noise", True, {"selection": rule} | within),
            ("growing noise", False, {"selection": rule} | shifted),
            ("growing noise", False, {"selection": rule, "conformal": {"smoothing": True}}),
            ("heavy ties", False, {"selection": rule, "conformal": {"smoothing": True}}),
        ]
    evidence = [{"from": 0.55}, {"column": "site", "is": [1]}, {"column": "z", "to": -1}]
    for numeric in (False, True):
        cases += [
            ("growing noise", numeric, {"selection": {"rule": "any", "conditions": evidence}}),
            ("growing noise", numeric, {"selection": {"rule": "all", "conditions": evidence[:2]}}),
        ]
    folds = {"split": {"test": 60, "folds": 10}, "conformal": {"scores": ["posterior"]}}
    nearest = {"kind": "sklearn", "estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}
    few = max(20, REPEATS // 5)
    cross_fitted = [
        ("growing noise", False, folds),
        ("growing noise", False, folds | {"selection": {"rule": "sensitivity", "target": 0.8}}),
        ("growing noise", False, folds | {"model": nearest}),
        ("rare class", False, folds | {"model": {"kind": "logistic", "splines": ["x"]}}),
        ("repeated patients", True, {"split": folds["split"]}),
    ]
    worst_case = {"conformal": {"censoring": "worst_case"}}
    return [
        partial(coverage_interval_checks, few),
        partial(comparison_interval_checks, few),
        *(partial(coverage_checks, *case, few) for case in cross_fitted),
        *drafted(few),
        *(partial(censored_checks, name, {}, few) for name in WEIGHTED),
        *(partial(censored_checks, "heavy", {"selection": rule}, few) for rule in RULES[2:5]),
        *(partial(censored_checks, name, worst_case, few) for name in [*WEIGHTED, "informative"]),
        *(partial(coverage_checks, *case, REPEATS) for case in cases),
        *(partial(pac_checks, numeric, 0.1, REPEATS) for numeric in (False, True)),
        *(
            partial(call_checks, name, size, REPEATS)
            for name in TRUTHS
            for size in (200, 1000, 5000)
        ),
        *(partial(fitted_call_checks, name, {}, few) for name in WEIGHTED),
        partial(fitted_call_checks, "light", {"split": {"test": 2, "folds": 5}}, few),
        partial(fitted_call_checks, "informative", worst_case, few),
    ]


def controls() -> list[tuple[str, Check]]:
    """Known mistakes, each with the one check that must catch it."""

    def selected(scenario: str, numeric: bool, changes: dict[str, object]) -> Check:
        checks = coverage_checks(scenario, numeric, changes, 4 * REPEATS, held_to="selective")
        return next(check for check in checks if check.name.endswith(", selected"))

    def lowest(checks: list[Check]) -> Check:
        return min(checks, key=lambda check: check.measured)

    def highest(checks: list[Check]) -> Check:
        return max(checks, key=lambda check: check.measured)

    few = max(20, REPEATS // 5)
    split = {"conformal": {"methods": ["split"]}}
    one_of_two = {"selection": {"rule": "naive_top_k", "k": 1}, "split": {"test": 2}}
    honest = selected("growing noise", True, {"selection": RULES[2]})
    full = selected("growing noise", True, {"selection": {"rule": "no_references", "k": 10}})
    selective = {"conformal": {"methods": ["selective"]}}
    by_class = coverage_checks("rare class", False, selective, REPEATS, "class_conditional")
    return [
        ("split calibration on the selected, classes", selected("growing noise", False, split)),
        ("split calibration on the selected, numeric", selected("growing noise", True, split)),
        ("selective calibration in each class", lowest(by_class)),
        ("censored patients dropped", lowest(censored_checks("heavy", selective, few, "drops"))),
        (
            "censored patients counted as event-free",
            lowest(censored_checks("heavy", selective, few, "clears")),
        ),
        (
            "weights under informative censoring",
            lowest(censored_checks("informative", {}, 4 * few)),
        ),
        ("intervals of Monte Carlo error alone", lowest(coverage_interval_checks(few // 2, False))),
        (
            "the observed cut-off",
            highest(call_checks("calibrated", 1000, REPEATS, observed_cutoffs)),
        ),
        (
            "calls with censored patients dropped",
            highest(fitted_call_checks("heavy", {}, few, "drops")),
        ),
        ("T_(k) for top k", selected("falling noise", True, one_of_two)),
        ("always the full set", replace(full, highest=honest.highest)),
        ("the usual rank, held to delta", pac_checks(True, None, REPEATS)[0]),
    ]


def main() -> None:
    threadpool_limits(1)
    jobs = promises()
    with ProcessPoolExecutor(os.cpu_count(), initializer=threadpool_limits, initargs=(1,)) as pool:
        mistakes = pool.submit(controls)
        checks = [
            c
            for found in tqdm(pool.map(call, jobs), total=len(jobs), mininterval=20)
            for c in found
        ]
    failed = [check for check in checks if check.too_low or check.too_high]
    for check in checks:
        if check in failed or check.lowest != 1 - ALPHA:
            print("FAILED" if check in failed else "held", check)
    covering = [check for check in checks if check.lowest == 1 - ALPHA]
    print("Lowest:", min(covering, key=lambda check: (check.measured - check.lowest) / check.error))
    unnoticed = 0
    for name, check in mistakes.result():
        caught = check.too_low or check.too_high
        unnoticed += not caught
        print(f"control {'caught' if caught else 'NOT CAUGHT'}:", replace(check, name=name))
    for word in ("censoring, {}", "worst_case", "folds"):
        print(
            f"Lowest with {word}:",
            min(
                (check for check in covering if word in check.name),
                key=lambda check: check.measured,
            ),
        )
    print(f"{len(jobs)} simulations of up to {REPEATS:,} cohorts each")
    print(f"{len(checks) - len(failed)} passed, {len(failed) + unnoticed} failed")
    sys.exit(bool(failed or unnoticed))


if __name__ == "__main__":
    main()

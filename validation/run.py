"""Every rule, method and outcome type on hard data, and controls that must fail."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
from checks import Check, call_checks, coverage_checks, pac_checks
from cohorts import SCENARIOS
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from selcp.conformal.rules import Sides, TopK
from selcp.stats.arrays import Array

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
    return [
        *(partial(coverage_checks, *case, REPEATS) for case in cases),
        *(partial(pac_checks, numeric, 0.1, REPEATS) for numeric in (False, True)),
        *(
            partial(call_checks, scenario, rate, REPEATS)
            for scenario in SCENARIOS
            for rate in (0.1, 0.3)
        ),
    ]


def controls() -> list[tuple[str, Check]]:
    """Known mistakes, each with the one check that must catch it."""

    def selected(scenario: str, numeric: bool, changes: dict[str, object]) -> Check:
        checks = coverage_checks(scenario, numeric, changes, 4 * REPEATS, held_to="selective")
        return next(check for check in checks if check.name.endswith(", selected"))

    split = {"conformal": {"methods": ["split"]}}
    one_of_two = {"selection": {"rule": "naive_top_k", "k": 1}, "split": {"test": 2}}
    honest = selected("growing noise", True, {"selection": RULES[2]})
    full = selected("growing noise", True, {"selection": {"rule": "no_references", "k": 10}})
    selective = {"conformal": {"methods": ["selective"]}}
    by_class = coverage_checks("rare class", False, selective, REPEATS, "class_conditional")
    return [
        ("split calibration on the selected, classes", selected("growing noise", False, split)),
        ("split calibration on the selected, numeric", selected("growing noise", True, split)),
        ("selective calibration in each class", min(by_class, key=lambda check: check.measured)),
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
        if check in failed or not check.lowest:
            print("FAILED" if check in failed else "held", check)
    covering = [check for check in checks if check.lowest]
    print("Lowest:", min(covering, key=lambda check: (check.measured - check.lowest) / check.error))
    unnoticed = 0
    for name, check in mistakes.result():
        caught = check.too_low or check.too_high
        unnoticed += not caught
        print(f"control {'caught' if caught else 'NOT CAUGHT'}:", replace(check, name=name))
    print(f"{len(jobs)} simulations of {REPEATS:,} cohorts each")
    print(f"{len(checks) - len(failed)} passed, {len(failed) + unnoticed} failed")
    sys.exit(bool(failed or unnoticed))


if __name__ == "__main__":
    main()

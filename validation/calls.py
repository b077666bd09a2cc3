"""Calls, one patient at a time: in how many calibration sets is a cut-off wrong too often?

A fixed cut-off treats every patient alike, so its true error is that among very many of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from censored import HORIZON, draw, without_censoring
from checks import Check
from scipy.special import expit
from scipy.stats import binom

from selcp import make_calls
from selcp.conformal.calls import CALLS
from selcp.model.training import fit
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.study.refusals import parse

DELTA = 0.1
GRID = (np.arange(2000) + 0.5) / 2000
# The true chance of the event at each risk from 0 to 1.
TRUTHS: dict[str, Callable[[Floats], Floats]] = {
    "calibrated": lambda risk: risk,
    "steep": lambda risk: expit(10 * (risk - 0.5)),
    "flat just past the rate": lambda risk: np.where(risk < 0.5, 0.11, 0.89),
    "wavy": lambda risk: np.clip(risk + 0.15 * np.sin(25 * risk), 0, 1),
    "tied": lambda risk: expit(8 * (np.round(risk, 1) - 0.5)),
}


def observed_cutoffs(
    known: Floats, is_event: Mask, risk: Floats, rule_in: float, rule_out: float
) -> Array:
    """What papers usually do: the loosest cut-off whose observed error is within the rate."""
    calls = np.full(len(risk), "review", dtype=object)
    for call, sign, wrong, rate in (
        ("rule_out", 1, is_event, rule_out),
        ("rule_in", -1, ~is_event, rule_in),
    ):
        order = np.argsort(sign * known)
        within = np.cumsum(wrong[order]) <= rate * np.arange(1, len(known) + 1)
        calls[sign * risk <= np.max(sign * known[order][within], initial=-np.inf)] = call
    return calls


def call_checks(
    truth: str, patients: int, repeats: int, calls: Callable[..., Array] = make_calls
) -> list[Check]:
    rate, chance = 0.1, TRUTHS[truth]

    def each() -> Iterator[tuple[Array, Floats]]:
        digits = 1 if truth == "tied" else 12
        for seed in range(repeats):
            rng = np.random.default_rng([seed, patients])
            risk = rng.random(patients)
            is_event = rng.random(patients) < chance(risk)
            made = calls(
                risk.round(digits), is_event, GRID.round(digits), rule_in=rate, rule_out=rate
            )
            yield made, chance(GRID)

    return _checks(
        f"{truth} risks, {patients:,} patients", each(), {"rule_in": rate, "rule_out": rate}
    )


def fitted_call_checks(
    censoring: str, changes: dict[str, object], repeats: int, mistake: str | None = None
) -> list[Check]:
    """Of a model that is fitted anew each time, among 9,000 new patients of known times.

    The guarantee is of the certified cut-offs. A patient's own chance only withholds more calls.
    """
    rates = {"rule_in": 0.25, "rule_out": 0.25}
    data = {"path": "simulated", "outcome": "y", "event": "event"}
    data |= {} if mistake else {"time": "t", "horizon": HORIZON}
    settings = {
        "name": "simulated",
        "data": data,
        "calls": rates,
        "split": {"test": 2, "train": 0.3},
    }
    study = parse(settings | changes)
    new, time = draw(censoring, 1, 9000)

    def each() -> Iterator[tuple[Array, Array]]:
        for seed in range(repeats):
            cohort = draw(censoring, 2 * seed)[0]
            model = fit(
                study, without_censoring(cohort, mistake) if mistake else cohort, seed
            ).model
            scored = model.scorer.score(
                replace(new, layout=model.layout, outcomes=np.full(len(new), np.nan))
            )
            answered = model.answer(scored, np.ones(len(new), dtype=bool))
            yield model.cutoffs.passed(scored.risk, model.cutoffs.certified), answered.calls

    chance = (time <= HORIZON).astype(float)
    return [
        check
        for which, runs in zip(("certified", "made"), zip(*each(), strict=True), strict=True)
        for check in _checks(
            f"{censoring} censoring, {changes}, {which}",
            ((np.array(CALLS)[codes], chance) for codes in runs),
            rates,
        )
    ]


def _checks(
    name: str, runs: Iterator[tuple[Array, Floats]], rates: dict[str, float]
) -> list[Check]:
    """Each run has new patients' calls, and their true chances of the event."""
    found: dict[str, list[tuple[bool, float]]] = {call: [] for call in rates}
    for calls, chance in runs:
        for call, rate in rates.items():
            called, wrong = calls == call, chance if call == "rule_out" else 1 - chance
            found[call].append((bool(called.any() and wrong[called].mean() > rate), called.mean()))
    checks = []
    for call, results in found.items():
        (broken, called), repeats = np.mean(results, axis=0), len(results)
        title = f"{name}: calibration sets in which {call} breaks its rate, calling {called:.0%}"
        checks.append(Check(title, broken, binom.std(repeats, DELTA) / repeats, 0.0, DELTA))
    return checks

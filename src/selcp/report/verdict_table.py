"""`tables/verdict`: each answer of the verdict in words that need no page around them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import FAILS
from selcp.evaluation.guarantees import BOUND
from selcp.evaluation.verdict import (
    NO,
    RATIO,
    SKILLS,
    SLOPE,
    UNCLEAR,
    YES,
    Evidence,
    Performance,
)
from selcp.limits import FEWEST_JUDGED, FEWEST_SHOWN
from selcp.metrics import Estimate
from selcp.outcomes.words import Words
from selcp.report.calls import call_name
from selcp.report.formats import count, counted, decimals, level, percent
from selcp.report.modelling import sample_size_sentence
from selcp.report.naming import name_of_key

COLUMNS = ["question", "answer", "text"]
TITLES = {
    "coverage": "Coverage",
    "discrimination": "Ranking",
    "calibration": "Calibration",
    "sample_size": "Study size",
    "calls": "Calls",
}
UNCONFIRMED = "No fault found; too few patients to confirm."
RANKS_WEAKLY = "The model beats a guess, but only weakly."
RISK_IS_OFF = "A threshold on the risk does not mean the risk that it names."


def verdict_table(evidence: Evidence, words: Words, sides: list[str]) -> pd.DataFrame:
    """The first sentence of each `text` is its headline. `sides` are the rule's `side_names`."""
    writers = {
        "coverage": lambda answer: _coverage(answer, evidence, words, sides),
        "discrimination": lambda answer: _discrimination(answer, evidence.risk),
        "calibration": lambda answer: _calibration(answer, evidence, words),
        "sample_size": lambda answer: _sample_size(answer, evidence.sample_size),
        "calls": lambda answer: _calls(answer, evidence.calls),
    }
    rows = [
        (question, answer, " ".join(writers[question](answer)))
        for question, answer in evidence.answers.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def headline(text: str) -> str:
    return text.split(". ")[0].removesuffix(".") + "."


def guarantee_name(row: Any, words: Words, sides: list[str]) -> str:
    who = name_of_key(words, sides, row["group"])
    return f"the bound on the time of {who}" if row["promise"] == BOUND else who


def _coverage(answer: str, evidence: Evidence, words: Words, sides: list[str]) -> Iterator[str]:
    groups, target = evidence.guarantees, 1 - evidence.alpha
    is_measured = groups["coverage"].notna() & (groups["n"] >= FEWEST_SHOWN)
    measured, aim = groups[is_measured], f"{level(target)} of answers should hold the true outcome"

    def figure(row: pd.Series) -> str:
        interval = f"{percent(row['ci_low'])} to {percent(row['ci_high'])}"
        who = guarantee_name(row, words, sides)
        covered = f"{percent(row['coverage'])} ({interval})"
        return f"{covered} for {who}, of whom there were {count(row['n'])}"

    if answer == NO:
        failed = groups[groups["verdict"] == FAILS].sort_values("coverage")
        yield f"Coverage falls short. At least {aim}, but it was {figure(failed.iloc[0])}."
        if others := len(failed) - 1:
            yield f"It also falls short in {counted(others, 'other group')}."
        return
    yield "Coverage is on target." if answer == YES else UNCONFIRMED
    if measured.empty:
        yield f"At least {aim}, and no group could be measured."
        return
    least = measured.loc[measured["ci_low"].idxmin()]
    whom = "promised" if is_measured.all() else "measured"
    vouched = percent(least["ci_low"])
    yield f"At least {aim}. These patients vouch for {vouched} in each {whom} group."
    if len(under := measured[measured["ci_high"] < target]):
        worst = under.loc[under["coverage"].idxmin()]
        excuse = (
            f"Chance can do that, with {counted(len(groups), 'group')} and "
            f"{counted(worst['references'], 'calibration patient')} in this one."
        )
        yield f"It was only {figure(worst)}."
        yield excuse if worst["effective_n"] >= FEWEST_JUDGED else "That is too few to judge."
    else:
        yield f"The lowest had {percent(measured['coverage'].min())}."
    if len(missing := groups[~is_measured]):
        more = f", or {counted(len(missing) - 1, 'other group')}" if len(missing) > 1 else ""
        yield f"Too few to measure: {guarantee_name(missing.iloc[0], words, sides)}{more}."


def _discrimination(answer: str, risk: Performance) -> Iterator[str]:
    skill = risk.skill
    yield {
        YES: RANKS_WEAKLY if risk.is_weak else "The model tells patients apart.",
        NO: "The model does little or no better than a guess.",
        UNCLEAR: UNCONFIRMED,
    }[answer]
    if np.isnan((estimate := risk.judged(skill)).value):
        yield f"The {skill} can’t be judged on {_size(risk)}."
    else:
        yield f"Its {skill} is {_figure(estimate)}; a guess has {SKILLS[skill].chance:g}."


def _calibration(answer: str, evidence: Evidence, words: Words) -> Iterator[str]:
    told = evidence.told
    if SLOPE not in told.estimates:
        yield "Not judged: patients are given no probability, and the score is not one."
        return
    figures = f"The {words.figures}"
    if answer == NO:
        yield f"{figures} are {_fault(told)}."
    else:
        sound = (
            "about right on average"
            if RATIO in told.estimates
            else "spread as widely as they should be"
        )
        yield f"{figures} are {sound}." if answer == YES else UNCONFIRMED
    yield (
        f"{_calibration_figures(told)}; 1 is ideal."
        if _is_judged(told)
        else (f"It can’t be judged on {_size(told)}.")
    )
    if evidence.only_risk_is_off:
        risk = evidence.risk
        yield f"{RISK_IS_OFF} Unlike the {words.figures}, the model’s own risks are {_fault(risk)}."
        yield f"{_calibration_figures(risk)}."


def _is_judged(found: Performance) -> bool:
    return not all(np.isnan(found.judged(measure).value) for measure in (RATIO, SLOPE))


def _fault(found: Performance) -> str:
    if found.judged(SLOPE).high < 0:
        return "in the wrong order"
    faults = {RATIO: ("too high", "too low"), SLOPE: ("too extreme", "too close to the average")}
    return " and ".join(
        faults[name][int(found.judged(name).value > 1)] for name in found.miscalibrated
    )


def _calibration_figures(found: Performance) -> str:
    names = {RATIO: "observed over expected events (O:E) is", SLOPE: "the calibration slope is"}
    text = ", and ".join(
        f"{name} {_figure(estimate)}"
        for measure, name in names.items()
        if not np.isnan((estimate := found.judged(measure)).value)
    )
    return text[:1].upper() + text[1:]


def _sample_size(answer: str, table: pd.DataFrame) -> Iterator[str]:
    openings = {
        YES: "The model was fitted on enough patients.",
        NO: "The model was fitted on too few patients.",
        UNCLEAR: UNCONFIRMED,
    }
    yield from (openings[answer], sample_size_sentence(table))


def _calls(answer: str, calls: pd.DataFrame) -> Iterator[str]:
    yield {
        YES: "Calls are wrong no more often than allowed.",
        NO: "A call is wrong more often than allowed.",
        UNCLEAR: UNCONFIRMED,
    }[answer]
    for row in calls.to_dict("records"):
        name = f"“{call_name(row['call'])}”"
        if np.isnan(row["cutoff"]):
            yield f"{name} is never called: no cut-off could be certified."
        elif row["n_called"] < FEWEST_SHOWN or np.isnan(row["wrong"]):
            yield f"{name} was called too seldom to measure."
        else:
            interval = f"{percent(row['ci_low'])} to {percent(row['ci_high'])}"
            yield (
                f"{name} was wrong in {percent(row['wrong'])} ({interval}) of "
                f"{counted(row['n_called'], 'call')}; {level(row['rate'])} is allowed."
            )


def _size(found: Performance) -> str:
    patients = counted(found.patients, "patient")
    return patients if found.events is None else f"{patients} with {counted(found.events, 'event')}"


def _figure(estimate: Estimate) -> str:
    value, low, high = map(decimals, estimate)
    return value if np.isnan(estimate.low) else f"{value} ({low} to {high})"

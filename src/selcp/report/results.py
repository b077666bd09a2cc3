"""The results section of a manuscript. Every figure in it is from one of the study's tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from selcp.evaluation.performance import OFFSET, RATIO, SLOPE
from selcp.evaluation.verdict import NO, Performance
from selcp.report.calls import wrong_calls
from selcp.report.findings import Findings
from selcp.report.formats import (
    count,
    decimals,
    estimate,
    in_a_paper,
    level,
    number,
    percent,
    series,
    share,
)
from selcp.report.reasons import guarantee_name
from selcp.report.verdict import CAUTIONS

_NAMES = {RATIO: "ratio of observed to expected events"}


def results_section(found: Findings) -> dict[str, str]:
    parts = {
        "Patients": _patients,
        "Performance": _performance,
        "Decisions": _decisions,
        "Coverage": _coverage,
    }
    paragraphs = {name: " ".join(filter(None, part(found))) for name, part in parts.items()}
    return {name: text for name, text in paragraphs.items() if text}


def _patients(found: Findings) -> Iterator[str]:
    yield f"We analysed {count(found.patients)} patients."
    counts = found.flow.iloc[:, 2:].sum()
    sizes = found.baseline.query("group != 'all'").groupby("group", sort=False)["n"].first()
    if found.verdict.verdict.classes and sizes.sum() == found.patients:  # so none is withheld
        counts = sizes.rename(found.words.labels)
    endings = [
        f"{name} in {count(n)} ({percent(n / found.patients)})" for name, n in counts.items()
    ]
    if endings:
        yield f"Their outcome was {series(endings)}."


def _performance(found: Findings) -> Iterator[str]:
    verdict, reasons, tables = found.verdict.verdict, found.verdict.reasons, found.tables
    risk = verdict.risk
    measured = _measures(risk, [risk.skill, "C index", "root mean squared error"])
    measured += _measures(verdict.chance, [RATIO, OFFSET, SLOPE])
    if measured:
        whom = in_a_paper(found.of_verdict)
        event = f" for {found.words.event}" if verdict.classes else ""
        yield f"In {whom}, the model{event} had {series(measured)}; brackets hold 95% intervals."
    if "classes" in tables and len(areas := tables["classes"].query("measure == 'AUROC'").dropna()):
        ends = areas.sort_values("value").iloc[[0, -1]].to_dict("records")
        low, high = (
            f"{decimals(row['value'])} for {found.words.labels[row['class']]}" for row in ends
        )
        yield f"Each class’s own AUROC ranged from {low} to {high}."
    by_time = tables["horizons"].groupby("time") if "horizons" in tables else ()
    for when, (_, rows) in zip(found.layout.outcome.naming.sooner, by_time, strict=False):
        if own := _measures(Performance.of(rows), ["AUROC", RATIO]):
            whom = in_a_paper(found.of_performance)
            yield f"For the chance {when}, in {whom}, the model had {series(own)}."
    for question, finding in verdict.findings.items():
        if question not in ("coverage", "calls") and (
            finding.answer == NO or finding.reason in CAUTIONS
        ):
            yield reasons.headline(finding)
    if found.sites:
        yield from (found.sites.ranges[name] for name in ("discrimination", "calibration"))


def _measures(found: Performance, names: list[str]) -> list[str]:
    return [
        f"{'an' if name == 'AUROC' else 'a'} {_NAMES.get(name, name)} of "
        f"{estimate(own, number if 'error' in name else decimals)}"
        for name in names
        if pd.notna((own := found.judged(name)).value)
    ]


def _decisions(found: Findings) -> Iterator[str]:
    rows: dict[str, Any] = (
        found.tables["thresholds"]
        .query("own")
        .dropna(subset="value")
        .set_index("measure")
        .to_dict("index")
    )
    if "flagged" in rows:
        whom = in_a_paper(found.of_performance)
        measures = [
            f"{name} {share(rows[name]['value'], rows[name])}"
            for name in ("sensitivity", "specificity", "PPV", "NPV")
            if name in rows
        ]
        flagged = f"In {whom}, the rule flagged {percent(rows['flagged']['value'])}"
        yield f"{flagged}, with {series(measures)}." if measures else f"{flagged}."
    for row in found.tables["calls"].to_dict("records") if "calls" in found.tables else ():
        call = row["call"].replace("_", "-")
        if pd.isna(row["cutoff"]):
            yield f"No cut-off could be set for {call}."
        elif pd.notna(row["wrong"]):
            yield (
                f"{call.capitalize()} applied to {percent(row['called'])} of {count(row['n'])} "
                f"patients, and was wrong in {wrong_calls(row)}, against a limit of "
                f"{level(row['rate'])}."
            )


def _coverage(found: Findings) -> Iterator[str]:
    verdict, everyone = found.verdict, found.groups.everyone
    if pd.notna(everyone["coverage"]):
        yield (
            f"In {in_a_paper(found.of_coverage)}, {share(everyone['coverage'], everyone)} of the "
            f"{found.layout.outcome.answers.noun}s held the true outcome, against a target of "
            f"{level(found.coverage.target)}."
        )
    if (row := verdict.reasons.lowest) and pd.notna(row["coverage"]):
        who = guarantee_name(row, found.words, found.answered["sides"])
        fails = ", which fell short" if verdict.verdict.answers["coverage"] == NO else ""
        lowest = share(row["coverage"], row)
        yield f"The lowest coverage of a group with that target was {lowest}, for {who}{fails}."
    yield from (verdict.usable, verdict.ruled_out)

"""The page of `selcp check`, and the lines that it prints."""

from itertools import chain
from typing import Any

from selcp.conformal.coverage_test import FAILS, short_coverage
from selcp.evaluation.tables.registry import evaluation_tables
from selcp.monitoring.check import CheckResults
from selcp.report.advice import Command
from selcp.report.check_words import CheckWords
from selcp.report.figures import calls, forest_plots, monitor, periods, risk_model, style
from selcp.report.formats import level
from selcp.report.naming import promised_to
from selcp.report.plain import plain_tables
from selcp.report.site_findings import SiteFindings
from selcp.report.templating import fill, image


def render_check(check: CheckResults, command: Command | None = None) -> str:
    policy, said, tables = check.model.policy, CheckWords(check, command), check.frames
    target = 1 - policy.conformal.alpha
    sites = SiteFindings(tables["sites"], tables["pooled"], said.words, said.sides, target, False)
    by_period = periods.ByPeriod(tables["periods"], sites, check)
    with style.styled():
        drawings = chain(
            risk_model.of_curves(tables["risk_curves"], said.words),
            monitor.draw_all(said.streams),
            calls.draw_all(tables["calls"], tables["call_curves"], "these patients"),
            forest_plots.draw_all(sites),
            by_period.draw(),
        )
        images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
    return fill(
        "check.html",
        **_shared(said),
        images=images,
        sites=sites,
        by_period=by_period,
        plain_tables=plain_tables(evaluation_tables(), tables),
        promised_to=promised_to(policy.conformal, said.sides, policy.strata, said.words.variables),
        target=level(target),
        shortfall=level(short_coverage(policy.conformal.alpha)),
        FAILS=FAILS,
    )


def check_summary(check: CheckResults, command: Command | None = None) -> str:
    return fill("check.txt", **_shared(CheckWords(check, command)))


def _shared(said: CheckWords) -> dict[str, Any]:
    check, wording = said.check, said.verdict.wording
    phrase = said.words.variables.phrase
    left_out = {"outcome pending": check.pending} | check.left_out
    return {
        "check": check,
        "tables": check.frames,
        "said": said,
        "verdict": said.verdict,
        "advice": said.advice,
        "words": said.words,
        "wording": wording,
        "worst_case": wording.worst_case(check.frames["answers"].query("group == 'all'").iloc[0]),
        "left_out": {phrase(why): count for why, count in left_out.items() if count},
    }

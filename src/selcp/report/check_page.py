"""The page of `selcp check`, and the lines that it prints."""

from itertools import chain
from typing import Any

from selcp.conformal.coverage_test import FAILS, short_coverage
from selcp.monitoring.check import Check
from selcp.report.check_words import CheckWords
from selcp.report.figures import calls, monitor, risk_model, style
from selcp.report.formats import level
from selcp.report.naming import promised_to
from selcp.report.templating import fill, image


def render_check(check: Check) -> str:
    conformal, said = check.policy.conformal, CheckWords(check)
    with style.styled():
        drawings = chain(
            risk_model.of_curves(check.risk_curves, check.words),
            monitor.draw_all(said.streams),
            calls.draw_all(check.calls, check.call_curves, "these patients"),
        )
        images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
    return fill(
        "check.html",
        **_shared(said),
        images=images,
        promised_to=promised_to(conformal, said.sides, check.policy.strata),
        target=level(1 - conformal.alpha),
        shortfall=level(short_coverage(conformal.alpha)),
        FAILS=FAILS,
    )


def check_summary(check: Check) -> str:
    return fill("check.txt", **_shared(CheckWords(check)))


def _shared(said: CheckWords) -> dict[str, Any]:
    check, wording = said.check, said.judgement.wording
    left_out = {"outcome pending": check.pending} | check.left_out
    return {
        "check": check,
        "said": said,
        "words": check.words,
        "wording": wording,
        "worst_case": wording.worst_case(check.answers.query("group == 'all'").iloc[0]),
        "left_out": {why: count for why, count in left_out.items() if count},
    }

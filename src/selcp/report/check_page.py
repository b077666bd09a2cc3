"""The page of `selcp check`."""

from itertools import chain

from selcp.conformal.coverage_test import FAILS, HOLDS, short_coverage
from selcp.conformal.methods import own_method
from selcp.monitoring.guarantees import Check
from selcp.report.figures import calls, monitor, risk_model, style
from selcp.report.formats import level
from selcp.report.naming import name_of_key, promised_to
from selcp.report.templating import fill, image


def render_check(check: Check) -> str:
    conformal, words = check.policy.conformal, check.words
    sides = list(check.policy.side_names)
    promises = check.coverage.assign(
        who=[name_of_key(words, sides, group) for group in check.coverage["group"]]
    )
    streams = check.monitor.assign(
        who=[name_of_key(words, sides, group) for group in check.monitor["stream"]]
    )
    with style.styled():
        drawings = chain(
            risk_model.of_curves(check.risk_curves, words),
            monitor.draw_all(streams),
            calls.draw_all(check.calls, check.call_curves, "these patients"),
        )
        images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
    return fill(
        "check.html",
        check=check,
        words=words,
        images=images,
        promises=promises.to_dict("records"),
        alarms=streams[streams["alarm"].astype(bool)].drop_duplicates("stream"),
        everyone=check.answers.query("group == 'all'").iloc[0],
        promised_to=promised_to(own_method(conformal), sides, check.policy.strata),
        target=level(1 - conformal.alpha),
        shortfall=level(short_coverage(conformal.alpha)),
        FAILS=FAILS,
        HOLDS=HOLDS,
    )

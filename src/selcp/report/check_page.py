"""The page of `selcp check`."""

from itertools import chain, product

from selcp.conformal.coverage_test import short_coverage
from selcp.conformal.methods import own_method
from selcp.monitoring.guarantees import FAILS, HOLDS, Check
from selcp.outcomes.words import Words
from selcp.report.figures import calls, monitor, risk_model, style
from selcp.report.formats import level
from selcp.report.templating import fill, image
from selcp.report.verdict import group_name, promised_to


def render_check(check: Check) -> str:
    conformal, words = check.policy.conformal, check.outcome.words("outcome", {})
    promises = check.coverage.assign(
        who=[_who(check, words, group) for group in check.coverage["group"]]
    )
    streams = check.monitor.assign(
        who=[_who(check, words, group) for group in check.monitor["stream"]]
    )
    with style.styled():
        drawings = chain(
            risk_model.of_curves(check.risk_curves, words),
            monitor.draw_all(streams),
            calls.draw_all(check.calls, check.call_curves, "these patients"),
        )
        images = {drawing.name: image(style.as_svg(drawing)) for drawing in drawings}
    sides = list(check.policy.side_names)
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


def _who(check: Check, words: Words, group: str) -> str:
    """From "side/class/subgroup", where a class or a subgroup can itself hold a slash."""
    labels = [*sorted(check.outcome.classes, key=len, reverse=True), ""]
    for side, label in product(["all", *check.policy.side_names], labels):
        start = f"{side}/{label}/" if label else f"{side}/"
        if f"{group}/".startswith(start):
            subgroup = group[len(start) :]
            name = group_name(words, side, "label" if label else "", label)
            return f"{name} ({subgroup})" if subgroup else name
    return group

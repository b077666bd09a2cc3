"""A saved model in a few lines: for a terminal, a notebook and a workbook."""

from html import escape

import numpy as np

from selcp.conformal.calls import cutoff_rows
from selcp.conformal.methods import own_method
from selcp.files.card import Card
from selcp.model.folder import Opened
from selcp.report.calls import call_sentence
from selcp.report.formats import count, level, series
from selcp.report.naming import certain_of, promised_to, score_name, selection_text

MOST_INPUTS = 8


def model_facts(opened: Opened, card: Card | None = None) -> dict[str, str]:
    model, about, model_id = opened
    policy, outcome = model.policy, model.layout.outcome
    target, variables = outcome.naming.target, outcome.variables
    groups = promised_to(policy.conformal, [*policy.side_names], policy.strata, variables)
    inputs = map(variables.label, model.layout.features or model.layout.inputs)
    facts = {
        "Model": f"{card.name}, id {model_id}" if card else model_id,
        "Recalibrated from": about.provenance.get("parent"),
        "Predicts": f"{'the chance of ' if outcome.events else ''}{target}, from "
        f"{series(inputs, MOST_INPUTS)}",
        "Selects": _selected(opened),
        "Calls": " ".join(map(call_sentence, cutoff_rows(model.cutoffs, about.certain_risk))),
        "Aim" if about.caveats else "Guarantee": f"With {own_method(policy.conformal).phrase}, "
        f"the {outcome.answers.noun} holds the truth for {level(1 - policy.conformal.alpha)} of "
        f"patients, {groups}, if they "
        f"are like the {count(len(model.references))} calibration patients. It is an average, and "
        "says nothing of one patient.",
        "Assumed": outcome.words("", model.references.fitted).assumes,
        "Caveat": " ".join(about.caveats),
        "Verdict": "; ".join(f"{row.question} {row.answer}" for row in card.verdict)
        if card
        else "",
    }
    return {heading: text for heading, text in facts.items() if text}


def _selected(opened: Opened) -> str:
    model, outcome = opened.model, opened.model.layout.outcome
    rule, certain = model.policy.rule, certain_of(outcome, opened.about.certain_risk)
    if (
        model.curve
        and len(rule.boundaries) == 1
        and not np.isnan(cut := model.flag_at(model.curve))
    ):
        return selection_text(rule, "chance", 1.0, [cut])
    score = score_name(outcome.own_words, model.scorer.risk.column, bool(certain))
    return selection_text(rule, score, certain, variables=outcome.variables)


def as_text(facts: dict[str, str]) -> str:
    return "\n".join(f"{heading}: {text}" for heading, text in facts.items())


def as_html(facts: dict[str, str]) -> str:
    cell = '<{0} style="text-align: left; vertical-align: top">{1}</{0}>'.format
    rows = (cell("th", heading) + cell("td", escape(text)) for heading, text in facts.items())
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

"""A model as one page that needs no server: its terms, and each band of output's answer."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from selcp.answers import intervals, set_sentences
from selcp.answers.censored_sets import RISK_COVARIATE, SOONER
from selcp.answers.sentences import QUERIED as NEEDS_CHECKING
from selcp.answers.sentences import flag_words
from selcp.conformal.calls import CALLS, REVIEW
from selcp.conformal.methods import own_method
from selcp.errors import InputError
from selcp.evaluation.tables.formula import saved_formula
from selcp.files.card import Card
from selcp.model.fields import Field, fields_of
from selcp.model.folder import Opened
from selcp.model.model import Model
from selcp.model.terms import Term
from selcp.numerics.splines import cube_weights
from selcp.report.bedside.bands import DOUBTFUL, QUERIED, SOUND, Bands, edges
from selcp.report.bedside.form import MEND_MARKED, asking_for, asset, held_at, remark, render_form
from selcp.report.bedside.views import Views
from selcp.survival.censoring_model import FARTHEST, LOG_RATIO_LIMIT, CensoringModel

Data = dict[str, Any]
MARK = '<script type="application/json" id="calculator">'


def why_no_calculator(opened: Opened) -> str | None:
    model, policy = opened.model, opened.model.policy
    conformal, outcome, risk = policy.conformal, model.layout.outcome, model.scorer.risk
    is_plain = (
        own_method(conformal).holds_the_likeliest
        and not conformal.delta
        and conformal.quantile == "exact"
    )
    formula = saved_formula(model, opened.about).get("formula")
    reasons = {
        "it is no regression, so it has no formula": not model.scorer.predictor.formulas(outcome),
        "its formula would tell the outcomes of a category of very few patients; group the rare "
        "categories": formula is not None and formula["coefficient"].isna().any(),
        "it selects on a separate score": risk.encoder or risk.column,
        "its rule reads more than one patient's risk": policy.rule.basis == "batch"
        or policy.rule.columns,
        "it is calibrated within subgroups": policy.strata,
        "smoothing draws each patient's answer at random": conformal.smoothing,
        "with several classes, that takes the method guarded or selective_class, without delta or "
        "interpolation": len(outcome.classes) > 2 and not is_plain,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def render_calculator(opened: Opened, card: Card) -> str:
    if reason := why_no_calculator(opened):
        raise InputError(f"this model can't be a calculator: {reason}. `selcp serve` has its form")
    model, bands = opened.model, Bands(opened.model)
    fields = [replace(field, may_be_unknown=False) for field in fields_of(model, opened.about)]
    data: Data = {"fields": [_field(field, opened) for field in fields], "mend": MEND_MARKED}
    data |= _formula(model) | _bands(bands)
    if (outcome := model.layout.outcome).times:
        data["time"] = _time(bands)
    elif len(outcome.classes) != 2:
        data |= {"several": _several(bands)} if outcome.classes else {"number": _number(bands)}
    return render_form("calculator.html", opened, card, fields=fields, data=data, asset=asset)


def _field(field: Field, opened: Opened) -> Data:
    encoder = opened.model.scorer.encoder
    known, held = opened.about.intake.known_range(field.name), encoder.limits.get(field.name, [])
    objections = [
        {
            "state": DOUBTFUL if objection.kind == "doubt" else QUERIED,
            "text": remark(objection.text, opened.model),
            "within": np.nan_to_num([objection.least, objection.most]).tolist(),
            "among": known.on_the_scale if objection.scale else None,
        }
        for objection in (known.objections if known else ())
        if known
    ]
    return {
        "name": field.name,
        "isCategory": field.name in opened.model.layout.levels,
        "unit": field.unit,
        "asking": asking_for(field),
        "isLogged": field.name in encoder.logs,
        "objections": objections,
        "held": [[limit, held_at(limit)] for limit in held],
    }


def _formula(model: Model) -> Data:
    """Each term is a product of factors. The coefficients have the intercept first."""
    encoder, outcome = model.scorer.encoder, model.layout.outcome

    def factor(term: Term) -> Data:
        knots = encoder.knots.get(term.column, [])
        cubes = cube_weights(knots, term.bend) if term.form == "bend" else None
        level = {"level": term.level, "missing": "\0"}.get(term.form)  # nothing is missing here
        return {"name": term.column, "level": level, "cubes": cubes}

    formulas, own_scale = model.scorer.predictor.formulas(outcome), encoder.own_scale()
    rows = [(own_scale @ formula.coefficients).tolist() for formula in formulas]
    if outcome.classes and not outcome.times:  # the odds are against the first that is no event
        rows.insert(
            min(set(range(len(outcome.classes))) - set(outcome.events)), [0.0] * len(own_scale)
        )
    terms = [
        [factor(part) for part in term.factors or [term]]
        for term in encoder.described(model.layout)
    ]
    return {"terms": terms, "coefficients": rows, "events": outcome.events}


def _bands(bands: Bands) -> Data:
    """`views[state][band]` lists the first band of weights that gets each view.

    A view's parts are positions in `parts`, since few of them differ.
    """
    outputs, count, parts = bands.outputs, len(bands.weights), dict[str, int]()

    def stored(view: Data) -> Data:
        return {key: parts.setdefault(json.dumps(value), len(parts)) for key, value in view.items()}

    by_state = []
    for state in (SOUND, QUERIED, DOUBTFUL):
        answered = bands.answer(outputs.repeat(count), np.tile(bands.weights, len(outputs)), state)
        sentences = np.asarray(answered.columns()["answer"]).reshape(-1, count)
        is_new = np.column_stack(
            [np.ones(len(outputs), bool), sentences[:, 1:] != sentences[:, :-1]]
        )
        views, by_band = Views(bands.model, answered), [list[Any]() for _ in outputs]
        for band, weight in np.argwhere(is_new).tolist():
            by_band[band].append(
                [weight, stored(views.of(band * count + weight, sentences[band, weight]))]
            )
        by_state.append(by_band)
    found, rule = bands.edges, bands.model.policy.rule
    if not bands.model.layout.outcome.classes:  # a patient who is just at the threshold is selected
        found = found - rule.sign * 1e-10 * np.maximum(1, np.abs(found))
    return {"edges": found.tolist(), "views": by_state, "parts": list(map(json.loads, parts))}


def _to_chance(model: Model) -> list[Data]:
    """Each step is a broken line, on the scale of its link."""
    steps: list[Data] = []
    if update := model.scorer.risk.update:
        line = {"intercept": update.intercept, "slope": update.slope, "bends": []}
        steps.append({"link": update.link, "within": [update.edge, 1 - update.edge]} | line)
    if model.curve and (correction := model.curve.line):
        steps.append({"link": "logit"} | correction._asdict())
    return steps


def _words(model: Model) -> Data:
    percents = [set_sentences.percent_text(float(percent)) for percent in range(101)]
    return {"toChance": _to_chance(model), "percents": percents}


def _time(bands: Bands) -> Data:
    model, hazards = bands.model, bands.model.scorer.predictor.cause_hazards
    assert hazards
    steps = np.searchsorted(hazards.grid, hazards.also_at).tolist()
    sooner = [list(pair) for pair in zip(steps, model.layout.outcome.naming.sooner, strict=True)]
    found = {
        "hazards": [[0.0, *own[1:]] for own in hazards.baselines],
        "sooner": sooner,
        "soonerIs": SOONER,
    }
    found |= _words(model) | {"updates": int(bool(model.scorer.risk.update))}
    return found | {"censoring": _censoring(bands) if bands.weight_edges.size else None}


def _censoring(bands: Bands) -> Data:
    """The log hazard of being lost, and where it takes a patient's weight into each next band."""
    censoring = CensoringModel(**bands.model.references.fitted["censoring"])
    levels = bands.model.layout.levels
    columns = [
        {"name": None if name == RISK_COVARIATE else name, "level": level}
        for name in censoring.features
        for level in (levels[name][1:] if name in levels else [None])
    ]
    weights = zip(
        censoring.centres, censoring.scales, censoring.linear, censoring.squared, strict=True
    )

    def band(log_ratios: Any, _: Any) -> Any:
        return np.searchsorted(bands.weight_edges, censoring.weights_at_horizon(np.exp(log_ratios)))

    found = edges(band, -LOG_RATIO_LIMIT, LOG_RATIO_LIMIT, np.ones(1))
    return {
        "terms": [column | {"weights": own} for column, own in zip(columns, weights, strict=True)],
        "offset": censoring.offset,
        "farthest": FARTHEST,
        "edges": found.tolist(),
        "bands": band(np.append(-LOG_RATIO_LIMIT, found), None).tolist(),
    }


def _several(bands: Bands) -> Data:
    """A band's view is of a patient whose likeliest class agrees with their call."""
    model, outputs = bands.model, bands.outputs
    answered, naming = bands.answer(outputs, np.ones(len(outputs))), model.layout.outcome.naming
    policy, sides, views = model.policy, answered.sides.side, Views(model, answered)
    seen, first = np.unique(sides, return_index=True)
    calls = np.full(len(outputs), REVIEW) if answered.calls is None else answered.calls
    flags_event = (
        own_method(policy.conformal).keeps_an_event_if_flagged and policy.selects_high_risk
    )
    by_side = {
        side: {
            "cuts": cuts,
            "keepsEvent": bool(flags_event and side == policy.riskiest_side),
            "endings": {
                name: set_sentences.ending(policy, naming, side, call)
                for call, name in enumerate(CALLS)
            },
            "reviewed": views.of(row, "", REVIEW)["facts"],
        }
        for side, row, cuts in zip(
            seen.tolist(), first, bands.cuts_by_side(outputs[first]), strict=True
        )
    }
    return _words(model) | {
        "names": naming.labels,
        "weights": policy.label_weights,
        "sides": by_side,
        "bands": [[side, CALLS[call]] for side, call in zip(sides.tolist(), calls, strict=True)],
        "phrases": [NEEDS_CHECKING, set_sentences.LIKELIEST, set_sentences.ALSO_POSSIBLE],
    }


def _number(bands: Bands) -> Data:
    """For each band, the margin, the power of ten to round to, and the sentence with its blanks."""
    model, outputs = bands.model, bands.outputs
    answered = bands.answer(outputs, np.ones(len(outputs)))
    radius, flags = answered.own.size / 2, flag_words(model.policy, has_event=False)
    target = model.layout.outcome.naming.target
    return {
        "queried": NEEDS_CHECKING,
        "bands": [
            [
                own if np.isfinite(own) else None,
                intervals.pieces(target, flags[side], np.isfinite(own)),
            ]
            for own, side in zip(radius.tolist(), answered.sides.side, strict=True)
        ],
    }

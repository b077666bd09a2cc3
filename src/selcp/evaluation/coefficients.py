"""The fitted formula on the columns' own scales, with odds or hazard ratios."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import hidden_terms
from selcp.learners.base import Formula
from selcp.learners.logistic import LogisticModel
from selcp.model.encoding import Encoder, fit_encoder
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.intervals import Z
from selcp.outcomes.classes import Classes
from selcp.study import blocks

if TYPE_CHECKING:
    from selcp.study.schema import Study

_TEXT = ["term", "outcome", "measure", "against", "note", "interval"]
_COLUMNS = ["term", "coefficient", "ratio", "ci_low", "ci_high", *_TEXT[1:]]


def coefficients(study: "Study", scored: ScoredCohort, train: Mask) -> pd.DataFrame:
    """Of the separate risk if there is one, or else of a linear model; otherwise empty.

    The interval is of the ratio, or where the model has none, of the coefficient.
    """
    scorer, known = scored.scorer, scored.cohort.take(train)
    how = "Wald, from the information of the training rows, with any ridge penalty"
    if len(np.unique(known.patients)) < len(known):
        how = "Wald, from a sandwich estimate in which each training patient counts once"
    if isinstance(study.risk, blocks.FittedRisk):
        encoder, formulas = _refitted(study.risk, known)
    elif scorer.risk.encoder:
        weights, how = (
            np.array([scorer.risk.intercept, *scorer.risk.coefficients]),
            "none: the formula was given",
        )
        unknown = np.full((len(weights),) * 2, np.nan)
        encoder, formulas = (
            scorer.risk.encoder,
            [Formula(known.outcome.event_name, "odds ratio", weights, unknown)],
        )
    else:
        encoder = scorer.encoder
        formulas = study.model.formulas(scorer.predictor, scored.matrix[train], known)
    parts = [_rows(formula, encoder, known).assign(interval=how) for formula in formulas]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    table = table.reindex(columns=_COLUMNS).astype(dict.fromkeys(_TEXT, "str"))
    hidden = hidden_terms(scored.cohort)
    return table[
        np.array([hidden.isdisjoint(term.split(" × ")) for term in table["term"]], dtype=bool)
    ]


def _refitted(risk: blocks.FittedRisk, known: Cohort) -> tuple[Encoder, list[Formula]]:
    everyone, outcome = np.ones(len(known), dtype=bool), known.outcome
    others = " or ".join(
        name for label, name in enumerate(outcome.classes) if label not in outcome.events
    )
    layout = replace(known.layout, outcome=Classes([others, outcome.event_name], [1]))
    binary = replace(known, layout=layout, outcomes=known.is_event.astype(np.int64))
    encoder = fit_encoder(known, risk.predictors or layout.features, everyone)
    kind, matrix = LogisticModel(penalty=risk.penalty), encoder.transform(known)
    return encoder, kind.formulas(kind.fit(matrix, binary, everyone, 0), matrix, binary)


def _rows(formula: Formula, encoder: Encoder, known: Cohort) -> pd.DataFrame:
    contrasts = encoder.to_own_scale(np.eye(len(encoder.names)))
    rows = pd.DataFrame({"term": encoder.terms, "against": "", "note": "", "has_ratio": True})
    for name, levels in known.layout.levels.items():
        rows.loc[rows["term"].isin([f"{name}={level}" for level in levels]), "against"] = levels[0]
    for pair in encoder.interactions:
        for name, other in (pair, pair[::-1]):
            plain = rows["term"].str.split("=").str[0].eq(name) & ~rows["term"].str.contains(" × ")
            rows.loc[plain, "note"] = f"where {other} is {(known.levels(other) or ['0'])[0]}"
    for name, knots in encoder.knots.items():
        parts = rows["term"].str.rstrip("'") == name
        rows.loc[parts, "has_ratio"] = False
        rows.loc[parts, "note"] = (
            f"part of a spline with knots at {', '.join(f'{k:.6g}' for k in knots)}"
        )
        low, high, change = _across_quartiles(encoder, known, name)
        rows.loc[len(rows)] = (
            f"{name} of {high:.4g}",
            f"{low:.4g}",
            "upper against lower quartile, in a typical patient",
            True,
        )
        contrasts = np.vstack([contrasts, change @ contrasts[: len(change)]])
    if formula.has_intercept:
        level = np.append(1.0, -np.array(encoder.centre) @ contrasts[: len(encoder.terms)])
        contrasts = np.vstack([level, np.column_stack([np.zeros(len(contrasts)), contrasts])])
        intercept = pd.DataFrame([("(intercept)", "", "", False)], columns=rows.columns)
        rows = pd.concat([intercept, rows], ignore_index=True)
    values = contrasts @ formula.weights
    margin = Z * np.sqrt(np.maximum(((contrasts @ formula.covariance) * contrasts).sum(axis=1), 0))
    shown = np.array([np.full(len(values), np.nan), values - margin, values + margin])
    if formula.ratio:
        shown[0] = values
        shown = np.where(rows["has_ratio"], np.exp(shown.clip(-700, 700)), np.nan)
    rows[["ratio", "ci_low", "ci_high"]] = shown.T
    return rows.assign(
        coefficient=values, outcome=formula.outcome, measure=formula.ratio or "difference"
    )


def _across_quartiles(encoder: Encoder, known: Cohort, name: str) -> tuple[float, float, Floats]:
    """A spline's own terms mean nothing alone. This is how all terms change between quartiles."""
    low, high = np.nanquantile(known[name], [0.25, 0.75])
    values = {
        column: np.full(2, fill) for column, fill in zip(encoder.columns, encoder.fill, strict=True)
    }
    pair = encoder.raw(
        Cohort(known.layout, np.arange(2), values | {name: np.array([low, high])}, np.zeros(2))
    )
    return low, high, pair[1] - pair[0]

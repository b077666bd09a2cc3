"""Columns to a numeric matrix: impute, expand, standardise, and optionally PCA."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from selcp import limits
from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.splitting import Split, training_rows
from selcp.errors import InputError
from selcp.files.parquet import read_metadata
from selcp.learners.base import Design
from selcp.model.terms import Block, Term
from selcp.names import find, suggestion
from selcp.numerics.arrays import Floats, Mask, project, row_blocks
from selcp.numerics.splines import knots_for, spline_terms
from selcp.study.schema import Study


@dataclass(frozen=True)
class Encoder:
    """Plain numbers, so that it is saved as JSON. A category's first level is its baseline.

    The `logs` enter as logarithms, also in their splines and interactions. A spline that had too
    few values has no knots.

    `mixing` makes the terms of splines and interactions uncorrelated with those before them. Raw,
    they are nearly copies of those, and a ridge penalty would flatten them.
    """

    columns: list[str]
    fill: list[float]
    terms: list[str]
    centre: list[float]
    scale: list[float]
    loadings: list[list[float]] | None = None
    indicated: list[str] = field(default_factory=list)
    knots: dict[str, list[float]] = field(default_factory=dict)
    interactions: list[list[str]] = field(default_factory=list)
    mixing: list[list[float]] | None = None
    logs: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [f"pc{i + 1}" for i in range(len(self.loadings[0]))] if self.loadings else self.terms

    def transform(self, cohort: Cohort) -> Floats:
        if len(parts := list(row_blocks(len(cohort), len(self.terms)))) == 1:
            return self._transformed(cohort)
        matrix = np.empty((len(self.names), len(cohort))).T
        for rows in parts:
            matrix[rows] = self._transformed(cohort.take(cohort.within(rows)))
        return matrix

    def _transformed(self, cohort: Cohort) -> Floats:
        matrix = self.raw(cohort)
        matrix -= self.centre
        matrix /= self.scale
        if self.mixing:
            matrix[:, -len(self.mixing[0]) :] = project(matrix, np.array(self.mixing))
        return project(matrix, np.array(self.loadings)) if self.loadings else matrix

    def own_scale(self) -> Floats:
        """Takes an intercept and the inputs' coefficients to an intercept and the terms'."""
        slopes = np.array(self.loadings) if self.loadings else np.eye(len(self.terms))
        if self.mixing:
            slopes[:, -len(self.mixing[0]) :] = self.mixing
        slopes = slopes / np.array(self.scale)[:, None]
        intercept = np.append(1.0, -np.array(self.centre) @ slopes)
        return np.vstack([intercept, np.column_stack([np.zeros(len(slopes)), slopes])])

    def raw(self, cohort: Cohort) -> Floats:
        blocks = [values for _, values in self.blocks(cohort)]
        return np.concatenate([np.empty((0, len(cohort))), *blocks]).T

    def described(self, layout: Layout) -> list[Term]:
        empty = np.zeros(0)
        nobody = Cohort(layout, np.arange(0), dict.fromkeys(self.columns, empty), empty)
        return [term for terms, _ in self.blocks(nobody) for term in terms]

    def named(self, cohort: Cohort) -> Self:
        """With its `terms`, on their own scale."""
        terms = [term.name for term in self.described(cohort.layout)]
        return replace(self, terms=terms, centre=[0.0] * len(terms), scale=[1.0] * len(terms))

    def blocks(self, cohort: Cohort) -> Iterator[Block]:
        plain = {
            name: self._plain(cohort, name, typical)
            for name, typical in zip(self.columns, self.fill, strict=True)
        }
        yield from plain.values()
        for name in self.indicated:
            term = Term(f"{name} missing", "missing", f"{name} missing", name)
            yield [term], np.isnan(cohort.values[name])[None]
        for name, knots in self.knots.items():
            (line,), values = plain[name]
            bends = spline_terms(values[0], knots).T
            numbers = range(1, len(bends) + 1)
            yield [Term(line.name + "'" * n, "bend", name, name, bend=n) for n in numbers], bends
        for first, second in self.interactions:
            others, other_values = plain[second]
            for term, values in zip(*plain[first], strict=True):
                yield [term.times(other) for other in others], values * other_values

    def _plain(self, cohort: Cohort, name: str, typical: float) -> Block:
        values = cohort.values[name]
        if name in cohort.gapped:
            values = np.where(np.isnan(values), typical, values)
        if levels := cohort.layout.levels.get(name):
            terms = [Term(f"{name}={level}", "level", name, name, level) for level in levels[1:]]
            return terms, values == np.arange(1, len(levels))[:, None]
        if name in self.logs:
            return [Term(f"log({name})", "number", name, name)], _log(cohort, name, values)[None]
        return [Term(name, "number", name, name)], values[None]


def _log(cohort: Cohort, name: str, values: Floats) -> Floats:
    if (wrong := np.flatnonzero(values <= 0)).size:
        others = f" (and so in {len(wrong) - 1:,} more)" if len(wrong) > 1 else ""
        raise InputError(
            f"model.log: {name!r} is {values[wrong[0]]:g} in row {cohort.rows[wrong[0]]}, which is "
            f"not positive and has no logarithm{others}. If that means a gap, list it in "
            "data.missing_values; if it is real, use model.splines instead"
        )
    return np.log(values)


NO_INPUTS = Encoder([], [], [], [], [])


def typical_value(cohort: Cohort, name: str, rows: Mask) -> float:
    """The median, or the most common category."""
    known = cohort[name][rows]
    known = np.sort(known[~np.isnan(known)] if cohort.name(name) in cohort.gapped else known)
    if not len(known):  # the column is then constant, and any value would do
        return 0.0 if cohort.levels(name) else 1.0
    if cohort.name(name) in cohort.layout.levels:
        return float(np.bincount(known.astype(int)).argmax())
    return float(known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2


def fit_encoder(
    cohort: Cohort, columns: list[str], rows: Mask, design: Design | None = None
) -> Encoder:
    columns, design = [cohort.name(name) for name in columns], design or Design()
    known = cohort.take(rows)
    gaps = [
        name for name in columns if cohort.layout.indicates_missing and np.isnan(known[name]).any()
    ]
    fill = [typical_value(cohort, name, rows) for name in columns]
    plain = Encoder(columns, fill, [], [], [], indicated=gaps).named(cohort)
    encoder = plain if design == Design() else _shaped(plain, cohort, rows, design).named(cohort)
    if not encoder.terms:
        raise InputError("there is no feature to fit on; add some to the table or to data.features")
    cells, fix = len(encoder.terms) * len(cohort), "use fewer features, or group the categories"
    limits.require_within(cells, limits.CELLS, "cells in the model matrix", fix)
    centre, scale = _moments(encoder.raw(known))
    encoder = replace(encoder, centre=centre, scale=scale)
    if len(encoder.terms) == len(plain.terms):
        return encoder
    return replace(encoder, mixing=_mixing(encoder.transform(known), len(plain.terms)).tolist())


def _moments(raw: Floats) -> tuple[list[float], list[float]]:
    """Each term's mean and standard deviation."""
    parts = (raw[:, terms] for terms in row_blocks(raw.shape[1], len(raw)))
    deviations = np.concatenate([part.std(axis=0, ddof=1) for part in parts])
    # A term can be constant in these rows by chance, and then has no effect.
    return raw.mean(axis=0).tolist(), np.where(np.ptp(raw, axis=0) > 0, deviations, 1.0).tolist()


def _shaped(plain: Encoder, cohort: Cohort, rows: Mask, design: Design) -> Encoder:
    def feature(key: str, name: str) -> str:
        if not (found := find(name, plain.columns)):
            raise InputError(
                f"model.{key}: {name!r} is not a feature; {suggestion(name, plain.columns)}"
            )
        if key != "interactions" and cohort.levels(found):
            raise InputError(f"model.{key}: {name!r} holds categories, not numbers; take it out")
        return found

    logs = [feature("log", name) for name in design.log]
    inputs = {name: _log(cohort, name, cohort[name]) for name in logs}
    curved = [feature("splines", name) for name in design.splines]
    return replace(
        plain,
        logs=logs,
        knots={name: knots_for(inputs.get(name, cohort[name])[rows]) for name in curved},
        interactions=[
            [feature("interactions", name) for name in pair] for pair in design.interactions
        ],
    )


def _mixing(standardised: Floats, plain: int) -> Floats:
    """Each later term less its fit on the plain ones and those before it, at unit variance."""
    gram = standardised.T @ standardised / (len(standardised) - 1)
    mixing = np.eye(len(gram))[:, plain:]
    mixing[:plain] = -np.linalg.lstsq(gram[:plain, :plain], gram[:plain, plain:], 1e-10)[0]
    for position in range(mixing.shape[1]):
        earlier, column = mixing[:, :position], mixing[:, position]
        column -= earlier @ (earlier.T @ (gram @ column))
        variance = column @ gram @ column
        column *= variance**-0.5 if variance > 1e-9 else 0.0  # it adds nothing to the others
    return mixing


def fit_model_inputs(study: Study, cohort: Cohort, split: Split) -> Encoder:
    """The encoder of the predictor. An outside model has no inputs."""
    if not study.fits_model:
        return NO_INPUTS
    pca = study.pca
    rows = np.ones(len(cohort), dtype=bool) if pca and pca.fit_on == "all" else training_rows(split)
    encoder = fit_encoder(cohort, cohort.layout.features, rows, study.design)
    if not pca:
        return encoder
    if pca.components > len(encoder.terms):
        raise InputError(f"pca.components is more than the {len(encoder.terms)} features; lower it")
    standardised = encoder.transform(cohort.take(rows))
    axes = np.linalg.eigh(standardised.T @ standardised)[1][:, ::-1][:, : pca.components]
    # An axis has no sign of its own: fix it, so that the first feature loads negatively.
    return replace(encoder, loadings=(axes * np.where(axes[0] > 0, -1, 1)).tolist())


def components_frame(encoder: Encoder, cohort: Cohort) -> pd.DataFrame:
    frame = pd.DataFrame(encoder.transform(cohort), columns=encoder.names, copy=False)
    frame.insert(0, "row", cohort.rows)
    return frame


def read_encoder(components: Path) -> Encoder:
    return Encoder(**read_metadata(components)["encoder"])

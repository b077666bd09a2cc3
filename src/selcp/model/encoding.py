"""Columns to a numeric matrix: impute, expand, standardise, and optionally PCA."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from selcp import limits
from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.splitting import Split, training_rows
from selcp.errors import InputError
from selcp.files.parquet import read_metadata
from selcp.learners.base import Design
from selcp.model.joint import FOR_NEW_PATIENTS, Effort, Joint, fit_joint
from selcp.model.shapes import BEND_DIVISORS, as_measurement, curve_knots, held_between
from selcp.model.terms import Block, Term
from selcp.names import find, suggestion
from selcp.numerics.arrays import Floats, Ints, Mask, project, row_blocks
from selcp.numerics.splines import knots_for, spline_terms
from selcp.study.schema import Study


@dataclass(frozen=True)
class Encoder:
    """Plain numbers, so that it is saved as JSON. A category's first level is its baseline.

    The `logs` enter as logarithms, also in their splines and interactions. A spline that had too
    few values has no knots.

    `mixing` makes the terms of splines and interactions uncorrelated with those before them. Raw,
    they are nearly copies of those, and a ridge penalty would flatten them.

    With `shape: auto`, a measurement is held within its `limits`, and the `curves` are the splines
    that the study did not ask for. Their terms come last. A gap is encoded as its `fill`, which a
    `joint` model then replaces with draws.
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
    limits: dict[str, list[float]] = field(default_factory=dict)
    curves: list[str] = field(default_factory=list)
    joint: Joint | None = None

    @property
    def names(self) -> list[str]:
        return [f"pc{i + 1}" for i in range(len(self.loadings[0]))] if self.loadings else self.terms

    @property
    def groups(self) -> Ints:
        """For each input, the number of its automatic curve, or 0."""
        bends = [len(self.knots[name]) - 2 for name in self.curves]
        return np.repeat(np.arange(1 + len(bends)), [len(self.names) - sum(bends), *bends])

    def keeping(self, curves: Mask) -> Self:
        """Without its other automatic curves."""
        if curves.all() and len(curves) == len(self.curves):
            return self
        names = [name for name, is_kept in zip(self.curves, curves, strict=False) if is_kept]
        dropped = set(self.curves) - set(names)
        kept = np.array([True, *(name in names for name in self.curves)])[self.groups]
        mixing = np.array(self.mixing)[kept]
        mixing = mixing[:, kept[-mixing.shape[1] :]]
        return replace(
            self,
            terms=np.compress(kept, self.terms).tolist(),
            centre=np.compress(kept, self.centre).tolist(),
            scale=np.compress(kept, self.scale).tolist(),
            knots={name: knots for name, knots in self.knots.items() if name not in dropped},
            mixing=mixing.tolist() if mixing.size else None,
            curves=names,
        )

    def transform(self, cohort: Cohort) -> Floats:
        if len(parts := list(row_blocks(len(cohort), len(self.terms)))) == 1:
            return self._transformed(cohort)
        matrix = np.empty((len(self.names), len(cohort))).T
        for rows in parts:
            matrix[rows] = self._transformed(cohort.at(rows))
        return matrix

    def _transformed(self, cohort: Cohort) -> Floats:
        matrix = self.raw(cohort)
        matrix -= self.centre
        matrix /= self.scale
        for targets, sources, weights in self._mixed:
            matrix[:, targets] = project(matrix[:, sources], weights)
        return project(matrix, np.array(self.loadings)) if self.loadings else matrix

    @cached_property
    def _mixed(self) -> list[tuple[Ints, Ints, Floats]]:
        """The `mixing` of each group of terms, since a curve reads few others."""
        if not self.mixing:
            return []
        mixing, found = np.array(self.mixing), []
        plain = len(mixing) - mixing.shape[1]
        for group in np.unique(self.groups[plain:]):
            own = np.flatnonzero(self.groups[plain:] == group)
            sources = np.flatnonzero(mixing[:, own].any(axis=1))
            found.append((plain + own, sources, mixing[np.ix_(sources, own)]))
        return found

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
        plain = {name: self._plain(cohort, name) for name in self.columns}

        def bent(name: str) -> Block:
            (line,), values = plain[name]
            bends = spline_terms(values[0], self.knots[name]).T
            numbers = range(1, len(bends) + 1)
            return [Term(line.name + "'" * n, "bend", name, name, bend=n) for n in numbers], bends

        yield from plain.values()
        for name in self.indicated:
            term = Term(f"{name} missing", "missing", f"{name} missing", name)
            yield [term], np.isnan(cohort.values[name])[None]
        yield from (bent(name) for name in self.knots if name not in self.curves)
        for first, second in self.interactions:
            others, other_values = plain[second]
            for term, values in zip(*plain[first], strict=True):
                yield [term.times(other) for other in others], values * other_values
        yield from map(bent, self.curves)

    def entered(self, cohort: Cohort, name: str) -> Floats:
        """A number as it is in its first term, or a category's code."""
        values = cohort.values[name]
        if name in cohort.gapped:
            values = np.where(np.isnan(values), self.fill[self.columns.index(name)], values)
        if name in self.limits:
            values = values.clip(self.limits[name][0], self.limits[name][1])
        return _log(cohort, name, values) if name in self.logs else values

    def _plain(self, cohort: Cohort, name: str) -> Block:
        values = self.entered(cohort, name)
        if levels := cohort.layout.levels.get(name):
            terms = [Term(f"{name}={level}", "level", name, name, level) for level in levels[1:]]
            return terms, values == np.arange(1, len(levels))[:, None]
        term = Term(f"log({name})" if name in self.logs else name, "number", name, name)
        return [term], values[None]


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
    cohort: Cohort,
    columns: list[str],
    split: Split,
    effort: Effort,
    design: Design | None = None,
    rows: Mask | None = None,
) -> Encoder:
    """On the training rows, or on `rows`. Only the joint model reads outcomes, and never theirs."""
    columns, design = [cohort.name(name) for name in columns], design or Design()
    rows = training_rows(split) if rows is None else rows
    known, joint = (
        cohort.take(rows),
        fit_joint(cohort, columns, split.train & split.counted, effort),
    )
    gaps = [
        name for name in columns if cohort.layout.indicates_missing and np.isnan(known[name]).any()
    ]
    fill = [typical_value(cohort, name, rows) for name in columns]
    encoder = plain = Encoder(columns, fill, [], [], [], indicated=gaps, joint=joint).named(cohort)
    if design != Design():
        encoder = _shaped(plain, cohort, rows, design)
        if design.shape == "auto":
            encoder = _with_curves(encoder, cohort.take(rows & split.counted))
        encoder = encoder.named(cohort)
    if not encoder.terms:
        raise InputError("there is no feature to fit on; add some to the table or to data.features")
    cells, fix = len(encoder.terms) * len(cohort), "use fewer features, or group the categories"
    limits.require_within(cells, limits.CELLS, "cells in the model matrix", fix)
    matrix = encoder.raw(joint.filled(known) if joint else known)
    centre, scale = _moments(matrix)
    encoder = replace(encoder, centre=centre, scale=scale)
    if len(encoder.terms) == len(plain.terms):
        return encoder
    matrix -= centre
    matrix /= scale
    return replace(encoder, mixing=_all_mixing(encoder, matrix, len(plain.terms)).tolist())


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


def _with_curves(encoder: Encoder, patients: Cohort) -> Encoder:
    """A spline that the study asks for stays as it is."""
    held, curves = {}, {}
    for name in encoder.columns:
        if not patients.levels(name) and (ordered := as_measurement(patients[name])) is not None:
            if ends := held_between(ordered):
                held[name], ordered = ends, ordered.clip(ends[0], ends[1])
            knots = curve_knots(np.log(ordered) if name in encoder.logs else ordered)
            if knots and name not in encoder.knots:
                curves[name] = knots
    return replace(encoder, limits=held, knots=encoder.knots | curves, curves=list(curves))


def _all_mixing(encoder: Encoder, standardised: Floats, plain: int) -> Floats:
    """A curve is set apart from its own line alone."""
    groups = encoder.groups
    mixing, asked = np.zeros((len(groups), len(groups) - plain)), int((groups == 0).sum())
    if asked > plain:
        mixing[:asked, : asked - plain] = _mixing(standardised[:, :asked], plain)
    for number in range(1, 1 + len(encoder.curves)):
        bends = np.flatnonzero(groups == number)
        own = np.append(encoder.terms.index(encoder.terms[bends[0]].removesuffix("'")), bends)
        weights = _mixing(standardised[:, own], 1) / BEND_DIVISORS[: len(bends)]
        mixing[np.ix_(own, bends - plain)] = weights
    return mixing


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


def fit_model_inputs(
    study: Study, cohort: Cohort, split: Split, effort: Effort = FOR_NEW_PATIENTS
) -> Encoder:
    """The encoder of the predictor. An outside model has no inputs."""
    if not study.fits_model:
        return NO_INPUTS
    pca = study.pca
    rows = np.ones(len(cohort), dtype=bool) if pca and pca.fit_on == "all" else training_rows(split)
    encoder = fit_encoder(cohort, cohort.layout.features, split, effort, study.design, rows)
    if not pca:
        return encoder
    if pca.components > len(encoder.terms):
        raise InputError(f"pca.components is more than the {len(encoder.terms)} features; lower it")
    known = cohort.take(rows)
    standardised = encoder.transform(encoder.joint.filled(known) if encoder.joint else known)
    axes = np.linalg.eigh(standardised.T @ standardised)[1][:, ::-1][:, : pca.components]
    # An axis has no sign of its own: fix it, so that the first feature loads negatively.
    return replace(encoder, loadings=(axes * np.where(axes[0] > 0, -1, 1)).tolist())


def components_frame(encoder: Encoder, cohort: Cohort) -> pd.DataFrame:
    frame = pd.DataFrame(encoder.transform(cohort), columns=encoder.names, copy=False)
    frame.insert(0, "row", cohort.rows)
    return frame


def read_encoder(path: Path) -> Encoder:
    return TypeAdapter(Encoder).validate_python(read_metadata(path)["encoder"])

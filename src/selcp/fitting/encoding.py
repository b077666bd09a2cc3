"""Columns to a numeric matrix: impute, expand categories, standardise, and optionally PCA."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from selcp import limits
from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split, training_rows
from selcp.errors import InputError
from selcp.files.parquet import read_metadata, read_parquet
from selcp.stats.arrays import Floats, Mask, project
from selcp.study.blocks import Pca


@dataclass(frozen=True)
class Encoder:
    """Plain numbers, so that it is saved as JSON. A category's first level is its baseline."""

    columns: list[str]
    fill: list[float]
    terms: list[str]
    centre: list[float]
    scale: list[float]
    loadings: list[list[float]] | None = None

    @property
    def names(self) -> list[str]:
        return [f"pc{i + 1}" for i in range(len(self.loadings[0]))] if self.loadings else self.terms

    def transform(self, cohort: Cohort) -> Floats:
        matrix = _design(cohort, self.columns, self.fill)
        matrix -= self.centre
        matrix /= self.scale
        return project(matrix, np.array(self.loadings)) if self.loadings else matrix


NO_INPUTS = Encoder([], [], [], [], [])


def terms_of(cohort: Cohort, columns: list[str]) -> list[str]:
    levels = cohort.layout.levels
    return [
        term
        for name in columns
        for term in (
            [f"{name}={level}" for level in levels[name][1:]] if name in levels else [name]
        )
    ]


def _design(cohort: Cohort, columns: list[str], fill: list[float]) -> Floats:
    terms = []
    for name, typical in zip(columns, fill, strict=True):
        values = np.where(np.isnan(cohort.values[name]), typical, cohort.values[name])
        levels = cohort.layout.levels.get(name)
        terms += [values == code for code in range(1, len(levels))] if levels else [values]
    return np.array(terms, dtype=np.float64).reshape(len(terms), len(cohort)).T


def typical_value(cohort: Cohort, name: str, rows: Mask) -> float:
    """The median, or the most common category."""
    known = cohort[name][rows]
    known = np.sort(known[~np.isnan(known)])
    if not len(known):
        return 0.0
    if cohort.name(name) in cohort.layout.levels:
        return float(np.bincount(known.astype(int)).argmax())
    return float(known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2


def fit_encoder(cohort: Cohort, columns: list[str], rows: Mask) -> Encoder:
    columns = [cohort.name(name) for name in columns]
    terms = terms_of(cohort, columns)
    if not terms:
        raise InputError("there is no feature to fit on; add some to the table or to data.features")
    fix = "use fewer features, or group the categories"
    limits.require_within(len(terms) * len(cohort), limits.CELLS, "cells in the model matrix", fix)
    fill = [typical_value(cohort, name, rows) for name in columns]
    design = _design(cohort, columns, fill)[rows]
    # A term can be constant in these rows by chance, and then has no effect.
    scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0, ddof=1), 1.0)
    return Encoder(columns, fill, terms, design.mean(axis=0).tolist(), scale.tolist())


def fit_model_inputs(cohort: Cohort, split: Split, pca: Pca | None, is_fitted: bool) -> Encoder:
    """The encoder of the predictor. An outside model has no inputs."""
    if not is_fitted:
        return NO_INPUTS
    rows = np.ones(len(cohort), dtype=bool) if pca and pca.fit_on == "all" else training_rows(split)
    encoder = fit_encoder(cohort, cohort.layout.features, rows)
    if not pca:
        return encoder
    if pca.components > len(encoder.terms):
        raise InputError(f"pca.components is more than the {len(encoder.terms)} features; lower it")
    standardised = encoder.transform(cohort)[rows]
    axes = np.linalg.eigh(standardised.T @ standardised)[1][:, ::-1][:, : pca.components]
    # An axis has no sign of its own: fix it, so that the first feature loads negatively.
    return replace(encoder, loadings=(axes * np.where(axes[0] > 0, -1, 1)).tolist())


def components_frame(encoder: Encoder, cohort: Cohort) -> pd.DataFrame:
    frame = pd.DataFrame(encoder.transform(cohort), columns=encoder.names, copy=False)
    frame.insert(0, "row", cohort.rows)
    return frame


def read_components(path: Path) -> tuple[Encoder, Floats]:
    matrix = read_parquet(path).drop(columns="row").to_numpy(np.float64)
    return Encoder(**read_metadata(path)["encoder"]), matrix

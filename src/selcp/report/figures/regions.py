"""The paper's Figures 4 and 5: the plane, shaded by the set that a selected patient would get."""

from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from selcp.conformal.methods import METHODS
from selcp.conformal.references import Batch
from selcp.conformal.scores import density_scores
from selcp.evaluation.tables.patients import compared
from selcp.model.terms import rare_terms
from selcp.model.training import FittedSplit
from selcp.numerics.arrays import Floats, Mask
from selcp.report.coverage import Coverage, Key
from selcp.report.figures import style

if TYPE_CHECKING:
    from selcp.study.schema import Study

PIXELS = 260
MOST_POINTS = 1_000
_SEVERAL = "#A9A3B5"


def draw_all(study: "Study", fitted: FittedSplit, coverage: Coverage) -> style.Drawings:
    """Only for a KDE in a plane; within subgroups there is no one map."""
    model, cohort, matrix = fitted.model, fitted.scored.cohort, fitted.scored.matrix
    densities = model.scorer.predictor.class_densities
    too_many = len(cohort.outcome.classes) > len(style.COLOURS)
    if not densities or matrix.shape[1] != 2 or study.strata or too_many:
        return
    encoder = model.scorer.encoder
    if not encoder.loadings and rare_terms(encoder.blocks(cohort), cohort).any():
        return
    tested = fitted.split.test & fitted.split.counted
    ranking = model.rank(fitted.scored.take(tested))
    shown = np.flatnonzero(tested)[ranking.sides.selected][: MOST_POINTS * study.report.patients]
    axes = _axes(matrix, shown)
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    # Every pixel is selected, and has the references of a selected test patient.
    nobody = np.zeros(len(grid), dtype=np.int64)
    pixels = replace(
        ranking,
        batch=Batch(np.zeros(len(grid)), nobody.astype(np.uint64), nobody, np.ones(len(grid))),
        sides=replace(ranking.sides, side=nobody + len(ranking.sides.references) - 1),
        scores=density_scores(densities, grid),
        matrix=grid,
    )
    for name, key in zip(("figure5", "figure4"), compared(study.conformal), strict=False):
        keep = METHODS[key[0]].sets_by_score(pixels)[key[1]].keep
        figure = _draw(fitted, coverage, key, axes, keep, shown, bool(study.caveats))
        size = keep.sum(axis=1)
        shows = (
            f"A map shaded by the set of {METHODS[key[0]].phrase}: one label on "
            f"{np.mean(size == 1):.0%} of it, several on {np.mean(size > 1):.0%} and none on "
            f"{np.mean(size == 0):.0%}."
        )
        yield style.Drawing(name, figure, shows)


def _axes(matrix: Floats, shown: Any) -> list[Floats]:
    bounds = np.vstack([np.quantile(matrix, [0.002, 0.998], axis=0), matrix[shown]])
    return [
        np.linspace(along.min() - pad, along.max() + pad, PIXELS)
        for along, pad in zip(bounds.T, 0.1 * np.ptp(bounds, axis=0) + 0.1, strict=True)
    ]


def _tint(colour: str) -> Floats:
    return np.asarray(1 - 0.33 * (1 - np.array(to_rgb(colour))))


def _draw(
    fitted: FittedSplit,
    coverage: Coverage,
    key: Key,
    grid: list[Floats],
    keep: Mask,
    shown: Any,
    has_caveat: bool,
) -> Figure:
    cohort, encoder = fitted.scored.cohort, fitted.model.scorer.encoder
    classes, outcomes = [name.heading for name in cohort.outcome.class_names], cohort.outcomes
    figure = Figure(figsize=(style.WIDTH, 4.5), layout="constrained")
    figure.suptitle(coverage.name(key), x=0.01, ha="left")
    axes = figure.subplots()
    row = coverage.overall(key, single=True)
    caveat = " (no guarantee)" if has_caveat else ""
    covers = f"Covers {row['covered']:,} of {row['n']:,} selected test patients"
    axes.set_title((covers if fitted.split.test.any() else "No patient was kept back") + caveat)
    palette = np.array([*map(_tint, style.COLOURS[: len(classes)]), to_rgb(_SEVERAL), (1, 1, 1)])
    size = keep.sum(axis=1)
    shade = np.select([size == 0, size > 1], [-1, -2], keep.argmax(axis=1))
    extent = (grid[0][0], grid[0][-1], grid[1][0], grid[1][-1])
    image = palette[shade].reshape(PIXELS, PIXELS, 3)
    axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="none")
    names = [
        *(f"{{{style.short(name, 18)}}}" for name in classes),
        "both labels" if len(classes) == 2 else "several labels",
        "empty set",
    ]
    entries: list[tuple[Any, str]] = [
        (Patch(fc=tuple(colour), ec=style.GREY, lw=0.5), name)
        for colour, name in zip(palette, names, strict=True)
    ]
    for label, marker in zip(range(len(classes)) if len(shown) else [], cycle("o^sDv")):
        x, y = fitted.scored.matrix[shown[outcomes[shown] == label]].T
        dots = axes.scatter(
            x,
            y,
            26,
            style.COLOURS[label],
            marker=marker,
            ec=style.INK,
            lw=0.5,
            zorder=3 - label / 10,
        )
        entries.append((dots, f"{style.short(classes[label], 14)} patient"))
    is_pca = encoder.loadings is not None
    across, up = (
        name.upper() if is_pca else f"{style.short(name)} (standardised)"
        for name in map(cohort.outcome.variables.term, encoder.names)
    )
    axes.set(xlabel=across, ylabel=up)
    style.legend(figure, entries, 3)
    return figure

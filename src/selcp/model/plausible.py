"""From draws of the gaps to variants of the model matrix, and to a patient's mean prediction."""

from collections.abc import Iterator

import numpy as np

from selcp.cohort.cohort import Cohort, Layout
from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Predictor
from selcp.learners.regression import FittedRidge
from selcp.model.encoding import Encoder
from selcp.model.joint import Draws, Joint, has_gap
from selcp.numerics.arrays import IN_CACHE, Floats, Ints, row_blocks, row_means, settle
from selcp.numerics.logits import log_of, probability
from selcp.numerics.variants import Change, Variants

RISK_RANGE = ("risk_low", "risk_high")
"""Among the scores, the central 95% of the predictor's risks over a patient's plausible values."""
_OUTSIDE = 0.025


class Varying:
    """An encoder's terms at each value that a gap can take, less those of its typical value."""

    def __init__(self, encoder: Encoder, joint: Joint, layout: Layout) -> None:
        self._encoder, self._to_inputs = encoder, encoder.own_scale()[1:, 1:]
        self._features = np.array([term.feature for term in encoder.described(layout)])
        typical = dict(zip(encoder.columns, encoder.fill, strict=True))
        size = 1 + max(len(margin.values) for margin in joint.margins)
        grids = {
            name: np.append(margin.values, np.full(size - len(margin.values), typical[name]))
            for name, margin in zip(joint.columns, joint.margins, strict=True)
            if margin.width
        }
        values = {name: grids.get(name, np.full(size, fill)) for name, fill in typical.items()}
        self._grid = Cohort(layout, np.arange(size), values, np.zeros(size))
        terms = encoder.raw(self._grid)
        self._terms = terms[:-1] - terms[-1]
        # The terms of a product at each pair of levels, and their way to the inputs.
        self._products: dict[tuple[str, ...], tuple[Floats, Floats]] = {}
        for pair in encoder.interactions:
            counts = (len(layout.levels.get(name, [])) for name in pair)
            table = np.kron(*(np.eye(count)[:, 1:] if count else np.eye(1) for count in counts))
            # A second listing of a pair feeds no input.
            own = self._to_inputs[self._features == " × ".join(pair)][: table.shape[1]]
            self._products[tuple(pair)] = np.asarray(table), own

    def variants(self, cohort: Cohort, base: Floats, draws: Draws, count: int) -> Variants:
        """`base` is these patients' matrix, with typical values in the gaps."""
        changes = []
        for name, (rows, codes, margin) in draws.items():
            own = self._features == name
            terms = self._terms[:, own][margin.positions]
            changes.append(Change(rows, codes, terms, self._to_inputs[own]))
        for pair in self._products:
            if drawn := {name: draws[name] for name in pair if name in draws}:
                rows = np.flatnonzero(has_gap(cohort, list(drawn)))
                typical = self._product(cohort, pair, rows, {})
                changes.append(typical._replace(terms=-typical.terms))
                changes.append(self._product(cohort, pair, rows, drawn))
        return Variants(base, changes, count)

    def _product(self, cohort: Cohort, pair: tuple[str, ...], rows: Ints, draws: Draws) -> Change:
        """One term at most is not 0. Categories say which, and numbers give its size."""
        codes, sizes = np.zeros((len(rows), 1), dtype=np.int32), None
        for name in pair:
            values = self._encoder.entered(cohort, name)[rows, None]
            if drawn := draws.get(name):
                values = np.repeat(values, drawn.codes.shape[1], axis=1)
                grid = self._encoder.entered(self._grid, name)[drawn.margin.positions]
                values[rows.searchsorted(drawn.rows)] = grid[drawn.codes]
            if levels := len(cohort.levels(name) or []):
                codes = codes * levels + values.astype(np.int32)
            else:
                sizes = values if sizes is None else sizes * values
        return Change(rows, codes, *self._products[pair], sizes)


def plausible_variants(
    encoder: Encoder, cohort: Cohort, width: int = 1
) -> Iterator[tuple[Ints, Variants]]:
    """The patients with a gap, a block at a time. `width` is the cells that a variant takes up.

    Draws are small, so they are made for many patients at once.
    """
    joint, columns = encoder.joint, sorted(cohort.gapped.intersection(encoder.columns))
    missing = np.array([np.isnan(cohort[name]) for name in columns if joint])
    if not (joint and missing.any()):
        return
    varying, gaps = Varying(encoder, joint, cohort.layout), missing.sum(axis=0, dtype=np.int16)
    rows = np.lexsort(missing)[(gaps == 0).sum() :]  # by pattern, so that changes come in runs
    values = {name: cohort[name][rows] for name in encoder.columns}
    gapped = Cohort(cohort.layout, rows, values, cohort.outcomes[rows])
    # The cells that a patient takes up. Four draws fit in one.
    each = len(encoder.terms) + joint.draws * (int(gaps.max()) // 4)
    for span in row_blocks(len(rows), 8 * each + 2 * joint.draws * len(encoder.interactions)):
        part = gapped.at(span)
        draws, base = joint.plausible(part), encoder.transform(part)
        variants = varying.variants(part, base, draws, joint.draws)
        for some in row_blocks(len(part), joint.draws * width, 2 * IN_CACHE):
            yield rows[span][some], variants.within(some)


def over_plausible_values(
    encoder: Encoder, predictor: Predictor, cohort: Cohort
) -> Iterator[tuple[Ints, Scores]]:
    """The scores of the patients whose gaps are drawn, a block at a time.

    Only they have the `RISK_RANGE`, and the `spread` of a number's residual, as a multiple of a
    complete patient's.
    """
    width = max(1, len(cohort.outcome.classes) - 1)
    for rows, variants in plausible_variants(encoder, cohort, width):
        if isinstance(predictor, FittedRidge):
            means, risks = predictor.mean_scores(variants, cohort.outcome)
        else:
            means, risks = _mean_scores(predictor, variants, cohort, rows)
        means |= dict(zip(RISK_RANGE, central(risks), strict=True))
        if encoder.joint and encoder.joint.residual_spread:
            risks -= row_means(risks)[:, None]
            variance = np.einsum("ij,ij->i", risks, risks) / variants.count
            means["spread"] = settle(np.sqrt(1 + variance / encoder.joint.residual_spread**2))
        yield rows, means


def central(risks: Floats) -> Floats:
    """The low and the high end of each row's."""
    outside, ordered = int(_OUTSIDE * risks.shape[1]), risks.astype(np.float32)
    ordered.sort(axis=1)  # twice as quick in single precision
    return ordered[:, [outside, -1 - outside]].T.astype(float)


def _mean_scores(
    predictor: Predictor, variants: Variants, cohort: Cohort, rows: Ints
) -> tuple[Scores, Floats]:
    """Of any predictor, which scores each distinct variant in full."""
    (owners, picks, places), parts = variants.distinct(), []
    for span in row_blocks(len(picks), variants.base.shape[1]):
        matrix = variants.matrix(owners[span], picks[span])
        parts.append(predictor.scores(matrix, cohort.at(rows[owners[span]])))
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    risks = cohort.outcome.answers.own_risk(scores)[places]
    means: Scores = {}
    for name, found in scores.items():
        if name == "posterior":
            means |= class_scores(log_of(probability(-found)[places].mean(axis=1)))
        elif name == "density":
            means[name] = settle(np.log(variants.count) - np.logaddexp.reduce(-found[places], 1))
        else:
            means[name] = found[places].mean(axis=1)
    return means, risks

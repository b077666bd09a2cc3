"""From draws of the gaps to variants of the model matrix, and to a patient's mean prediction."""

from collections.abc import Iterator

import numpy as np

from selcp.cohort.cohort import Cohort, Layout
from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Predictor
from selcp.learners.regression import FittedRidge
from selcp.model.encoding import Encoder
from selcp.model.joint import Draws, Joint, has_gap
from selcp.numerics.arrays import Floats, Ints, row_blocks, settle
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
        terms = encoder.raw(Cohort(layout, np.arange(size), values, np.zeros(size)))
        self._terms = terms[:-1] - terms[-1]

    def variants(self, cohort: Cohort, base: Floats, draws: Draws, count: int) -> Variants:
        """`base` is these patients' matrix, with typical values in the gaps."""
        changes = []
        for name, (rows, codes, _) in draws.items():
            own = self._features == name
            changes.append(Change(rows, codes, self._terms[:, own], self._to_inputs[own]))
        for pair in dict.fromkeys(map(tuple, self._encoder.interactions)):
            if not draws.keys().isdisjoint(pair):
                changes.append(self._of_products(cohort, list(pair), draws, count))
        return Variants(base, changes, count)

    def _of_products(self, cohort: Cohort, pair: list[str], draws: Draws, count: int) -> Change:
        """A product depends on the patient's other value too, so each variant has its own terms."""
        rows = np.flatnonzero(has_gap(cohort, pair))
        values = {name: np.repeat(cohort[name][rows, None], count + 1, axis=1) for name in pair}
        for name in draws.keys() & pair:
            gaps, codes, grid = draws[name]
            values[name][np.searchsorted(rows, gaps), :count] = np.take(grid, codes)
        size = len(rows) * (count + 1)
        flat = {name: column.ravel() for name, column in values.items()}
        blocks = self._encoder.products(
            Cohort(cohort.layout, np.arange(size), flat, np.zeros(size)), *pair
        )
        terms = np.concatenate([block for _, block in blocks], dtype=float).T
        terms = terms.reshape(len(rows), count + 1, -1)
        changed = (terms[:, :-1] - terms[:, -1:]).reshape(len(rows) * count, -1)
        to_inputs = self._to_inputs[self._features == " × ".join(pair)]
        to_inputs = to_inputs.reshape(-1, changed.shape[1], to_inputs.shape[1]).sum(axis=0)
        return Change(rows, np.arange(len(changed)).reshape(-1, count), changed, to_inputs)


def plausible_variants(
    encoder: Encoder, cohort: Cohort, width: int = 1
) -> Iterator[tuple[Ints, Cohort, Variants]]:
    """The patients with a gap, a block at a time. `width` is the cells that a variant takes up."""
    joint, rows = encoder.joint, has_gap(cohort, encoder.columns)
    if not (joint and rows.any()):
        return
    varying, gapped = Varying(encoder, joint, cohort.layout), cohort.take(rows)
    for span in row_blocks(len(gapped), 8 * joint.draws * width):
        part = gapped.take(gapped.within(span))
        draws, base = joint.plausible(part), encoder.transform(part)
        yield np.flatnonzero(rows)[span], part, varying.variants(part, base, draws, joint.draws)


def over_plausible_values(
    encoder: Encoder, predictor: Predictor, cohort: Cohort, scores: Scores
) -> Scores:
    """The `scores` of typical values, with those of each patient who has a gap replaced.

    What only such patients have is NaN for the others: the `RISK_RANGE`, and the `spread` of a
    number's residual, as a multiple of a complete patient's.
    """
    is_linear, outcome = isinstance(predictor, FittedRidge), cohort.outcome
    width = max(1, len(outcome.classes) - 1 if is_linear else len(encoder.names))
    for rows, part, variants in plausible_variants(encoder, cohort, width):
        if isinstance(predictor, FittedRidge):
            means, risks = predictor.mean_scores(variants, outcome)
        else:
            means, risks = _mean_scores(predictor, variants, part)
        if encoder.joint and encoder.joint.residual_spread:
            means["spread"] = settle(np.sqrt(1 + risks.var(1) / encoder.joint.residual_spread**2))
        for name, values in (means | dict(zip(RISK_RANGE, central(risks), strict=True))).items():
            scores.setdefault(name, np.full(len(cohort), np.nan))[rows] = values
    return scores


def central(risks: Floats) -> Floats:
    """The low and the high end of each row's."""
    outside = int(_OUTSIDE * risks.shape[1])
    return np.sort(risks, axis=1)[:, [outside, -1 - outside]].T


def _mean_scores(predictor: Predictor, variants: Variants, part: Cohort) -> tuple[Scores, Floats]:
    """Of any predictor, which scores every variant in full."""
    each = np.repeat(np.arange(len(part)), variants.count)
    values = {name: column[each] for name, column in part.values.items()}
    copies = Cohort(part.layout, part.rows[each], values, part.outcomes[each])
    scores = predictor.scores(variants.matrix(), copies)
    risks = part.outcome.answers.own_risk(scores).reshape(len(part), -1)
    means: Scores = {}
    for name, found in scores.items():
        found = found.reshape(len(part), variants.count, *found.shape[1:])
        if name == "posterior":
            means |= class_scores(log_of(probability(-found).mean(axis=1)))
        elif name == "density":
            means[name] = settle(np.log(variants.count) - np.logaddexp.reduce(-found, axis=1))
        else:
            means[name] = found.mean(axis=1)
    return means, risks

"""Fitting one predictor on a split's training rows, with their gaps imputed."""

from collections.abc import Callable

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.learners.base import Gaps, ModelKind, Predictor, Training
from selcp.model.encoding import Encoder
from selcp.model.joint import Joint, has_gap, with_outcome
from selcp.model.plausible import Varying
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.gaussian import GaussianFit
from selcp.numerics.variants import Variants

CANDIDATES = 32


def fit_predictor(
    kind: ModelKind,
    encoder: Encoder,
    cohort: Cohort,
    split: Split,
    seed: int,
) -> tuple[Encoder, Predictor]:
    """The encoder comes back without the automatic curves that the fit dropped."""
    predictor = kind.train(training_of(encoder, cohort, split, seed))
    return encoder.keeping(predictor.kept_curves), predictor


def training_of(encoder: Encoder, cohort: Cohort, split: Split, seed: int) -> Training:
    known, once = cohort.take(split.train), split.counted[split.train]
    matrix, gaps = encoder.transform(known), None
    if encoder.joint and (rows := has_gap(known, encoder.columns)).any():
        matrix[rows], candidates = _imputed(encoder, encoder.joint, known, once, matrix[rows], seed)
        gaps = Gaps(np.flatnonzero(rows), encoder.joint.imputations, candidates)
    return Training(matrix, known, once, seed, encoder.groups, gaps)


def _imputed(
    encoder: Encoder, joint: Joint, known: Cohort, once: Mask, base: Floats, seed: int
) -> tuple[Floats, Callable[[], Variants]]:
    """The rows with a gap, imputed once given their outcomes, and a source of candidates."""
    rng, rows = np.random.default_rng([seed, CANDIDATES]), has_gap(known, encoder.columns)
    scores, width, gapped = with_outcome(joint, known, once), len(joint.mean), known.take(rows)
    fitting, varying = GaussianFit(scores[once]), Varying(encoder, joint, known.layout)
    whole, blind = fitting.fit(), joint.incomplete(scores[rows, :width])

    def candidates() -> Variants:
        # The Bayesian bootstrap: a plain one could draw nobody with a rare flag.
        model = fitting.fit(rng.exponential(size=once.sum()), whole).of_first(width)
        draws = joint.at_random(blind, model, CANDIDATES, rng)
        return varying.variants(gapped, base, draws, CANDIDATES)

    first = joint.at_random(joint.incomplete(scores[rows]), whole, 1, rng)
    each = np.arange(len(base))
    return varying.variants(gapped, base, first, 1).matrix(each, 0 * each), candidates

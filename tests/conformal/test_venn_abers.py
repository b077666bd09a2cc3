from dataclasses import replace

import numpy as np
import pytest
from helpers import batch, calibration, compare
from sklearn.isotonic import IsotonicRegression

from selcp.conformal.scores import class_scores
from selcp.conformal.venn_abers import VennAbers, probabilities
from selcp.numerics.logits import log_of


def refitted(known, is_event, score, weights):
    return [
        IsotonicRegression()
        .fit(np.append(known, score), np.append(is_event, label), np.append(weights, 1))
        .predict([score])[0]
        for label in (0.0, 1.0)
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("count", "digits", "slope"),
    [(0, 1, 1), (1, 1, 1), (30, 1, 0), (200, 1, 1), (200, 3, 1), (60, 3, -1), (40, 2, 99)],
)
def test_both_bounds_equal_refitting(count, digits, slope, weighted):
    rng = np.random.default_rng(count)
    known = rng.random(count).round(digits)
    is_event = rng.random(count) < 0.5 + slope * (known - 0.5)
    weights = (
        rng.exponential(size=count) * (rng.random(count) < 0.8) if weighted else np.ones(count)
    )
    scores = np.concatenate([known[:20], rng.random(20), [-1, 2]])
    expected = [refitted(known, is_event, score, weights) for score in scores]
    np.testing.assert_allclose(
        np.transpose(VennAbers.fit(known, is_event, weights).bounds(scores)), expected, atol=1e-12
    )


@pytest.mark.parametrize("weights", [None, np.array([1.0, 3.0])])
@pytest.mark.parametrize("rule_knows_more", [False, True])
def test_the_sides_are_kept_apart_only_where_the_rule_knows_more(weights, rule_knows_more):
    rng = np.random.default_rng(0)
    risk, own = rng.random(80).round(2), np.array([0.3, 0.7])
    known = calibration(risk, labels=(rng.random(80) < risk) * 1)
    known = replace(known, risk=rng.random(80)) if rule_knows_more else known
    sides = [known.risk >= 0.5, known.risk < 0.5] if rule_knows_more else [risk >= 0] * 2
    scores = class_scores(log_of(np.column_stack([1 - own, own])))
    ranking = compare(known, batch([0.9, 0.1]), scores, events=[1], label_weights=weights)
    found = probabilities(ranking, own)
    for j, side in enumerate(sides):
        bounds = np.array(refitted(risk[side], known.outcomes[side], own[j], np.ones(side.sum())))
        low, high = bounds if weights is None else 3 * bounds / (3 * bounds + 1 - bounds)
        assert [values[j] for values in found.values()] == pytest.approx(
            [high / (1 - low + high), low, high]
        )

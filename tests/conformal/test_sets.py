from dataclasses import replace

import numpy as np
import pytest
from crepes import ConformalClassifier, ConformalRegressor
from helpers import batch, calibration, intervals, sets
from hypothesis import given
from hypothesis import strategies as st

from selcp import Threshold, TopK, TopShare
from selcp.conformal.scores import class_scores
from selcp.numerics.logits import log_of

SPLIT_METHODS = ["selective", "split", "class_conditional", "selective_class"]


def draw(seed, known=120, new=30):
    rng = np.random.default_rng(seed)
    references = calibration(
        rng.random(known).round(1), rng.normal(size=known).round(1), rng.integers(3, size=known)
    )
    return references, batch(rng.random(new).round(1)), rng.normal(size=(new, 3)).round(1)


@pytest.mark.parametrize("method", SPLIT_METHODS)
def test_each_method_is_crepes_with_the_right_categories(method):
    references, patients, scores = draw(0)

    def bins(risk, labels):
        return 3 * (risk >= 0.5) * ("selective" in method) + labels * ("class" in method)

    peer = ConformalClassifier().fit(
        references.values["posterior"], bins=bins(references.risk, references.outcomes)
    )
    expected = [
        peer.predict_p(scores[:, [c]], bins=bins(patients.risk, c), smoothing=False)
        for c in range(3)
    ]
    np.testing.assert_allclose(
        sets(references, patients, scores, method=method).p, np.hstack(expected)
    )


def test_intervals_are_those_of_crepes():
    rng = np.random.default_rng(1)
    references, patients = (
        calibration(rng.random(205), rng.exponential(size=205)),
        batch(rng.random(20)),
    )
    peer = ConformalRegressor().fit(references.values["posterior"], bins=references.risk >= 0.5)
    expected = peer.predict_int(np.zeros(20), bins=patients.risk >= 0.5, confidence=0.9)
    np.testing.assert_allclose(intervals(references, patients).radius, expected[:, 1])


@given(
    st.integers(0, 10**6), st.sampled_from(SPLIT_METHODS[:3]), st.booleans(), st.floats(0.01, 0.5)
)
def test_sets_are_nested_in_alpha(seed, method, smoothing, alpha):
    wide, narrow = (
        sets(*draw(seed), method=method, smoothing=smoothing, alpha=level).keep
        for level in (alpha, 1.5 * alpha)
    )
    assert (wide >= narrow).all()


@given(st.integers(0, 10**6), st.sampled_from([Threshold(), TopK(7), TopShare(0.3, "pooled")]))
def test_row_order_does_not_matter(seed, rule):
    references, patients, scores = draw(seed)
    known, new = (np.random.default_rng(seed).permutation(count) for count in (120, 30))
    shuffled = batch(patients.risk[new], patients.keys[new])
    reordered = replace(
        calibration(
            *(
                column[known]
                for column in (references.risk, references.values["posterior"], references.outcomes)
            )
        ),
        tie_break=references.tie_break[known],
    )
    before = sets(references, patients, scores, rule=rule, smoothing=True)
    after = sets(reordered, shuffled, scores[new], rule=rule, smoothing=True)
    np.testing.assert_array_equal(after.p, before.p[new])


@pytest.mark.parametrize("options", [{}, {"smoothing": True}, {"quantile": "interpolated"}])
@pytest.mark.parametrize("count", range(9))
def test_too_few_references_give_the_full_set_and_say_why(count, options):
    answer = sets(calibration([1] * count), batch([1] * 50), np.ones((50, 2)), **options)
    assert answer.keep.all()
    assert f"({count}, needs 9)" in answer.columns(["a", "b"])["note"][0]


def test_too_few_references_give_an_unbounded_interval_and_say_why():
    columns = intervals(calibration([1] * 8), batch([1])).columns([])
    assert (columns["lower"][0], columns["upper"][0]) == (-np.inf, np.inf)
    assert "unbounded" in columns["note"][0]


def test_a_p_value_equal_to_alpha_excludes_the_label():
    answer = sets(calibration([1] * 9), batch([1]), np.array([[0.0, 1.0]]))
    assert answer.p.tolist() == [[1.0, 0.1]]
    assert answer.keep.tolist() == [[True, False]]


def test_the_pac_cutoff_is_the_76th_of_80():
    references = calibration([1] * 80, np.arange(1, 81))
    assert sets(references, batch([1]), np.array([[76, 76.5]]), delta=0.1).keep.tolist() == [
        [True, False]
    ]


def test_a_class_absent_from_the_references_is_always_kept():
    answer = sets(
        calibration([1] * 50), batch([1]), np.array([[9.0, 8.0]]), method="selective_class"
    )
    assert answer.keep.tolist() == [[False, True]]


def test_probabilities_of_exactly_0_and_1():
    scores = class_scores(log_of(np.array([[1.0, 0.0], [0.0, 1.0]])))["posterior"]
    answer = sets(calibration([1] * 19, [-np.inf] * 19), batch([1, 1]), scores)
    assert answer.p.tolist() == [[1, 0.05], [0.05, 1]]


def test_prediction_confidence_and_credibility():
    answer = sets(
        calibration([1] * 9, range(9)), batch([1, 1]), np.array([[6.5, 1.5, 9], [1.7, 1.2, 9]])
    )
    assert answer.prediction.tolist() == [1, 1]  # the second is a tie, won by the lower score
    np.testing.assert_allclose(answer.credibility, [0.8, 0.8])
    np.testing.assert_allclose(answer.confidence, [0.7, 0.2])

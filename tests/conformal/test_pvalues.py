from fractions import Fraction

import numpy as np
import pytest
from crepes import ConformalClassifier
from scipy.stats import binom, kstest

import selcp
from selcp.conformal.ranks import cutoff_rank, references_needed
from selcp.numerics.draws import distinct, random_visit, row_keys, uniform


@pytest.mark.parametrize("digits", [0, 8])
def test_p_values_match_crepes_with_and_without_ties(digits):
    rng = np.random.default_rng(0)
    references, scores = rng.normal(size=300).round(digits), rng.normal(size=(50, 3)).round(digits)
    expected = ConformalClassifier().fit(references).predict_p(scores, smoothing=False)
    np.testing.assert_allclose(selcp.p_values(references, scores), expected, rtol=1e-14)


def test_whole_weights_act_as_repeated_references():
    rng = np.random.default_rng(1)
    references, weights = rng.integers(9, size=40), rng.integers(1, 4, size=40)
    weighted = selcp.p_values(references, np.arange(10), weights=weights.astype(float))
    np.testing.assert_allclose(weighted, selcp.p_values(np.repeat(references, weights), range(10)))


def test_smoothing_makes_tied_p_values_uniform():
    rng = np.random.default_rng(2)
    draws = uniform(np.arange(3000, dtype=np.uint64), 0, "smoothing")
    scores = rng.integers(3, size=(3000, 11))
    smoothed = [
        selcp.p_values(s[1:], s[0], smoothing=u) for s, u in zip(scores, draws, strict=True)
    ]
    assert kstest(smoothed, "uniform").pvalue > 0.001
    assert kstest([selcp.p_values(s[1:], s[0]) for s in scores], "uniform").pvalue < 1e-9


def test_identical_rows_get_distinct_keys():
    assert len(set(distinct(np.zeros(50, dtype=np.uint64)))) == 50


@pytest.mark.parametrize(("references", "scores"), [([1, np.nan], [1]), ([1, 2], [np.nan])])
def test_nan_scores_are_an_error(references, scores):
    with pytest.raises(selcp.InputError, match="NaN"):
        selcp.p_values(references, scores)


def test_rank_is_exact_where_floats_are_one_too_high():
    assert np.ceil(150 * (1 - 0.18)) == 124
    assert cutoff_rank(149, 0.18) == 123


def test_rank_and_p_value_agree_with_fractions_for_every_size():
    for percent in range(1, 100):
        for n in range(200):
            kept = sum(Fraction(1 + c, n + 1) > Fraction(percent, 100) for c in range(n + 1))
            assert cutoff_rank(n, percent / 100) == kept
            p = selcp.p_values(np.arange(n), np.arange(n + 1) - 0.5)
            assert (p > percent / 100).sum() == kept


def test_pac_rank_is_the_smallest_safe_one():
    assert [cutoff_rank(n, 0.1, 0.1) for n in (21, 22, 80)] == [22, 22, 76]
    assert (references_needed(0.1), references_needed(0.1, 0.1)) == (9, 22)
    for n in range(60, 400, 7):
        k = cutoff_rank(n, 0.05, 0.2)
        assert binom.sf(k - 1, n, 0.95) <= 0.2 < binom.sf(k - 2, n, 0.95)


def test_identical_visits_are_drawn_evenly():
    patients = np.repeat(np.arange(6000), 3)
    chosen = random_visit(patients, row_keys([patients * 1.0], len(patients)), 1)
    np.testing.assert_allclose(chosen.reshape(-1, 3).mean(axis=0), 1 / 3, atol=0.025)

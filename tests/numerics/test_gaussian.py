"""The normal model of the scores, and each column's way to and from them."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from selcp.numerics import gaussian
from selcp.numerics.gaussian import CELL_MIDDLES, Gaussian, GaussianFit, Incomplete
from selcp.numerics.margins import margin_of_category, margin_of_number

COVARIANCE = 0.6 ** np.abs(np.subtract.outer(np.arange(5), np.arange(5)))
MODEL = Gaussian(np.linspace(-0.2, 0.3, 5), COVARIANCE)


def with_gaps(count, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.multivariate_normal(*MODEL, count)
    return np.where(rng.random(scores.shape) < [0.5, 0.3, 0.1, 0.3, 0.05], np.nan, scores)


def conditional(row):
    """By the textbook's formula, which is in the covariance and not the precision."""
    gap = np.isnan(row)
    weights = COVARIANCE[gap][:, ~gap] @ np.linalg.inv(COVARIANCE[~gap][:, ~gap])
    mean = MODEL.mean[gap] + weights @ (row - MODEL.mean)[~gap]
    return mean, COVARIANCE[gap][:, gap] - weights @ COVARIANCE[~gap][:, gap]


def test_each_rows_draws_have_its_conditional_mean_and_covariance():
    scores, rng = np.vstack([with_gaps(60), np.full(5, np.nan)]), np.random.default_rng(1)

    def noise(gaps, rows):
        return rng.normal(size=(len(gaps), rows, gaps.shape[1], 20_000))

    means, cells = Incomplete(scores, drawn=3).draws(MODEL, 20_000, noise)
    draws = [CELL_MIDDLES[own] for own in cells]
    places = np.isnan(scores).cumsum(axis=0) - 1
    for row, mean, place in zip(scores, means, places, strict=True):
        expected, covariance = conditional(row)
        np.testing.assert_allclose(mean[np.isnan(row)], expected, atol=1e-12)
        if own := [draws[column][place[column]] for column in range(3) if np.isnan(row[column])]:
            np.testing.assert_allclose(np.mean(own, axis=1), expected[: len(own)], atol=0.04)
            np.testing.assert_allclose(np.cov(own), covariance[: len(own), : len(own)], atol=0.05)


def test_em_finds_the_maximum_of_the_weighted_likelihood(monkeypatch):
    monkeypatch.setattr(gaussian, "SETTLED", 1e-7)
    scores, weights = with_gaps(400)[:, :2], np.random.default_rng(1).exponential(size=400)
    known = ~np.isnan(scores)

    def loss(point):
        mean, covariance = point[:2], np.array([point[2:4], point[3:]])
        total = np.log(np.linalg.det(covariance)) / 2 + np.trace(np.linalg.inv(covariance)) / 2
        for columns in np.array([[True, True], [True, False], [False, True]]):
            rows = (known == columns).all(axis=1)
            normal = multivariate_normal(mean[columns], covariance[columns][:, columns])
            total -= weights[rows] @ normal.logpdf(scores[rows][:, columns])
        return total

    best = minimize(loss, [0, 0, 1, 0.5, 1], method="Powell", tol=1e-10, bounds=BOUNDS).x
    mean, covariance = GaussianFit(scores).fit(weights)
    np.testing.assert_allclose([*mean, *covariance.ravel()[[0, 1, 3]]], best, atol=1e-3)


BOUNDS = [(-1, 1), (-1, 1), (0.8, 2), (0, 0.79), (0.8, 2)]


@pytest.mark.parametrize("shape", ["skewed", "piled", "grades"])
def test_a_number_comes_back_from_normal_scores_with_its_own_distribution(shape):
    rng = np.random.default_rng(0)
    skewed = rng.lognormal(size=3000).round(3)
    values = {"skewed": skewed, "piled": skewed * (rng.random(3000) < 0.3)}.get(
        shape, rng.choice([1.0, 2, 3, 4], 3000, p=[0.1, 0.6, 0.28, 0.02])
    )
    margin = margin_of_number(values)
    scores = margin.scores(values)
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1))
    assert min(margin.shares) * 3000 >= 5 - 1e-9 and set(margin.values) <= set(values)
    (cells,) = Incomplete(np.full((1, 1), np.nan), drawn=1).draws(
        Gaussian(np.zeros(1), np.eye(1)), 200_000, lambda *_: rng.normal(size=(1, 1, 1, 200_000))
    )[1]
    drawn = np.take(margin.values, margin.positions[cells])
    assert drawn.mean() == pytest.approx(values.mean(), rel=0.02)
    assert (drawn == values.min()).mean() == pytest.approx(
        (values == values.min()).mean(), abs=0.01
    )


def test_a_rare_flag_is_drawn_as_often_as_it_is_seen():
    margin = margin_of_number(np.repeat([0.0, 1.0], [980, 20]))
    codes = margin.in_proportion(np.zeros((1, 1)), (np.arange(1000) + 0.5) / 1000)
    assert margin.values == [0, 1] and codes.mean() == 0.02


def test_each_of_three_hundred_categories_can_be_drawn():
    margin = margin_of_category(np.repeat(np.arange(300.0), 5))
    codes = margin.in_proportion(np.zeros((1, 299)), (np.arange(300) + 0.5) / 300)
    assert codes.tolist() == [list(range(300))]


def test_under_five_patients_get_no_indicator_that_would_single_them_out():
    assert margin_of_number(np.repeat([0.0, 1.0], [96, 4])).width == 0
    margin = margin_of_category(np.repeat([0.0, 1, 2], [30, 4, 66]))
    assert margin.values == [2, 0] and margin.shares == pytest.approx([0.7, 0.3])
    np.testing.assert_array_equal(*margin.scores(np.array([1.0, 2.0])).T)

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.neighbors import KernelDensity

import selcp
from selcp.conformal.methods.transductive import full_sets
from selcp.conformal.scores import density_scores
from selcp.density.kde import ClassDensities, choose_bandwidth


def exact(points, queries, width):
    sums = logsumexp(-cdist(queries, points, "sqeuclidean") / (2 * width**2), axis=1)
    return sums - np.log(len(points)) - points.shape[1] * np.log(width * np.sqrt(2 * np.pi))


@pytest.mark.parametrize("dimensions", [1, 2, 5])
@pytest.mark.parametrize("count", [1, 200, 3000])
def test_density_matches_scikit_learn(count, dimensions):
    rng = np.random.default_rng(count)
    points, queries = rng.normal(size=(count, dimensions)), rng.normal(size=(300, dimensions))
    expected = KernelDensity(bandwidth=0.8).fit(points).score_samples(queries)
    found = selcp.GaussianKDE(0.8).fit(points).score_samples(queries)
    np.testing.assert_allclose(found, expected, atol=1e-7)


HARD = {
    "wild outliers": lambda x, q: (x * np.where(np.arange(4000) < 5, 1e6, 1)[:, None], q**9),
    "far apart": lambda x, q: (x % 1, q % 1 + [30, 90]),
    "heavy tails": lambda x, q: (x / q, q / x),
    "duplicates": lambda x, q: (x.round(), q.round()),
    "one spot": lambda x, q: (0 * x, 9 * q),
    "two lumps": lambda x, q: (x + 1e5 * (x > 0), q + 1e5 * (q > 0)),
}


@pytest.mark.parametrize("width", [0.002, 0.06, 0.35, 40])
@pytest.mark.parametrize("shape", HARD)
def test_density_is_exact_in_the_tails_too(shape, width):
    points, queries = HARD[shape](*np.random.default_rng(0).normal(size=(2, 4000, 2)))
    found = selcp.GaussianKDE(width).fit(points).score_samples(queries)
    np.testing.assert_allclose(found[:400], exact(points, queries[:400], width), 1e-9, 1e-6)


def test_a_query_scores_the_same_alone_as_in_a_batch():
    points, queries = np.random.default_rng(1).normal(size=(2, 5000, 2))
    estimate = selcp.GaussianKDE(0.2).fit(points)
    alone = [estimate.score_samples(query[None])[0] for query in queries[:100]]
    np.testing.assert_allclose(alone, estimate.score_samples(queries)[:100], 0, 1e-11)


def test_quadratic_kde_is_refused_with_the_alternative():
    with pytest.raises(selcp.InputError, match="components: 2"):
        selcp.GaussianKDE(1).fit(np.zeros((50_001, 3)))


def test_underflowing_densities_still_give_distinct_scores():
    kde = ClassDensities(np.array([[0.0], [1.0]]), np.array([0, 1]), 2, 0.01, "sqrt_n")
    scores = density_scores(kde, np.array([[5.0], [6.0]]))["posterior"]
    assert np.isfinite(scores).all()
    assert scores[1, 0] > scores[0, 0] > 0


def test_chosen_bandwidth_is_near_the_normal_optimum_even_with_duplicates():
    points = np.random.default_rng(2).normal(size=(2000, 2))
    for data in (points, np.repeat(points[:250], 2, axis=0)):
        optimum = len(np.unique(data, axis=0)) ** (-1 / 6)
        assert 0.6 < choose_bandwidth(data, np.zeros(len(data), dtype=int)) / optimum < 1.6


def refitted_scores(points, labels, classes, scaling):
    density = np.full((len(points), classes), -np.inf)
    for c in np.unique(labels):
        width = 1.5 / np.sqrt(np.sum(labels == c)) if scaling == "sqrt_n" else 1.5
        density[:, c] = exact(points[labels == c], points, width)
    with np.errstate(divide="ignore"):
        joint = density + np.log(np.bincount(labels, minlength=classes))
    own = np.eye(classes, dtype=bool)[labels]
    against = logsumexp(np.where(own, -np.inf, joint), axis=1)
    return {"density": -density[own], "posterior": against - joint[own]}


@pytest.mark.parametrize("scaling", ["fixed", "sqrt_n"])
@pytest.mark.parametrize(("present", "classes"), [(2, 2), (3, 3), (2, 3)])
@pytest.mark.parametrize("digits", [0, 6])
def test_full_conformal_matches_a_naive_refit(scaling, present, classes, digits):
    rng = np.random.default_rng(3)
    points, queries = rng.normal(size=(40, 2)).round(digits), rng.normal(size=(12, 2)).round(digits)
    labels, weights = rng.integers(present, size=40), np.array([1.0, 2.5, 0.5])[:classes]
    bag = ClassDensities(points, labels, classes, 1.5, scaling)
    sets = full_sets(bag, queries, ["density", "posterior"], None, 0.1, weights)
    for row, query in enumerate(queries):
        for label in range(classes):
            everyone = np.append(labels, label)
            refit = refitted_scores(np.vstack([points, query]), everyone, classes, scaling)
            for name, scores in refit.items():
                expected = np.average(scores >= scores[-1] - 1e-10, weights=weights[everyone])
                assert sets[name].p[row, label] == pytest.approx(expected)

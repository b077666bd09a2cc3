import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from selcp.numerics.splines import knots_for, spline_terms

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(
    "shares", [[0.1, 0.5, 0.9], [0.05, 0.35, 0.65, 0.95], [0.05, 0.275, 0.5, 0.725, 0.95]]
)
def test_knots_sit_at_harrells_quantiles(shares):
    values = np.random.default_rng(0).lognormal(size=300)
    found = knots_for(np.append(values, np.nan), len(shares))
    np.testing.assert_allclose(found, np.quantile(values, shares))


def test_ties_and_small_samples_give_fewer_knots():
    assert knots_for(np.arange(30.0))[::3] == [4, 25]
    assert knots_for(np.repeat([1.0, 2, 3, 4, 5], 50)) == [2, 3, 4]
    assert len(knots_for(np.append(np.zeros(700), np.arange(1, 301)))) == 4
    for values in ([], [1], np.ones(50), np.repeat([1, 2, 3], 50), np.arange(8)):
        assert knots_for(np.array(values, dtype=float)) == []
    assert spline_terms(np.ones(3), []).shape == (3, 0)


def test_the_terms_are_harrells_formula():
    x, (a, b, c, d) = np.linspace(-5, 20, 101), (0.0, 1.0, 4.0, 9.0)

    def cube(knot):
        return np.maximum(x - knot, 0) ** 3

    expected = [
        (cube(k) - cube(c) * (d - k) / (d - c) + cube(d) * (c - k) / (d - c)) / (d - a) ** 2
        for k in (a, b)
    ]
    np.testing.assert_allclose(spline_terms(x, [a, b, c, d]).T, expected, atol=1e-12)


def test_the_terms_are_natural_splines_and_straight_far_out():
    knots, x = [0.0, 1.0, 4.0, 6.0, 9.0], np.linspace(0, 9, 50)
    oracle = CubicSpline(knots, spline_terms(np.array(knots), knots), bc_type="natural")
    np.testing.assert_allclose(spline_terms(x, knots), oracle(x), atol=1e-12)
    np.testing.assert_allclose(spline_terms(np.array([1e12]), knots)[0] / 1e12, oracle(9, 1))

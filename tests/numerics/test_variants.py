import numpy as np
import pytest

from selcp.numerics.variants import Change, Variants

SHAPES = (9, 2), (2, 4)  # of a change's terms, and of their way to the inputs


def variants_of(rng):
    changes = [
        Change(rows, rng.integers(9, size=(len(rows), 6)), *(rng.normal(size=s) for s in SHAPES))
        for rows in (np.arange(10), np.array([1, 4, 5]), np.array([8]))
    ]
    return Variants(rng.normal(size=(10, 4)), changes, 6)


@pytest.mark.parametrize("span", [slice(0, 99), slice(4, 6), slice(5, 8)])
def test_sums_and_odds_are_those_of_the_variants_written_out(span):
    variants = variants_of(rng := np.random.default_rng(0))
    intercepts, slopes = rng.normal(size=3), rng.normal(size=(4, 3))
    linear = (variants.matrix() @ slopes).T.reshape(3, 10, 6)[:, span]
    np.testing.assert_allclose(variants.within(span).linear(slopes), linear)
    odds = variants.within(span).odds(intercepts, slopes)
    np.testing.assert_allclose(np.log(odds), linear + intercepts[:, None, None])


def test_the_odds_of_a_separated_fit_stay_finite_and_positive():
    odds = variants_of(np.random.default_rng(0)).odds(np.zeros(1), np.full((4, 1), 1e4))
    assert np.isfinite(np.log(odds)).all()

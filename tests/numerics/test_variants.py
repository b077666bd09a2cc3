import numpy as np
import pytest

from selcp.numerics.variants import Change, Variants

SHAPES = (9, 2), (2, 4)  # of a change's terms, and of their way to the inputs


def variants_of(rng, is_sized=False):
    changes = [
        Change(rows, rng.integers(9, size=(len(rows), 6)), *(rng.normal(size=s) for s in SHAPES))
        for rows in (np.arange(10), np.array([1, 4, 5]), np.array([8]))
    ]
    if is_sized:  # one shares its codes, and one its sizes
        first, second, last = changes
        first = first._replace(codes=first.codes[:, :1], sizes=rng.normal(size=(10, 6)))
        changes = [first, second._replace(sizes=rng.normal(size=(3, 1))), last]
    return Variants(rng.normal(size=(10, 4)), changes, 6)


def written_out(variants):
    matrix = np.repeat(variants.base[:, None], variants.count, axis=1)
    for rows, codes, terms, to_inputs, sizes in variants.changes:
        matrix[rows] += (terms @ to_inputs)[codes] * (1 if sizes is None else sizes[..., None])
    return matrix


@pytest.mark.parametrize("is_sized", [False, True])
@pytest.mark.parametrize("span", [slice(0, 99), slice(4, 6), slice(5, 8)])
def test_sums_and_odds_are_those_of_the_variants_written_out(span, is_sized):
    variants = variants_of(rng := np.random.default_rng(0), is_sized)
    intercepts, slopes = rng.normal(size=3), rng.normal(size=(4, 3))
    linear = np.moveaxis(written_out(variants) @ slopes, 2, 0)[:, span]
    np.testing.assert_allclose(variants.within(span).linear(slopes), linear)
    odds = variants.within(span).odds(intercepts, slopes)
    np.testing.assert_allclose(np.log(odds), linear + intercepts[:, None, None])


@pytest.mark.parametrize("is_sized", [False, True])
def test_the_distinct_variants_give_back_all_and_none_repeats(is_sized):
    variants = variants_of(np.random.default_rng(0), is_sized)
    (rows, picks, places), every = variants.distinct(), written_out(variants)
    np.testing.assert_allclose(variants.matrix(rows, picks)[places], every)
    assert np.bincount(rows).tolist() == [len(np.unique(row, axis=0)) for row in every]


def test_the_odds_of_a_separated_fit_stay_finite_and_positive():
    odds = variants_of(np.random.default_rng(0)).odds(np.zeros(1), np.full((4, 1), 1e4))
    assert np.isfinite(np.log(odds)).all()

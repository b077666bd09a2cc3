import numpy as np
import pytest

from selcp import p_values
from selcp.numerics.arrays import count_below

RNG = np.random.default_rng(0)
REFERENCES = {
    "spread": RNG.normal(size=900),
    "tied": RNG.integers(5, size=900) / 3,
    "constant": np.full(9, 0.25),
    "unbounded": np.append(RNG.normal(size=50), [-np.inf, np.inf, np.inf]),
    "huge": np.array([-1.7e308, 0, 1, 1.7e308]),
    "none": np.zeros(0),
}


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", REFERENCES)
def test_many_values_get_the_counts_of_a_plain_search(name, side):
    ordered = np.sort(REFERENCES[name])
    beside = [np.nextafter(ordered, way) for way in (-np.inf, np.inf)]
    spread = np.random.default_rng(1).normal(size=5000)
    values = np.concatenate([ordered, *beside, spread, [np.nan, np.inf, -np.inf]])
    np.testing.assert_array_equal(
        count_below(ordered, values, side), ordered.searchsorted(values, side)
    )


@pytest.mark.parametrize("shape", [(), (5000, 3), (2, 50, 50)])
def test_p_values_keep_the_shape_of_the_scores(shape):
    references, scores = REFERENCES["spread"], np.random.default_rng(1).normal(size=shape[::-1]).T
    expected = (1 + (references >= scores[..., None]).sum(axis=-1)) / 901
    np.testing.assert_array_equal(p_values(references, scores), expected)

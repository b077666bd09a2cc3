import numpy as np
import pytest
from simulated_regressions import cohort_of

from selcp.model.joint import Joint
from selcp.numerics.margins import margin_of_number


@pytest.mark.parametrize(("columns", "most_correlation"), [(12, 0.05), (200, 0.4)])
def test_independent_gaps_get_evenly_spread_and_uncorrelated_values(columns, most_correlation):
    """Shuffled at random, 128 points would leave two of twelve columns correlated by about 0.2."""
    names, margin = [f"x{n}" for n in range(columns)], margin_of_number(np.arange(10_000.0))
    joint = Joint(names, [margin] * columns, [0.0] * columns, np.eye(columns).tolist(), 5, 128)
    drawn = joint.plausible(cohort_of({name: np.array([np.nan]) for name in names}, np.zeros(1)))
    values = np.array([one.values[0] for one in drawn.values()])
    assert values.mean(axis=1) == pytest.approx(5000, abs=20)
    bins = np.searchsorted(margin.values, values)
    assert np.abs(np.corrcoef(bins) - np.eye(columns)).max() < most_correlation

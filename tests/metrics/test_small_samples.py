"""What matters only with few patients, or with risks that were rounded."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import t

from selcp.metrics import binary, numeric
from selcp.metrics.estimate import plain_limits
from selcp.metrics.smoothing import histogram

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def half_width(influence):
    """Student's t, on Satterthwaite's degrees of freedom."""
    squares = influence**2
    freedom = 2 * squares.sum() ** 2 / (len(squares) * squares.var())
    return t.ppf(0.975, freedom) * np.sqrt(squares.sum())


def test_an_interval_widens_when_a_few_patients_hold_its_variance():
    influence = np.append([3.0, -2.5, 2, -2, 1.5], np.random.default_rng(0).normal(0, 0.1, 95))
    assert plain_limits(0.0, influence)[1] == pytest.approx(half_width(influence), rel=0.005)


def test_a_slopes_interval_allows_for_leverage():
    rng = np.random.default_rng(1)
    x = rng.normal(size=25)
    design, y, is_event = sm.add_constant(x), x + rng.normal(size=25), rng.logistic(size=25) < x
    line, curve = sm.OLS(y, design).fit(), sm.GLM(is_event, design, sm.families.Binomial()).fit()
    for found, bread, residuals, fit in [
        (numeric.measures(x, y), line.normalized_cov_params, line.resid, line),
        (
            binary.measures(expit(x), is_event, True),
            curve.cov_params(),
            curve.resid_response,
            curve,
        ),
    ]:
        influence = design @ bread[1] * residuals / np.sqrt(1 - fit.get_influence().hat_matrix_diag)
        value, _, high = found["calibration slope"]
        assert high - value == pytest.approx(half_width(influence), rel=0.01)


@pytest.mark.parametrize(
    ("steps", "stored"), [(10, float), (100, float), (100, np.float32), (1000, float), (7, float)]
)
def test_a_risk_of_0_or_1_is_half_a_rounding_step_inside(steps, stored):
    rng = np.random.default_rng(2)
    true = expit(rng.normal(0, 4, 3000))
    is_event, rounded = rng.random(3000) < true, np.round(true * steps) / steps
    is_event[true.argmin()] = True
    inside, risk = rounded.clip(0.5 / steps, 1 - 0.5 / steps), rounded.astype(stored).astype(float)
    peer = sm.GLM(is_event, sm.add_constant(logit(inside)), sm.families.Binomial()).fit()
    assert binary.values(risk, is_event, True)["calibration slope"] == pytest.approx(
        peer.params[1], 1e-5
    )
    curve, moved = (binary.calibration_curve(one, is_event) for one in (risk, inside))
    assert curve.x[[0, -1]].tolist() == [0, 1]
    np.testing.assert_allclose(curve.y[[0, -1]], moved.y[[0, -1]], 1e-4)


@pytest.mark.parametrize("count", [10, 40, 400, 40_000])
def test_the_histogram_counts_everyone_and_has_no_bar_of_a_few(count):
    values = np.random.default_rng(3).lognormal(size=count)
    edges, counts = histogram(values)
    expected = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    np.testing.assert_array_equal(counts, expected)
    assert counts.sum() == count and counts.min() >= 5
    assert np.sort(values)[4] <= edges[0] and edges[-1] <= np.sort(values)[-5]

import numpy as np
import pytest

from selcp.conformal.martingale import log_alarm_level, log_martingale, running_p_values

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("references", [0, 30])
def test_the_martingale_is_the_recursion(references):
    rng = np.random.default_rng(0)
    known, scores = rng.normal(size=references).round(1), rng.normal(0.5, 1, 200).round(1)
    scores[[5, 50]], draws = np.inf, rng.random(200)
    k, capital, expected = np.array([0.4, 0.6, 0.8]), np.zeros(3), []
    for t, (score, draw) in enumerate(zip(scores, draws, strict=True), 1):
        seen = np.append(known, scores[:t])
        p = ((seen > score).sum() + draw * (seen == score).sum()) / len(seen)
        capital = (capital + 1000 / ((t + 999) * (t + 1000))) * k * p ** (k - 1)
        expected.append(capital.mean() + 1000 / (t + 1000))
    np.testing.assert_allclose(np.exp(log_martingale(known, scores, draws)), expected, rtol=1e-10)


def test_tied_exchangeable_scores_give_uniform_p_values():
    rng = np.random.default_rng(1)
    p = running_p_values(rng.poisson(1, 20), rng.poisson(1, 20_000), rng.random(20_000))
    np.testing.assert_allclose(np.histogram(p, 10, (0, 1))[0] / 20_000, 0.1, atol=0.01)


def test_alarms_are_rare_until_scores_rise():
    rng = np.random.default_rng(2)

    def alarms(rise):
        scores = rng.normal(rise, 1, 400)
        evidence = log_martingale(rng.normal(size=200), scores, rng.random(400))
        return evidence.max() >= log_alarm_level(1)

    assert np.mean([alarms(0) for _ in range(400)]) <= 0.05
    assert np.mean([alarms(0.76) for _ in range(100)]) >= 0.95


def test_overwhelming_evidence_does_not_overflow_and_none_is_empty():
    rising = np.arange(50_000.0)
    assert 1e5 < log_martingale(np.zeros(5), rising, np.zeros(50_000))[-1] < np.inf
    assert not len(log_martingale(rising, rising[:0], rising[:0]))

"""A conformal test martingale: evidence that scores have risen, which may be watched for ever."""

import numpy as np

from selcp.numerics.arrays import Floats, without_nan
from selcp.numerics.earlier import earlier_totals

# Each is a bet k p^(k - 1) on small p-values; the smaller k, the larger the change that it suits.
BETS = (0.4, 0.6, 0.8)
# Half of the stake is on a change within this many patients.
PATIENCE = 1000
FALSE_ALARMS = 0.05


def running_p_values(reference_scores: Floats, scores: Floats, draws: Floats) -> Floats:
    """Each patient's rank among the references, the earlier patients and themselves.

    While all are exchangeable, these are independent and uniform.
    """
    references = np.sort(without_nan(reference_scores, "reference scores"))
    scores = without_nan(scores, "scores")
    above, equal = earlier_totals(-scores, np.ones(len(scores)))
    below, at_most = (np.searchsorted(references, scores, side) for side in ("left", "right"))
    above += len(references) - at_most
    equal += at_most - below + 1
    return (above + draws * equal) / (len(references) + np.arange(1, len(scores) + 1))


def log_martingale(reference_scores: Floats, scores: Floats, draws: Floats) -> Floats:
    """log M_t after each patient of one stream, in order. `draws` are uniform on (0, 1)."""
    p_values = running_p_values(reference_scores, scores, draws)
    log_p = np.log(np.maximum(p_values, np.finfo(float).tiny))
    t = np.arange(1.0, len(scores) + 1)
    log_stakes = np.log(PATIENCE / ((t + PATIENCE - 1) * (t + PATIENCE)))
    total = np.log(PATIENCE / (t + PATIENCE))
    for k in BETS:
        # A stake placed at patient s has grown by the product of the bets from s to t.
        grown = np.append(0.0, np.cumsum(np.log(k) + (k - 1) * log_p))
        capital = grown[1:] + np.logaddexp.accumulate(log_stakes - grown[:-1])
        total = np.logaddexp(total, capital - np.log(len(BETS)))
    return np.asarray(total)


def log_alarm_level(streams: int) -> float:
    """While nothing changes, the chance that any of the streams ever reaches it is at most 5%."""
    return float(np.log(streams / FALSE_ALARMS))

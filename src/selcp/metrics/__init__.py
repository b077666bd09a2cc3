"""How well a prediction does, as TRIPOD+AI asks, with 95% intervals. One row is one patient.

The modules `binary`, `censored` and `numeric` have the same functions. Each takes the predictions
and the outcome: a mask of events, a `FollowUp`, or the observed numbers. What has no estimate is
NaN, or an empty curve.
"""

from selcp.metrics.estimate import Estimate
from selcp.metrics.follow_up import FollowUp

__all__ = ["Estimate", "FollowUp"]

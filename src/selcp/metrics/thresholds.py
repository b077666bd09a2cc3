"""What follows from acting on the flagged patients, given the observed risk on each side."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selcp.metrics.estimate import Estimate
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.intervals import effective_size, wilson


class Share(NamedTuple):
    value: float
    # The number of fully observed patients that would be as precise.
    size: float

    @property
    def variance(self) -> float:
        return self.value * (1 - self.value) / self.size if self.size else 0.0

    @property
    def rest(self) -> "Share":
        return Share(1 - self.value, self.size)

    def estimate(self) -> Estimate:
        return Estimate(float(self.value), *(float(end) for end in wilson(self.value, self.size)))


NO_SHARE = Share(np.nan, 0)


def share_of(mask: Mask) -> Share:
    return Share(float(mask.mean()), len(mask)) if len(mask) else NO_SHARE


def decisions(
    flagged: Mask, observed_risk: Callable[[Mask], Share], threshold: float | None
) -> dict[str, Estimate]:
    """Net benefit needs `threshold`: the risk at which acting and not acting are equally good."""
    share, inside, outside = share_of(flagged), observed_risk(flagged), observed_risk(~flagged)
    found = {
        "flagged": share.estimate(),
        "sensitivity": _bayes(share, inside, outside).estimate(),
        "specificity": _bayes(share.rest, outside.rest, inside.rest).estimate(),
        "PPV": inside.estimate(),
        "NPV": outside.rest.estimate(),
    }
    if threshold is not None:
        found["net benefit"] = _net_benefit(found["flagged"], found["PPV"], threshold)
    return found


def benefit(flagged: Floats, true: Floats, thresholds: Floats) -> Floats:
    """From the shares of all patients who are flagged, and who are flagged and have the event."""
    odds = thresholds / np.where(thresholds < 1, 1 - thresholds, np.nan)
    return np.asarray(true - (flagged - true) * odds)


def _bayes(side: Share, inside: Share, outside: Share) -> Share:
    """The share of a class that is on one side. Without censoring, its size is the class's."""
    near = inside.value if side.value > 0 else 0.0
    far = outside.value if side.value < 1 else 0.0
    here, there = side.value * near, (1 - side.value) * far
    if not here + there > 0:
        return NO_SHARE
    variance = (
        (near * far) ** 2 * side.variance
        + (side.value * there) ** 2 * inside.variance
        + ((1 - side.value) * here) ** 2 * outside.variance
    ) / (here + there) ** 4
    value, seen = here / (here + there), near * inside.size + far * outside.size
    return Share(value, float(effective_size(value, variance, seen)))


def _net_benefit(flagged: Estimate, ppv: Estimate, threshold: float) -> Estimate:
    """The share flagged times the gain for each, with their two intervals combined (MOVER)."""
    if not threshold < 1:
        return Estimate(np.nan)
    if flagged.value == 0:
        return Estimate(0.0, -flagged.high * threshold / (1 - threshold), flagged.high)
    gain, least, most = ((share - threshold) / (1 - threshold) for share in ppv)
    value = flagged.value * gain
    down, up = sorted(gain * (end - flagged.value) for end in (flagged.low, flagged.high))
    return Estimate(
        value,
        value - float(np.hypot(down, flagged.value * (gain - least))),
        value + float(np.hypot(up, flagged.value * (most - gain))),
    )

"""Rule-in and rule-out calls with a controlled false discovery rate (Jin and Candès)."""

import numpy as np
from numpy.typing import ArrayLike

from selcp.conformal.pvalues import p_values
from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, Mask, without_nan


def make_calls(
    calibration_risk: ArrayLike,
    is_event: ArrayLike,
    risk: ArrayLike,
    *,
    rule_in: float | None = None,
    rule_out: float | None = None,
) -> Array:
    """`rule_in`, `rule_out` or `review` for each risk, at the given false discovery rates."""
    known, new = without_nan(calibration_risk, "calibration risks"), without_nan(risk, "risks")
    if np.shape(is_event) != known.shape or not set(np.ravel(is_event).tolist()) <= {0, 1}:
        raise InputError("is_event needs True or False for each risk, as in `y == event`")
    if not all(rate is None or 0 < rate < 1 for rate in (rule_in, rule_out)):
        raise InputError("rule_in and rule_out must lie between 0 and 1")
    events = np.asarray(is_event, dtype=bool)
    check_rates(events, rule_in, rule_out)
    return calls_for(known, events, ~events, new, rule_in=rule_in, rule_out=rule_out)


def check_rates(is_event: Mask, rule_in: float | None, rule_out: float | None) -> None:
    """Refuse a rate that the same call for everyone would meet."""
    for call, rate, wrong in (("out", rule_out, is_event), ("in", rule_in, ~is_event)):
        if rate and len(wrong) and wrong.mean() <= rate:
            raise InputError(
                f"rule_{call} is {rate:g}, which ruling {call} everyone would meet, since "
                f"{is_event.mean():.1%} of the patients have the event; set it well below "
                f"{wrong.mean():.2g}"
            )


def calls_for(
    known: Floats,
    events: Mask,
    others: Mask,
    new: Floats,
    rule_in: float | None,
    rule_out: float | None,
) -> Array:
    """A reference who is in neither `events` nor `others` counts against both calls."""
    # Patients for whom the call would be right count in the denominator alone.
    p_in = p_values(np.where(events, -np.inf, known), new)
    p_out = p_values(np.where(others, -np.inf, -known), -new)
    contested = _discoveries(p_in, rule_in) & _discoveries(p_out, rule_out)
    calls = np.full(len(new), "review", dtype=object)
    calls[_discoveries(np.where(contested, 1.0, p_in), rule_in)] = "rule_in"
    calls[_discoveries(np.where(contested, 1.0, p_out), rule_out)] = "rule_out"
    return calls


def _discoveries(p: Floats, rate: float | None) -> Mask:
    if rate is None or not len(p):
        return np.zeros(len(p), dtype=bool)
    from scipy.stats import false_discovery_control  # slow to import, and calls are optional

    return np.asarray(false_discovery_control(p) <= rate * (1 + 1e-12))

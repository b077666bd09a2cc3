"""The Brier score, and observed against expected events."""

from selcp.metrics.estimate import (
    UNMEASURED,
    Limits,
    Measured,
    log_limits,
    share_limits,
    skill,
)
from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import wilson


def brier(risk: Floats, labels: Labels) -> Measured:
    if not labels.known:
        return UNMEASURED
    errors = (risk - labels.is_event) ** 2
    score = labels.mean(errors)
    if not labels.rarer:
        # One class alone says nothing of the errors that the other would bring.
        return Measured(score)
    return Measured(
        score, lambda: share_limits(score, labels.influence_on_mean(errors), labels.known)
    )


def scaled_brier(risk: Floats, labels: Labels) -> Measured:
    """0 for giving everyone the observed risk, and 1 for being always right."""
    if not labels.rarer:
        return UNMEASURED
    errors = (risk - labels.is_event) ** 2
    null_errors = (labels.mean(labels.is_event) - labels.is_event) ** 2
    null = labels.mean(null_errors)
    ratio = labels.mean(errors) / null
    return skill(ratio, lambda: labels.influence_on_mean(errors - ratio * null_errors) / null)


def observed_to_expected(risk: Floats, labels: Labels) -> Measured:
    """With Kaplan-Meier weights, the observed risk is exactly Aalen-Johansen's."""
    if not (labels.known and risk.mean() > 0):
        return UNMEASURED
    observed, expected = labels.mean(labels.is_event), float(risk.mean())
    ratio = observed / expected

    def limits() -> Limits:
        if not labels.rarer:
            low, high = wilson(observed, labels.known)
            return float(low) / expected, float(high) / expected
        on_expected = (risk - expected) / len(risk)
        influence = labels.influence_on_mean(labels.is_event) - ratio * on_expected
        return log_limits(ratio, influence / expected)

    return Measured(ratio, limits)

"""Which of a patient's inputs moved a linear predictor's output most."""

from typing import NamedTuple

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.model.scorer import Scorer


class Driver(NamedTuple):
    """`change` is from a patient who has the `typical` value there, and is otherwise the same.

    It is in the log odds of the event, or in the predicted number. A category is its code.
    """

    feature: str
    value: float
    typical: float
    change: float


def drivers(scorer: Scorer, patient: Cohort) -> list[Driver]:
    """The largest first. Other models have none: what they make of one change can be erratic."""
    outcome, encoder = patient.outcome, scorer.encoder
    if not scorer.predictor.formulas(outcome):
        return []
    count = len(encoder.columns) + 1  # the last row is the patient as they are
    values = {name: np.repeat(column, count) for name, column in patient.values.items()}
    for row, (name, typical) in enumerate(zip(encoder.columns, encoder.fill, strict=True)):
        values[name][row] = typical
    variants = Cohort(patient.layout, np.arange(count), values, np.full(count, np.nan))
    output = outcome.answers.additive(outcome.answers.own_risk(scorer.score(variants).scores))
    found = [
        Driver(name, float(patient[name][0]), typical, float(output[-1] - other))
        for name, typical, other in zip(encoder.columns, encoder.fill, output, strict=False)
        if abs(output[-1] - other) > 1e-6 * max(abs(output[-1]), 1e-3)
    ]
    return sorted(found, key=lambda driver: -abs(driver.change))

"""Every split method is a choice of references among the calibration patients."""

from dataclasses import dataclass

import numpy as np

from selcp.stats.arrays import Array, Floats, Ints, Keys, Mask
from selcp.stats.draws import distinct, uniform
from selcp.stats.rules import Rule, Sides
from selcp.stats.scores import Scores, event_probability


@dataclass(frozen=True)
class Batch:
    """Patients to answer for. References come only from a patient's own stratum."""

    risk: Floats
    keys: Keys
    strata: Ints


@dataclass(frozen=True)
class Calibration:
    """One entry for each calibration patient.

    `values` are the scores of their true outcomes, and `probability` the model's, of the event.
    """

    risk: Floats
    tie_break: Floats
    strata: Ints
    outcomes: Array
    values: Floats
    probability: Floats

    @classmethod
    def of(
        cls,
        patients: Batch,
        outcomes: Array,
        scores: Scores,
        score: str,
        events: list[int],
        seed: int,
    ) -> "Calibration":
        own = scores[score]
        if own.ndim == 1:
            values, probability = np.abs(outcomes - own), np.full(len(own), np.nan)
        else:
            values = own[np.arange(len(own)), outcomes]
            probability = event_probability(scores["posterior"], events)
        tie_break = uniform(distinct(patients.keys), seed, "calibration")
        return cls(patients.risk, tie_break, patients.strata, outcomes, values, probability)

    def take(self, chosen: Mask) -> "Calibration":
        return Calibration(*(column[chosen] for column in vars(self).values()))


def assign_sides(rule: Rule, calibration: Calibration, batch: Batch, seed: int) -> Sides:
    reference_risk, risk = rule.sign * calibration.risk, rule.sign * batch.risk
    if rule.basis == "fixed":
        return rule.sides(reference_risk, risk)
    # Identical patients must differ for top k to be exactly k, but elsewhere must not, or a
    # patient's answer would depend on who else is in the batch.
    keys = distinct(batch.keys) if rule.basis == "batch" else batch.keys
    tie_break = np.concatenate([calibration.tie_break, uniform(keys, seed, "batch")])
    order = np.lexsort((tie_break, np.concatenate([reference_risk, risk])))
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    return rule.sides(ranks[: len(reference_risk)], ranks[len(reference_risk) :])

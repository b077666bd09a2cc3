"""Every split method is a choice of references among the calibration patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from selcp.stats.arrays import Array, Floats, Ints, Keys, Mask
from selcp.stats.draws import distinct, uniform
from selcp.stats.rules import Rule, Sides

SELECTIVE_METHODS = ("selective", "selective_class")
CLASS_METHODS = ("class_conditional", "selective_class")
SPLIT_METHODS = ("selective", "split", "class_conditional", "selective_class")


@dataclass(frozen=True)
class Batch:
    """Patients to answer for. References come only from a patient's own stratum."""

    risk: Floats
    keys: Keys
    strata: Ints


@dataclass(frozen=True)
class Calibration:
    """One entry for each calibration patient; `values` are the scores of their true outcomes."""

    risk: Floats
    tie_break: Floats
    strata: Ints
    outcomes: Array
    values: Floats

    @classmethod
    def of(cls, patients: Batch, outcomes: Array, scores: Floats, seed: int) -> "Calibration":
        """`scores` has a column for each class, or is the predictions of a numeric outcome."""
        if scores.ndim == 1:
            values = np.abs(outcomes - scores)
        else:
            values = scores[np.arange(len(scores)), outcomes]
        tie_break = uniform(distinct(patients.keys), seed, "calibration")
        return cls(patients.risk, tie_break, patients.strata, outcomes, values)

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


def reference_groups(
    method: str, sides: Sides, calibration: Calibration, batch: Batch
) -> Iterator[tuple[Ints, Mask]]:
    """Positions in the batch that share their references, with those references."""
    for stratum in np.unique(batch.strata):
        members, peers = batch.strata == stratum, calibration.strata == stratum
        if method not in SELECTIVE_METHODS:
            yield np.flatnonzero(members), peers
            continue
        for side, references in enumerate(sides.references):
            yield np.flatnonzero(members & (sides.side == side)), peers & references

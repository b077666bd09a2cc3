"""New patients, the calibration patients, and which side of the rule each is on."""

from dataclasses import dataclass, field

import numpy as np

from selcp.conformal.rules import Rule, Sides
from selcp.stats.arrays import Array, Floats, Ints, Keys
from selcp.stats.draws import distinct, uniform


@dataclass(frozen=True)
class Batch:
    """Patients to answer for. References come only from a patient's own stratum."""

    risk: Floats
    keys: Keys
    strata: Ints


@dataclass(frozen=True)
class References:
    """One entry for each calibration patient.

    `values` hold, by score, the scores of their true outcomes. `extra` holds what only some kinds
    of outcome have, such as `probability`, the model's own of the event.
    """

    risk: Floats
    tie_break: Floats
    strata: Ints
    outcomes: Array
    values: dict[str, Floats]
    extra: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.risk)


def assign_sides(rule: Rule, references: References, batch: Batch, seed: int) -> Sides:
    reference_risk, risk = rule.sign * references.risk, rule.sign * batch.risk
    if rule.basis == "fixed":
        return rule.sides(reference_risk, risk)
    # Identical patients must differ for top k to be exactly k, but elsewhere must not, or a
    # patient's answer would depend on who else is in the batch.
    keys = distinct(batch.keys) if rule.basis == "batch" else batch.keys
    tie_break = np.concatenate([references.tie_break, uniform(keys, seed, "batch")])
    order = np.lexsort((tie_break, np.concatenate([reference_risk, risk])))
    ranks = np.empty(len(order))
    ranks[order] = np.arange(len(order))
    return rule.sides(ranks[: len(reference_risk)], ranks[len(reference_risk) :])

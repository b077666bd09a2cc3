"""The C index up to a horizon: Uno's, and with competing events Wolbers'."""

import numpy as np

from selcp.metrics.estimate import UNMEASURED, Limits, Measured, share_limits
from selcp.metrics.follow_up import Censoring
from selcp.numerics.arrays import Floats
from selcp.numerics.earlier import earlier_totals
from selcp.survival.curves import COMPETING, EVENT


def c_index(risk: Floats, censoring: Censoring) -> Measured:
    """The chance that a patient with the event has a higher risk than one who has not had it yet.

    A patient with a competing event never has it. Pairs are weighted by the inverse chance of
    being seen, so that the index does not depend on how much censoring there is.
    """
    labels, follow_up = censoring.kaplan_meier, censoring.follow_up
    cases, weights = labels.events, labels.weights
    if not cases.any():
        return UNMEASURED
    # At a tied time, the events come first.
    turn = 2.0 * np.unique(follow_up.time, return_inverse=True)[1] + (follow_up.status != EVENT)
    competing = (follow_up.status == COMPETING) & (weights > 0)
    case_turn, case_risk, case_weight = turn[cases], risk[cases], weights[cases]

    later = case_weight**2 * _pairs(-case_turn, case_risk, -turn, risk, np.ones(len(risk)))
    gone = case_weight * _pairs(
        case_turn, case_risk, turn[competing], risk[competing], weights[competing]
    )
    concordant, compared = (later + gone).sum(axis=1)
    if not compared > 0:
        return UNMEASURED
    index = float(np.clip(concordant / compared, 0, 1))

    def limits() -> Limits:
        excess = np.array([1, -index]) / compared
        influence = excess @ _pairs(turn, -risk, case_turn, -case_risk, case_weight**2)
        weighted = np.zeros(len(risk))
        weighted[cases] = excess @ (later + gone)
        weighted[competing] = weights[competing] * (
            excess @ _pairs(-turn[competing], -risk[competing], -case_turn, -case_risk, case_weight)
        )
        influence += weighted
        # A pair with a later patient holds the case's weight twice.
        weighted[cases] += excess @ later
        return share_limits(index, influence + censoring.through_weights(weighted), cases.sum())

    return Measured(index, limits) if cases.sum() > 1 else Measured(index)


def _pairs(
    turn: Floats, risk: Floats, their_turn: Floats, their_risk: Floats, their_weight: Floats
) -> Floats:
    """Two rows: the weight of the strictly earlier with a lower risk (ties half), and of all."""
    if not (len(turn) and len(their_turn)):
        return np.zeros((2, len(turn)))
    order = np.argsort(np.append(turn, their_turn), kind="stable")
    weights = np.append(np.zeros(len(turn)), their_weight)[order]
    below, equal = earlier_totals(np.append(risk, their_risk)[order], weights)
    totals = np.empty((2, len(order)))
    totals[0, order], totals[1, order] = below + equal / 2, np.cumsum(weights)
    return totals[:, : len(turn)]

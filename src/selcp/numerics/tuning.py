"""Choosing a ridge penalty by cross-validation."""

from collections.abc import Callable

import numpy as np

from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.newton import Likelihood

FOLDS = 10
# The penalties tried are powers of two, from about ten for each row down to this.
LEAST_POWER = -7
RISES_BEFORE_STOPPING = 3


def choose_penalty(likelihood_of: Callable[[Mask], Likelihood], folds: Ints) -> float:
    """The penalty with the best likelihood of held-out rows.

    A fold's loss is that of all rows less that of the other rows, which also serves a partial
    likelihood (Verweij and van Houwelingen).
    """
    whole = likelihood_of(np.ones(len(folds), dtype=bool))
    penalties = 2.0 ** np.arange(np.ceil(np.log2(10 * len(folds))), LEAST_POWER - 1, -1)
    losses: list[float] = []
    latest: dict[int, Floats] = {}
    for penalty in penalties:
        loss = 0.0
        for fold in np.unique(folds):
            rest = likelihood_of(folds != fold)
            latest[fold] = rest.minimum(penalty, latest.get(fold))
            loss += whole.loss(latest[fold]) - rest.loss(latest[fold])
        losses.append(loss)
        if len(losses) - np.argmin(losses) > RISES_BEFORE_STOPPING:
            break
    return float(penalties[np.argmin(losses)])

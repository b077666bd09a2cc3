"""Copied rows, which make results optimistic if they fall on both sides of the split."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Array, Floats
from selcp.numerics.draws import row_keys
from selcp.outcomes.base import Outcome

MOST_COPIES = 0.1
TIMES_CHANCE = 5


def suspect_copies(inputs: Iterable[Floats], outcome: Outcome, y: Array) -> int:
    """How many rows repeat an earlier one, or 0 if they are few or chance explains them.

    Coarse columns repeat by chance, about as often as when each is shuffled within each class.
    """
    columns, outcomes = [*inputs, *outcome.beside_label(y).values()], outcome.labels(y)
    copies = _copies(columns, outcomes)
    if copies <= MOST_COPIES * len(outcomes):
        return 0
    rng, classes = np.random.default_rng(0), outcome.class_codes(y)

    def shuffled(column: Array) -> Array:
        order = np.lexsort((column, classes))  # so that the order of the rows changes nothing
        return np.asarray(column[order][np.lexsort((rng.random(len(column)), classes[order]))])

    by_chance = _copies([shuffled(column) for column in columns], shuffled(outcomes))
    return copies if copies >= TIMES_CHANCE * by_chance else 0


def _copies(columns: Sequence[Floats], outcomes: Array) -> int:
    return len(outcomes) - len(pd.unique(row_keys([*columns, outcomes], len(outcomes))))

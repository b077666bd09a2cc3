"""Telling that many patients recur from an earlier set, without a record of any one of them.

Each patient casts a vote, for or against, into one of a row of bins. A hash of their inputs
settles both the vote and the bin, and only each bin's majority is kept. A stranger agrees with
their bin half of the time, and a member about five times in six. So a bin proves nothing of one
patient, either way, while a hundred members can't be missed.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.numerics.arrays import Array, Floats, Ints, Keys
from selcp.numerics.draws import row_keys, uniform

# In standard errors. Each of the two counts passes it by chance once in 10,000 at most.
CLEAR = 3.72
# A sorted file's rows are like the next. Those listed in a cycle, such as a case and then two
# controls, are like the twelfth.
_NEARBY = (1, 12)


class Fingerprints(NamedTuple):
    """A hash of the inputs, and one of the id, for each different row of each patient."""

    inputs: Keys
    ids: Keys | None

    @classmethod
    def of(cls, columns: Sequence[Array], patients: Ints, ids: Array | None) -> Self:
        """In single precision, since a number's last digits change as it is exported."""
        with np.errstate(over="ignore"):
            rounded = [c.astype(np.float32) if c.dtype.kind == "f" else c for c in columns]
        inputs = row_keys(rounded, len(patients))
        once = ~pd.Series(inputs ^ row_keys([patients], len(patients))).duplicated().to_numpy()
        return cls(inputs[once], None if ids is None else row_keys([ids[once]], once.sum()))

    def unique(self) -> tuple[Keys, int]:
        """The inputs that no other patient shares, and how many inputs just two share."""
        inputs, counts = np.unique(self.inputs, return_counts=True)
        return inputs[counts == 1], int((counts == 2).sum())


def fingerprints(cohort: Cohort) -> Fingerprints:
    inputs = [cohort[name] for name in cohort.layout.inputs]
    return Fingerprints.of(inputs, cohort.patients, cohort.ids)


@dataclass(frozen=True)
class Majorities:
    """`bits` are in base 64. `agreement` is the members' mean, where a stranger's is 0."""

    bits: str
    agreement: float

    @classmethod
    def of(cls, keys: Keys) -> Self:
        count = 8 * (len(keys) // 8 + 1)
        bins, votes = _ballots(keys, count)
        totals = np.bincount(bins, votes, count)
        bits = b64encode(np.packbits(totals > 0).tobytes()).decode()
        return cls(bits, float(np.abs(totals).sum() / max(len(keys), 1)))

    def agree(self, keys: Keys) -> Floats:
        """1 for each key that votes with its bin, and -1 for the others."""
        majorities = np.unpackbits(np.frombuffer(b64decode(self.bits), np.uint8))
        bins, votes = _ballots(keys, len(majorities))
        return np.where(majorities[bins], votes, -votes)


@dataclass(frozen=True)
class Sketch:
    """Shared inputs tell nobody apart, so only unique ones vote without an id."""

    by_inputs: Majorities
    pairs: int
    by_ids: Majorities | None

    @classmethod
    def of(cls, members: Fingerprints) -> Self:
        unique, pairs = members.unique()
        by_ids = None if members.ids is None else Majorities.of(members.inputs ^ members.ids)
        return cls(Majorities.of(unique), pairs, by_ids)

    def recognises(self, patients: Fingerprints) -> bool:
        """Whether more of them are members than chance explains."""
        return max(self._excess_by_inputs(patients), self._excess_by_ids(patients)) > CLEAR

    def _excess_by_inputs(self, patients: Fingerprints) -> float:
        """Coarse inputs recur by chance, but then they recur within each set too.

        By Cauchy and Schwarz, the inputs that occur once in each of two independent sets are on
        average at most twice the geometric mean of the sets' pairs, however the sets differ.
        """
        (unique, pairs), agreement = patients.unique(), self.by_inputs.agreement
        ours, theirs = self.pairs + 1, pairs + 1
        by_chance = 2 * np.sqrt(ours * theirs)
        variance = len(unique) + agreement**2 * (by_chance + ours + theirs)
        excess = self.by_inputs.agree(unique).sum() - agreement * by_chance
        return float(excess / np.sqrt(max(variance, 1)))

    def _excess_by_ids(self, patients: Fingerprints) -> float:
        """Ids such as 1, 2, 3 recur by chance, but then as often with a nearby row's inputs."""
        inputs, ids = patients
        if self.by_ids is None or ids is None:
            return 0.0
        own = self.by_ids.agree(inputs ^ ids)
        gains = [own - self.by_ids.agree(np.roll(inputs, rows) ^ ids) for rows in _NEARBY]
        return min(float(gain.sum() / np.sqrt(max(float(gain @ gain), 1))) for gain in gains)


def _ballots(keys: Keys, count: int) -> tuple[Ints, Floats]:
    bins = (uniform(keys, 0, "sketch bin") * count).astype(np.int64)
    return bins, np.where(uniform(keys, 0, "sketch vote") < 0.5, 1.0, -1.0)

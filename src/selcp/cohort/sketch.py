"""Telling that many patients recur from an earlier set, without a record of any one of them.

Each patient casts a vote, for or against, into one of a row of bins. A hash of their inputs
settles both the vote and the bin, and only each bin's majority is kept. A stranger agrees with
their bin half of the time, and a member about seven times in ten. So a bin proves nothing of one
patient, either way, while a hundred members can't be missed.

There is a vote on all the inputs, and one on all but each third of them. So the patients are still
known when a column has been rounded, corrected or converted.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.numerics.arrays import Array, Floats, Ints, Keys
from selcp.numerics.draws import row_keys, uniform

# In standard errors. Of the ten counts, any passes it by chance once in 5,000 at most.
CLEAR = 4.11
PARTIAL_VIEWS, PATIENTS_IN_A_BIN = 3, 3
SIGNATURE_BITS = 256
# A sorted file's rows are like the next. Those listed in a cycle, such as a case and then two
# controls, are like the twelfth.
_NEARBY = (1, 12)


class Fingerprints(NamedTuple):
    """For each different row of each patient: a hash of each view of the inputs, and of the id."""

    views: list[Keys]
    ids: Keys | None

    @classmethod
    def of(cls, columns: Sequence[Array], patients: Ints, ids: Array | None) -> Self:
        """In single precision, since a number's last digits change as it is exported."""
        with np.errstate(over="ignore"):
            rounded = [c.astype(np.float32) if c.dtype.kind == "f" else c for c in columns]
        views = [row_keys(rounded, len(patients))]
        for view in range(PARTIAL_VIEWS):
            kept = [c for place, c in enumerate(rounded) if place % PARTIAL_VIEWS != view]
            views.append(
                row_keys([np.full(len(patients), view + 1), *(kept or rounded)], len(patients))
            )
        once = ~pd.Series(views[0] ^ row_keys([patients], len(patients))).duplicated().to_numpy()
        named = None if ids is None else row_keys([ids[once]], once.sum())
        return cls([keys[once] for keys in views], named)

    @property
    def inputs(self) -> Keys:
        return self.views[0]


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
        count = 8 * (len(keys) // (8 * PATIENTS_IN_A_BIN) + 1)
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
    """Of one view. Shared inputs tell nobody apart, so only unique ones vote without an id.

    That of all the inputs holds the `partial` ones, unless release 0.3.0 made it.
    """

    by_inputs: Majorities
    pairs: int
    by_ids: Majorities | None
    partial: list["Sketch"] = field(default_factory=list)

    @classmethod
    def of(cls, members: Fingerprints) -> "Sketch":
        def of_view(keys: Keys) -> "Sketch":
            unique, pairs = _unique(keys)
            by_ids = None if members.ids is None else Majorities.of(keys ^ members.ids)
            return cls(Majorities.of(unique), pairs, by_ids)

        whole, *partial = map(of_view, members.views)
        return replace(whole, partial=partial)

    def recognises(self, patients: Fingerprints) -> bool:
        """Whether, in one view or in all together, more are members than chance explains."""
        views = list(zip([self, *self.partial], patients.views, strict=False))
        counts = np.array([view._count_by_inputs(keys) for view, keys in views])
        excess, voters, chance_error = np.vstack([counts, counts.sum(axis=0)]).T
        found = excess / np.sqrt(np.maximum(voters + chance_error**2, 1))
        if self.by_ids is None or patients.ids is None:
            return bool(found.max() > CLEAR)
        gains = np.array([view._gains_by_ids(keys, patients.ids) for view, keys in views])
        gains = np.concatenate([gains, gains.sum(axis=0, keepdims=True)])
        by_ids = gains.sum(axis=2) / np.sqrt(np.maximum((gains**2).sum(axis=2), 1))
        return bool(max(found.max(), by_ids.min(axis=1).max()) > CLEAR)

    def _count_by_inputs(self, keys: Keys) -> tuple[float, int, float]:
        """The votes beyond those of chance matches, the voters, and the error of those matches."""
        (unique, pairs), agreement = _unique(keys), self.by_inputs.agreement
        by_chance = _chance_matches(self.pairs, pairs)
        excess = self.by_inputs.agree(unique).sum() - agreement * by_chance
        return excess, len(unique), agreement * np.sqrt(by_chance + self.pairs + pairs + 2)

    def _gains_by_ids(self, keys: Keys, ids: Keys) -> list[Floats]:
        """Ids such as 1, 2, 3 recur by chance, but then as often with a nearby row's inputs."""
        assert self.by_ids is not None
        own = self.by_ids.agree(keys ^ ids)
        return [own - self.by_ids.agree(np.roll(keys, rows) ^ ids) for rows in _NEARBY]


@dataclass(frozen=True)
class Signature:
    """For two sets of patients that are never in one place. Each bit is the majority of one vote
    of all the patients, so two sets agree in more bits the more patients they share.

    `by_ids` are of each id with its own inputs, and then with the next row's, as a sketch has.
    """

    by_inputs: str
    unique: int
    pairs: int
    by_ids: list[str]

    @classmethod
    def of(cls, patients: Fingerprints) -> Self:
        (unique, pairs), inputs, ids = _unique(patients.inputs), patients.inputs, patients.ids
        by_ids = [] if ids is None else [_majority_bits(np.roll(inputs, by) ^ ids) for by in (0, 1)]
        return cls(_majority_bits(unique), len(unique), pairs, by_ids)

    def overlaps(self, other: "Signature") -> bool:
        by_chance = (
            _chance_matches(self.pairs, other.pairs) / max(self.unique * other.unique, 1) ** 0.5
        )
        agree = _agreement(self.by_inputs, other.by_inputs)
        excess = [
            (agree - np.arcsin(min(by_chance, 1)) * 2 / np.pi).sum() / max(len(agree), 1) ** 0.5
        ]
        if self.by_ids and other.by_ids:
            own, nearby = (_agreement(self.by_ids[0], bits) for bits in other.by_ids)
            excess.append((own - nearby).sum() / max(2 * len(own), 1) ** 0.5)
        return bool(max(excess) > CLEAR + 0.5)  # there are many pairs of checks


def _majority_bits(keys: Keys) -> str:
    """No more of them than half the patients, so that they say little of any one."""
    votes = []
    for word in range(SIGNATURE_BITS // 64):
        hashes = row_keys([keys, np.full(len(keys), word)], len(keys)).astype("<u8")
        votes += list(np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).sum(axis=0))
    return "".join("01"[int(2 * count > len(keys))] for count in votes[: len(keys) // 2])


def _agreement(one: str, other: str) -> Floats:
    return np.array([1.0 if a == b else -1.0 for a, b in zip(one, other, strict=False)])


def _unique(keys: Keys) -> tuple[Keys, int]:
    """The keys that no other patient shares, and how many keys just two share."""
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct[counts == 1], int((counts == 2).sum())


def _chance_matches(pairs: int, other_pairs: int) -> float:
    """Coarse inputs recur by chance, but then they recur within each set too.

    By Cauchy and Schwarz, the inputs that occur once in each of two independent sets are on
    average at most twice the geometric mean of the sets' pairs, however the sets differ.
    """
    return float(2 * np.sqrt((pairs + 1) * (other_pairs + 1)))


def _ballots(keys: Keys, count: int) -> tuple[Ints, Floats]:
    bins = (uniform(keys, 0, "sketch bin") * count).astype(np.int64)
    return bins, np.where(uniform(keys, 0, "sketch vote") < 0.5, 1.0, -1.0)

"""Random draws tied to a seed and a patient, not to the patient's position in a batch."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Array, Floats, Ints, Keys, Mask


def _mix(keys: Keys) -> Keys:
    """SplitMix64. Saved models rely on these exact bits."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def row_keys(columns: Iterable[Array], count: int) -> Keys:
    """One key for each row, from its values in numeric or text columns."""
    keys = np.zeros(count, dtype=np.uint64)
    for column in columns:
        if column.dtype.kind in "OUT":
            bits = np.fromiter((crc32(str(text).encode()) for text in column), np.uint64, count)
        else:
            numbers = np.add(column, 0.0, dtype=float)  # which makes -0 into 0
            bits = np.fmin(numbers, np.inf, out=numbers).view(np.uint64)  # and NaN into infinity
        keys = _mix(keys ^ bits)
    return keys


def alike(keys: Array) -> tuple[Ints, Ints]:
    """The position of one key of each kind, and every key's kind."""
    kinds, seen = pd.factorize(keys)
    examples = np.empty(len(seen), dtype=np.int64)
    examples[kinds] = np.arange(len(kinds))
    return examples, kinds


def distinct(keys: Keys) -> Keys:
    """Keys in which identical rows differ too, by how many came before."""
    return _mix(keys) + _copies_before(keys)


def _copies_before(keys: Keys) -> Keys:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    repeats = np.empty(len(keys), dtype=np.uint64)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return repeats


def uniform(keys: Keys, seed: int, purpose: str) -> Floats:
    """A draw in (0, 1) for each key, independent between seeds and between purposes."""
    salt = _mix(np.array([(crc32(purpose.encode()) << 32) ^ seed], dtype=np.uint64))
    return ((_mix(_mix(keys) ^ salt) >> np.uint64(12)) + 0.5) / 2.0**52


def one_row_each(patients: Array, keys: Keys, seed: int) -> Mask:
    """Marks one row of every patient. Patients are numbered from 0."""
    chosen = np.bincount(patients)[patients] == 1
    repeats = np.flatnonzero(~chosen)
    order = repeats[np.lexsort((uniform(keys[repeats], seed, "row"), patients[repeats]))]
    chosen[order[np.diff(patients[order], prepend=-1) != 0]] = True
    return np.asarray(chosen)


def random_visit(patients: Array, keys: Keys, seed: int) -> Mask:
    """`one_row_each` for labelled rows, where visits with the same inputs can differ in outcome."""
    return one_row_each(patients, keys + _copies_before(keys), seed)

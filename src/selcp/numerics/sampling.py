"""Drawing patients for the test set."""

import numpy as np

from selcp.numerics.arrays import Array, Ints


def stratified_sample(strata: Array, count: int, rng: np.random.Generator) -> Ints:
    """`count` positions, with each stratum in proportion to within one.

    Taking evenly spaced patients from a random start gives everyone the same chance, which
    rounding each stratum's share would not.
    """
    shuffled = rng.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return by_stratum[(rng.integers(len(strata)) + np.arange(count) * len(strata)) // max(count, 1)]


def sample_by_label(labels: Ints, counts: Ints, rng: np.random.Generator) -> Ints:
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(labels == label), count, replace=False)
            for label, count in enumerate(counts)
        ]
    )

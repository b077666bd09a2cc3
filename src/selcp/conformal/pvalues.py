"""The conformal p-value."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from selcp.conformal.site_weights import whole_if_nearly
from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, count_below, without_nan


def p_values(
    reference_scores: ArrayLike,
    scores: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    own_weight: ArrayLike = 1.0,
    smoothing: ArrayLike | None = None,
) -> Floats:
    """Conformal p-values: `(1 + #{reference >= score}) / (references + 1)`, shaped like `scores`.

    Parameters
    ----------
    reference_scores
        The calibration patients' nonconformity scores. A higher score is a worse fit.
    scores
        The new patients' scores, in any shape.
    weights, own_weight
        Under a known shift, the weight of each calibration patient, and that of the new patient.
    smoothing
        Uniform draws between 0 and 1, shaped like `scores`, with which to break ties.

    Returns
    -------
    ndarray
        A p-value for each score.

    References
    ----------
    Vovk, Gammerman and Shafer (2005), "Algorithmic Learning in a Random World".

    Tibshirani, Barber, Candès and Ramdas (2019), arXiv:1904.06019, for the weights.

    Examples
    --------
    >>> selcp.p_values([1, 2, 3], [0, 2, 9]).tolist()
    [1.0, 0.75, 0.25]
    """
    references = without_nan(reference_scores, "reference scores").ravel()
    # By position, whatever their index.
    given = np.ones(len(references)) if weights is None else without_nan(weights, "weights").ravel()
    if len(given) != len(references) or (given < 0).any():
        raise InputError("weights needs a weight of 0 or more for each reference score")
    draws = None if smoothing is None else np.asarray(smoothing)
    table = SortedScores.of(references, given)
    return table.p_values(without_nan(scores, "scores"), np.asarray(own_weight), draws)


class SortedScores(NamedTuple):
    """A reference set's scores in rising order, and the weight from each onwards, then 0."""

    ordered: Floats
    weight_from: Floats

    @classmethod
    def of(cls, scores: Floats, weights: Floats) -> "SortedScores":
        if np.all(weights == 1):  # several times quicker
            return cls(np.sort(scores), np.arange(len(scores), -1.0, -1.0))
        order = np.lexsort((weights, scores))
        weight_from = whole_if_nearly(np.cumsum(weights[order][::-1])[::-1])
        return cls(scores[order], np.append(weight_from, 0.0))

    @property
    def total(self) -> float:
        return float(self.weight_from[0])

    def p_values(self, scores: Floats, own_weight: Array, smoothing: Floats | None) -> Floats:
        above = at_least = self.weight_from[count_below(self.ordered, scores)]
        if smoothing is not None:
            above = self.weight_from[count_below(self.ordered, scores, "right")]
        return p_from_counts(above, at_least, self.total, own_weight, smoothing)

    def cutoff(self, level: float, own_weight: float) -> float:
        """The largest score whose p-value is above `level`, or infinity if every one is."""
        rank = bisect_left(
            self.weight_from[1:],
            True,
            key=lambda above: (above + own_weight) / (self.total + own_weight) <= level,
        )
        return float(self.ordered[rank]) if rank < len(self.ordered) else np.inf


def p_from_counts(
    above: Array, at_least: Array, total: float, own_weight: Array, smoothing: Floats | None
) -> Floats:
    """The formula itself. One division, so a p-value that equals alpha equals it as a float."""
    share = (
        at_least + own_weight
        if smoothing is None
        else above + smoothing * (at_least - above + own_weight)
    )
    return np.asarray(share / (total + own_weight), dtype=np.float64)

"""The conformal p-value."""

import numpy as np
from numpy.typing import ArrayLike

from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, without_nan


def p_values(
    reference_scores: ArrayLike,
    scores: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    own_weight: ArrayLike = 1.0,
    smoothing: ArrayLike | None = None,
) -> Floats:
    """`(1 + #{reference >= score}) / (references + 1)`, in the shape of `scores`.

    Higher scores are stranger. Under a known shift, `weights` weigh the references and
    `own_weight` the patient. `smoothing` holds uniform draws that break ties.

    >>> p_values([1, 2, 3], [0, 2, 9]).tolist()
    [1.0, 0.75, 0.25]
    """
    references = without_nan(reference_scores, "reference scores").ravel()
    if weights is not None:
        weights = without_nan(weights, "weights").ravel()  # by position, whatever their index
        if len(weights) != len(references) or (weights < 0).any():
            raise InputError("weights needs a weight of 0 or more for each reference score")
    draws = None if smoothing is None else np.asarray(smoothing)
    return ranked(references, without_nan(scores, "scores"), weights, np.asarray(own_weight), draws)


def ranked(
    references: Floats,
    scores: Floats,
    weights: Floats | None,
    own_weight: Array,
    smoothing: Floats | None,
) -> Floats:
    """`p_values` of arrays that are known to be sound."""
    weight_from: Array
    if weights is None:
        ordered, weight_from = np.sort(references), np.arange(len(references), -1, -1)
    else:
        order = np.lexsort((weights, references))
        ordered, weight_from = (
            references[order],
            np.append(np.cumsum(weights[order][::-1])[::-1], 0.0),
        )
    at_least = weight_from[ordered.searchsorted(scores)]
    above = at_least if smoothing is None else weight_from[ordered.searchsorted(scores, "right")]
    return p_from_counts(above, at_least, weight_from[0], own_weight, smoothing)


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

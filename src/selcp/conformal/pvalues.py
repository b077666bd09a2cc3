"""The conformal p-value."""

import numpy as np
from numpy.typing import ArrayLike

from selcp.stats.arrays import Array, Floats, without_nan


def p_values(
    reference_scores: ArrayLike,
    scores: ArrayLike,
    *,
    weights: Floats | None = None,
    own_weight: float = 1.0,
    smoothing: Floats | None = None,
) -> Floats:
    """`(1 + #{reference >= score}) / (references + 1)`, in the shape of `scores`.

    Higher scores are stranger. Under a known shift, `weights` weigh the references and
    `own_weight` the patient. `smoothing` holds uniform draws that break ties.

    >>> p_values([1, 2, 3], [0, 2, 9]).tolist()
    [1.0, 0.75, 0.25]
    """
    references = without_nan(reference_scores, "reference scores").ravel()
    queries = without_nan(scores, "scores")
    weight_from: Array
    if weights is None:
        ordered = np.sort(references)
        weight_from = np.arange(len(ordered), -1, -1)
    else:
        order = np.lexsort((weights, references))
        ordered = references[order]
        weight_from = np.append(np.cumsum(weights[order][::-1])[::-1], 0.0)
    at_least = weight_from[np.searchsorted(ordered, queries, side="left")]
    above = at_least
    if smoothing is not None:
        above = weight_from[np.searchsorted(ordered, queries, side="right")]
    return p_from_counts(above, at_least, weight_from[0], own_weight, smoothing)


def p_from_counts(
    above: Array, at_least: Array, total: float, own_weight: float, smoothing: Floats | None
) -> Floats:
    """The formula itself. One division, so a p-value that equals alpha equals it as a float."""
    share = (
        at_least + own_weight
        if smoothing is None
        else above + smoothing * (at_least - above + own_weight)
    )
    return np.asarray(share / (total + own_weight), dtype=np.float64)

"""Full conformal prediction for class KDEs: adding a patient adds one kernel term to each row."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from selcp import limits
from selcp.conformal.answers import Sets
from selcp.conformal.methods.base import Method
from selcp.conformal.policy import Conformal
from selcp.conformal.pvalues import p_from_counts
from selcp.conformal.ranking import Ranking
from selcp.conformal.ranks import references_needed
from selcp.conformal.rules import Sides
from selcp.density.kde import ClassDensities, GaussianKDE, log_kernel_peak
from selcp.density.kernel_sums import CHUNK_CELLS, squared_distances
from selcp.numerics.arrays import Floats, settle
from selcp.numerics.logits import log_of


class Full(Method):
    name, title, phrase = "full", "Full conformal", "full conformal prediction"
    calibrated_on = (
        "all training and calibration patients, rescored with each new patient (full conformal)"
    )
    rescores = True

    def refusal(self, conformal: Conformal, has_densities: bool) -> str | None:
        if not has_densities:
            return "needs model.kind: kde, the one model that need not be refitted for each patient"
        if not set(conformal.scores) <= {"posterior", "density"}:
            return "rescores with posterior and density only"
        if conformal.delta:
            return "has no calibration set for conformal.delta to speak of"
        return "cannot be calibrated within subgroups" if conformal.within_subgroups else None

    def check_size(self, rows: int) -> None:
        limits.check_full_conformal_size(rows)

    def sets_by_score(self, ranking: Ranking) -> dict[str, Sets]:
        assert ranking.bag and ranking.matrix is not None
        settings = ranking.policy.conformal
        return full_sets(
            ranking.bag,
            ranking.matrix,
            settings.scores,
            ranking.sides,
            settings.alpha,
            ranking.label_weights,
            ranking.draws,
        )


def full_sets(
    bag: ClassDensities,
    queries: Floats,
    score_names: Sequence[str],
    sides: Sides,
    alpha: float,
    label_weights: Floats | None = None,
    smoothing: Floats | None = None,
) -> dict[str, Sets]:
    """Sets by score name, as if the KDEs were refitted on `bag` plus each query with each label."""
    limits.check_full_conformal_size(len(bag.points))
    weights = np.ones(bag.class_count) if label_weights is None else label_weights
    bag_weights = weights[bag.labels]
    shape = (len(queries), bag.class_count)
    p, own = ({name: np.empty(shape) for name in score_names} for _ in range(2))
    for label, chunk, rescored in _rescore(bag, queries):
        for name in score_names:
            others, patient = (settle(part) for part in rescored[name])
            own[name][chunk, label] = patient
            at_least = ((others >= patient[:, None]) * bag_weights).sum(axis=1)
            above, draws = at_least, None
            if smoothing is not None:
                above = ((others > patient[:, None]) * bag_weights).sum(axis=1)
                draws = smoothing[chunk]
            p[name][chunk, label] = p_from_counts(
                above, at_least, bag_weights.sum(), weights[label], draws
            )
    references, needed = np.full(shape, len(bag.points)), references_needed(alpha)
    return {
        name: Sets(
            sides, own[name], p[name], (p[name] > alpha) | (references < needed), references, needed
        )
        for name in score_names
    }


def _rescore(
    bag: ClassDensities, queries: Floats
) -> Iterator[tuple[int, slice, dict[str, tuple[Floats, Floats]]]]:
    """For each label and chunk of queries: the scores of the bag, and of the queries."""
    size, dimensions = bag.points.shape
    everyone = np.concatenate([bag.points, queries])
    log_counts = log_of(bag.counts.astype(float))
    mass = bag.log_density(everyone) + log_counts  # log(n_c f_c)
    own_mass = mass[np.arange(size), bag.labels]
    step = max(1, CHUNK_CELLS // size)
    for label, count in enumerate(bag.counts):
        width, members = bag.width(count + 1), bag.labels == label
        peak = log_kernel_peak(width, dimensions)
        before = mass[:, label]
        if count and bag.scaling == "sqrt_n":  # one more member narrows the whole class
            narrower = GaussianKDE(width).fit(bag.points[members])
            before = narrower.score_samples(everyone) + log_counts[label]
        other_classes = np.delete(mass, label, axis=1)
        other_mass = reduce(np.logaddexp, other_classes.T)
        bystanders = np.where(
            np.arange(bag.class_count) == bag.labels[:, None], -np.inf, mass[:size]
        )
        bystander_mass = reduce(np.logaddexp, np.delete(bystanders, label, axis=1).T)
        # A member's own class gains the new kernel; for anyone else, the classes against them do.
        gaining = np.where(members, before[:size], np.logaddexp(before[:size], bystander_mass))
        for start in range(0, len(queries), step):
            chunk = slice(start, start + step)
            added = peak - squared_distances(queries[chunk], bag.points) / (2 * width**2)
            gained = _log_add(gaining, added)
            patient = np.logaddexp(before[size:][chunk], peak)
            yield (
                label,
                chunk,
                {
                    "posterior": (
                        np.where(members, other_mass[:size] - gained, gained - own_mass),
                        other_mass[size:][chunk] - patient,
                    ),
                    "density": (
                        np.where(
                            members, np.log(count + 1) - gained, log_counts[bag.labels] - own_mass
                        ),
                        np.log(count + 1) - patient,
                    ),
                },
            )


def _log_add(first: Floats, second: Floats) -> Floats:
    """`np.logaddexp` from vectorised parts, which is several times faster."""
    gap = np.maximum(-np.abs(first - second), -60.0)
    return np.asarray(np.maximum(first, second) + np.log(1 + np.exp(gap)))

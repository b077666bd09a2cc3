"""What a model gives each patient, from which the nonconformity scores are made."""

from itertools import accumulate

import numpy as np

from selcp.density.kde import ClassDensities
from selcp.numerics.arrays import Floats, settle, without_nan
from selcp.numerics.logits import log_of, probability

Scores = dict[str, Floats]
"""`posterior` and `density` have a column for each class. A number has its `prediction`."""
LOG_HAZARDS = ("log_hazard", "competing_log_hazard")
"""The names under which a model of a time gives its linear predictor for each cause."""


def log_odds_against(log_weights: Floats) -> Floats:
    """`log((1 - P) / P)` for each class, from unnormalised log probabilities in columns."""
    columns = list(log_weights.T)
    before = list(accumulate(columns[:-1], np.logaddexp))
    after = list(accumulate(columns[:0:-1], np.logaddexp))[::-1]
    against = [after[0], *map(np.logaddexp, before[:-1], after[1:]), before[-1]]
    with np.errstate(invalid="ignore"):
        # Each class's column stays in one piece, which makes all later steps quicker.
        return np.asarray(np.array(against) - log_weights.T).T


def class_scores(log_weights: Floats, log_density: Floats | None = None) -> Scores:
    """`posterior` orders patients as `1 - P(y|x)` does, and `density` as `1 / f_y(x)`."""
    scores = {"posterior": log_odds_against(log_weights)}
    if log_density is not None:
        scores["density"] = -log_density
    return {name: settle(without_nan(values, "scores")) for name, values in scores.items()}


def event_probability(posterior: Floats, events: list[int]) -> Floats:
    # A digit coarser than the scores, so a probability of 0.3 still meets a threshold of 0.3.
    return np.asarray(np.round(probability(-posterior[:, events]).sum(axis=1), 8))


def density_scores(densities: ClassDensities, queries: Floats) -> Scores:
    """The classes' densities give a posterior too, by Bayes' rule."""
    log_density = densities.log_density(queries)
    return class_scores(log_density + log_of(densities.counts.astype(float)), log_density)


def log_hazards(scores: Scores) -> Floats:
    """A column for each cause."""
    return np.column_stack([scores[name] for name in LOG_HAZARDS if name in scores])

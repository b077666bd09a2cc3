"""Split conformal prediction, over everyone or within the groups of one taxonomy."""

from dataclasses import replace

import numpy as np

from selcp.conformal.answers import Intervals, Sets
from selcp.conformal.methods.base import Method
from selcp.conformal.ranking import Ranking, Taxonomy
from selcp.numerics.arrays import Floats


class Selective(Method):
    name, title, phrase = "selective", "Selective", "selective calibration"
    calibrated_on = "the calibration patients on the same side of the selection rule"
    taxonomies = (Taxonomy(by_side=True),)

    def intervals(self, ranking: Ranking, score: str, outcomes: Floats | None) -> Intervals:
        """Also among those who are complete, or have a gap, if there are enough of them."""
        usual = super().intervals(ranking, score, outcomes)
        if not ranking.by_gaps:
            return usual
        alike = super().intervals(ranking.by_gaps, score, outcomes)
        counts = alike.fewest_references >= alike.needed
        references = np.where(counts, alike.fewest_references, usual.fewest_references)
        radius = np.where(counts, alike.radius, 0.0)
        return usual.union(
            replace(alike, radius=radius, p=alike.p * counts, fewest_references=references)
        )


class Split(Method):
    name, title, phrase = "split", "Ordinary (split)", "ordinary calibration"
    calibrated_on = "all calibration patients"


class SelectiveByClass(Method):
    name, title, phrase = "selective_class", "Selective, by class", "selective calibration by class"
    calibrated_on = "the calibration patients of the same class and side of the selection rule"
    taxonomies = (Taxonomy(by_side=True, by_class=True),)
    holds_the_likeliest = True

    def sets(self, ranking: Ranking, score: str) -> Sets:
        sets = super().sets(ranking, score)
        is_replay = ranking.policy.conformal.quantile == "interpolated"  # of the textbook
        return sets if is_replay else mended(sets, ranking)


class ClassConditional(Method):
    name, title, phrase = "class_conditional", "Ordinary, by class", "ordinary calibration by class"
    calibrated_on = "the calibration patients of the same class"
    taxonomies = (Taxonomy(by_class=True),)


def mended(sets: Sets, ranking: Ranking) -> Sets:
    """Never empty, nor against the model or the chance. Labels are only added: coverage stays."""
    posterior = ranking.scores["posterior"]
    resembles_no_class = ~sets.keep.any(axis=1, keepdims=True)
    likeliest = posterior == posterior.min(axis=1, keepdims=True)
    keep = sets.keep | resembles_no_class | likeliest | ranking.favoured
    return replace(sets, keep=keep, only_when_sure=True)

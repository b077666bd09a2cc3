"""Split conformal prediction, over everyone or within the groups of one taxonomy."""

from dataclasses import replace

from selcp.conformal.answers import Sets
from selcp.conformal.methods.base import Method
from selcp.conformal.ranking import Ranking, Taxonomy


class Selective(Method):
    name, title, phrase = "selective", "Selective", "selective calibration"
    calibrated_on = "the calibration patients on the same side of the selection rule"
    taxonomies = (Taxonomy(by_side=True),)


class Split(Method):
    name, title, phrase = "split", "Ordinary (split)", "ordinary calibration"
    calibrated_on = "all calibration patients"


class SelectiveByClass(Method):
    name, title, phrase = "selective_class", "Selective, by class", "selective calibration by class"
    calibrated_on = "the calibration patients of the same class and side of the selection rule"
    taxonomies = (Taxonomy(by_side=True, by_class=True),)

    def sets(self, ranking: Ranking, score: str) -> Sets:
        sets, policy = super().sets(ranking, score), ranking.policy
        if policy.conformal.quantile == "interpolated":  # a replay of the textbook
            return sets
        return replace(mended(sets, ranking) if policy.mend else sets, only_when_sure=True)


class ClassConditional(Method):
    name, title, phrase = "class_conditional", "Ordinary, by class", "ordinary calibration by class"
    calibrated_on = "the calibration patients of the same class"
    taxonomies = (Taxonomy(by_class=True),)


def mended(sets: Sets, ranking: Ranking) -> Sets:
    """Never empty, and never against the model. Only labels are added, so coverage stays."""
    posterior = ranking.scores["posterior"]
    resembles_no_class = ~sets.keep.any(axis=1, keepdims=True)
    likeliest = posterior == posterior.min(axis=1, keepdims=True)
    return replace(sets, keep=sets.keep | resembles_no_class | likeliest)

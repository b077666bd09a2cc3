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

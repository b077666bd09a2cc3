"""The methods. A subclass of `Method` with a `name` is at once available everywhere."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from selcp.conformal.answers import Sets
from selcp.conformal.ranking import Ranking, Taxonomy

if TYPE_CHECKING:
    from selcp.conformal.policy import Conformal

METHODS: dict[str, "Method"] = {}
_SAME_SIDE = "the calibration patients on the same side of the selection rule"


class Method:
    """Its promise holds in each group of each of its `taxonomies`.

    `phrase` completes "With ...", and `calibrated_on` completes "The sets were calibrated on ...".
    One that `rescores` also compares a patient with the training rows, by the model's densities.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    phrase: ClassVar[str]
    calibrated_on: ClassVar[str]
    taxonomies: ClassVar[tuple[Taxonomy, ...]] = (Taxonomy(),)
    rescores: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS[cls.name] = cls()

    @property
    def needs_classes(self) -> bool:
        return self.rescores or any(taxonomy.by_class for taxonomy in self.taxonomies)

    def sets(self, ranking: Ranking, score: str) -> Sets:
        return ranking.sets(score, self.taxonomies[0])

    def sets_by_score(self, ranking: Ranking) -> dict[str, Sets]:
        return {score: self.sets(ranking, score) for score in ranking.policy.conformal.scores}

    def refusal(self, conformal: "Conformal", has_densities: bool) -> str | None:
        """Why it can't run with these settings. It completes "The method ..."."""
        return None

    def check_size(self, rows: int) -> None:
        """Refuse a cohort that would take too long."""


class Selective(Method):
    name, title, phrase = "selective", "Selective", "selective calibration"
    calibrated_on = _SAME_SIDE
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
        return replace(_mended(sets, ranking) if policy.mend else sets, only_when_sure=True)


class ClassConditional(Method):
    name, title, phrase = "class_conditional", "Ordinary, by class", "ordinary calibration by class"
    calibrated_on = "the calibration patients of the same class"
    taxonomies = (Taxonomy(by_class=True),)


class Guarded(Method):
    name, title, phrase = "guarded", "Guarded", "the guarded method"
    calibrated_on = (
        f"{_SAME_SIDE} and, separately, those of the same class; a set held every label that "
        "either kept, the model's likeliest label and, for a patient flagged as high risk, an "
        "event, and an empty set became the full one"
    )
    taxonomies = (Taxonomy(by_side=True), Taxonomy(by_class=True))

    def sets(self, ranking: Ranking, score: str) -> Sets:
        by_side, by_class = (ranking.sets(score, taxonomy) for taxonomy in self.taxonomies)
        union = replace(
            by_side,
            p=np.maximum(by_side.p, by_class.p),
            keep=by_side.keep | by_class.keep,
            references=np.minimum(by_side.references, by_class.references),
            only_when_sure=True,
        )
        sets, policy = _mended(union, ranking), ranking.policy
        flags_high_risk = ranking.events and policy.rule.sign == policy.risk_sign
        return _never_clearing_the_flagged(sets, ranking) if flags_high_risk else sets


def _never_clearing_the_flagged(sets: Sets, ranking: Ranking) -> Sets:
    """A flagged patient's set keeps their likeliest event."""
    events, keep = np.array(ranking.events), sets.keep.copy()
    cleared = np.flatnonzero(sets.sides.selected & sets.clears(ranking.events))
    likeliest = ranking.scores["posterior"][cleared][:, events].argmin(axis=1)
    keep[cleared, events[likeliest]] = True
    return replace(sets, keep=keep)


def _mended(sets: Sets, ranking: Ranking) -> Sets:
    """Never empty, and never against the model. Only labels are added, so coverage stays."""
    posterior = ranking.scores["posterior"]
    resembles_no_class = ~sets.keep.any(axis=1, keepdims=True)
    likeliest = posterior == posterior.min(axis=1, keepdims=True)
    return replace(sets, keep=sets.keep | resembles_no_class | likeliest)

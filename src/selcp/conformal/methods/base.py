"""A subclass of `Method` with a `name` is at once available everywhere."""

from functools import reduce
from typing import ClassVar

from selcp.conformal.answers import Intervals, Sets
from selcp.conformal.policy import Conformal
from selcp.conformal.ranking import Ranking, Taxonomy
from selcp.errors import InputError
from selcp.names import suggestion
from selcp.numerics.arrays import Floats

METHODS: dict[str, "Method"] = {}


class Method:
    """Its coverage guarantee holds in each group of each of its Mondrian `taxonomies`.

    `phrase` completes "With ...", and `calibrated_on` completes "The sets were calibrated on ...".
    One that `rescores` also ranks a patient among the training rows, by the model's densities.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    phrase: ClassVar[str]
    calibrated_on: ClassVar[str]
    taxonomies: ClassVar[tuple[Taxonomy, ...]] = (Taxonomy(),)
    rescores: ClassVar[bool] = False
    holds_the_likeliest: ClassVar[bool] = False
    keeps_an_event_if_flagged: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS[cls.name] = cls()

    @property
    def needs_classes(self) -> bool:
        return self.rescores or any(taxonomy.by_class for taxonomy in self.taxonomies)

    def sets(self, ranking: Ranking, score: str) -> Sets:
        """The union keeps the guarantee of every taxonomy."""
        return reduce(Sets.union, (ranking.sets(score, taxonomy) for taxonomy in self.taxonomies))

    def sets_by_score(self, ranking: Ranking) -> dict[str, Sets]:
        return {score: self.sets(ranking, score) for score in ranking.policy.conformal.scores}

    def intervals(self, ranking: Ranking, score: str, outcomes: Floats | None) -> Intervals:
        each = (ranking.intervals(score, taxonomy, outcomes) for taxonomy in self.taxonomies)
        return reduce(Intervals.union, each)

    def refusal(self, conformal: Conformal, has_densities: bool) -> str | None:
        """Why it can't run with these settings. It completes "The method ..."."""
        return None

    def check_size(self, rows: int) -> None:
        """Refuse a cohort that would take too long."""


def methods_of(conformal: Conformal) -> list[Method]:
    for name in conformal.methods:
        if name not in METHODS:
            fix = suggestion(name, METHODS)
            raise InputError(f"conformal.methods has no method {name!r}; {fix}")
    return [METHODS[name] for name in conformal.methods]


def own_method(conformal: Conformal) -> Method:
    """The one that the study, and its saved model, answer with."""
    return methods_of(conformal)[0]

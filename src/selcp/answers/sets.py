"""A set of classes, with the calibrated chance of the event."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from selcp.answers.base import AnswerKind
from selcp.answers.patients import ScoredPatients
from selcp.conformal.answers import Sets
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import LABEL_SCORES, LabelScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores, class_scores, event_probability
from selcp.conformal.venn_abers import probabilities
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.numerics.logits import log_of


@dataclass(frozen=True)
class SetAnswers(AnswerKind):
    noun = "set"
    has_classes = True

    @classmethod
    def scores(cls) -> Mapping[str, LabelScore]:
        return LABEL_SCORES

    def scores_from(self, outputs: list[Floats]) -> Scores:
        if len(outputs) == 1:
            outputs = [outputs[0] if label in self.events else 1 - outputs[0] for label in (0, 1)]
        return class_scores(log_of(np.column_stack(outputs)))

    def own_risk(self, scores: Scores) -> Floats:
        return event_probability(scores["posterior"], self.events)

    def true_scores(self, scores: Scores, labels: Array) -> dict[str, Floats]:
        return {
            name: score.of_labels(scores)[np.arange(len(labels)), labels]
            for name, score in self.scores().items()
            if score.reads in scores
        }

    def reference_extras(
        self, known: ScoredPatients, chosen: Mask, censoring: str | None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        own = {"posterior": known.scores["posterior"][chosen]}
        return {"probability": self.own_risk(own)} if self.events else {}, {}

    def answer(self, method: Method, ranking: Ranking, y: Array | None) -> dict[str, Sets]:
        return method.sets_by_score(ranking)

    def further_columns(self, ranking: Ranking) -> dict[str, Array]:
        return probabilities(ranking, self.own_risk(ranking.scores))

    def _label_counts(self, size: Array) -> Array:
        return size

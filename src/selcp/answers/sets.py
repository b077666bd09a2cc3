"""A set of classes, with the calibrated chance of the event."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from selcp.answers import set_sentences
from selcp.answers.base import AnswerKind, Columns
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming
from selcp.conformal.answers import Sets
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import LABEL_SCORES, LabelScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores, class_scores, event_probability
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.logits import log_of
from selcp.numerics.texts import Texts

_OF_THE_EVENT = ["probability", "probability_low", "probability_high"]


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

    def additive(self, risk: Floats) -> Floats:
        inside = risk.clip(1e-8, 1 - 1e-8)
        return np.asarray(np.log(inside / (1 - inside)))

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

    @property
    def class_columns(self) -> list[str]:
        """Only several classes have them. A class may well be called "low"."""
        names = [f"probability_{name}" for name in self.classes]
        if set(names) & set(_OF_THE_EVENT):
            names = [f"probability_of_{name}" for name in self.classes]
        return names if len(names) > 2 else []

    def further_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        columns = dict(zip(_OF_THE_EVENT, ranking.chance, strict=True))
        return columns | dict(zip(self.class_columns, ranking.class_chances.T, strict=False))

    def sentences(
        self, answer: Sets, ranking: Ranking, calls: Ints | None, further: Columns, naming: Naming
    ) -> Texts:
        is_binary = len(self.classes) == 2 and self.events
        write = set_sentences.of_two if is_binary else set_sentences.of_several
        return write(answer, ranking, calls, naming)

    def sharpness(self, sizes: Floats) -> tuple[str, Floats]:
        return "single answers", 1.0 * (sizes == 1)

    def _label_counts(self, size: Array) -> Array:
        return size

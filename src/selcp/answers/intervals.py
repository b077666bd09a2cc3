"""An interval around a predicted number."""

from collections.abc import Mapping
from dataclasses import dataclass

from selcp.answers.base import AnswerKind
from selcp.conformal.answers import Intervals
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import NUMBER_SCORES, NumberScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Array, Floats


@dataclass(frozen=True)
class IntervalAnswers(AnswerKind):
    noun = "interval"

    @classmethod
    def scores(cls) -> Mapping[str, NumberScore]:
        return NUMBER_SCORES

    def scores_from(self, outputs: list[Floats]) -> Scores:
        return {"prediction": outputs[0]}

    def own_risk(self, scores: Scores) -> Floats:
        return scores["prediction"]

    def true_scores(self, scores: Scores, labels: Array) -> dict[str, Floats]:
        return {name: score.of_numbers(scores, labels) for name, score in self.scores().items()}

    def answer(self, method: Method, ranking: Ranking, y: Array | None) -> dict[str, Intervals]:
        return {
            name: method.intervals(ranking, name, y) for name in ranking.policy.conformal.scores
        }

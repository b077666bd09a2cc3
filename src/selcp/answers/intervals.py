"""An interval around a predicted number."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from selcp.answers.base import AnswerKind, Columns
from selcp.answers.sentences import Naming, flag_words, worded
from selcp.conformal.answers import Intervals
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import NUMBER_SCORES, NumberScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Array, Floats, Ints
from selcp.numerics.texts import Texts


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

    def sentences(
        self,
        answer: Intervals,
        ranking: Ranking,
        calls: Ints | None,
        further: Columns,
        naming: Naming,
    ) -> Texts:
        """To two digits of the margin, rounded outwards."""
        centre, radius = answer.prediction, answer.radius
        size = np.where(np.isfinite(radius) & (radius > 0), radius, np.abs(centre) / 10)
        power = np.floor(np.log10(np.where(size > 0, size, 1.0))) - 1
        low, middle, high = np.array([centre - radius, centre, centre + radius]) / 10**power

        flags = flag_words(ranking.policy, has_event=False)

        def sentence(side: int, power: float, *steps: float) -> str:
            figures = (f"{n * 10**power + 0.0:,.{max(0, -int(power))}f}" for n in steps)
            first, *rest = pieces(naming.target, flags[side], np.isfinite(steps[1]))
            return first + "".join(map(str.__add__, figures, rest))

        steps = [np.round(middle), np.floor(low + 1e-9), np.ceil(high - 1e-9)]
        return worded([ranking.sides.side, power, *steps], sentence)


def pieces(target: str, flag: str, is_bounded: bool) -> list[str]:
    """What stands around the prediction and, if the interval has them, its two ends."""
    if is_bounded:
        return [f"Predicted {target}: ", f". {flag}. Values from ", " to ", " remain possible."]
    return [f"Predicted {target}: ", f". {flag}. Any value remains possible."]

"""A set of classes, with the calibrated chance of the event."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from selcp.answers.base import AnswerKind, Columns
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming, opening, worded
from selcp.conformal.answers import Coded, Sets
from selcp.conformal.methods import Method
from selcp.conformal.nonconformity import LABEL_SCORES, LabelScore
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores, class_scores, event_probability
from selcp.conformal.venn_abers import probabilities
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.numerics.logits import log_of

# A probability is called rough where one more calibration patient could move it this far.
ROUGH = 0.2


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

    def further_columns(self, ranking: Ranking) -> dict[str, Array]:
        return probabilities(ranking, self.own_risk(ranking.scores))

    def sentences(self, answer: Sets, further: Columns, naming: Naming) -> Coded:
        chance, low, high = (further[f"probability{end}"] for end in ("", "_low", "_high"))
        # In the worst case of censoring there is only a range.
        ends = [np.round(100 * np.where(np.isnan(chance), end, chance)) for end in (low, high)]

        def sentence(least: float, most: float, is_rough: bool, *keep: bool) -> str:
            said = self._set_sentence(list(compress(naming.labels, keep)), naming)
            if np.isnan(least):
                return said
            span = " to ".join(dict.fromkeys([whole_percent(least), whole_percent(most)]))
            return (
                f"{said} Chance of {naming.target}: {span}{', a rough figure' if is_rough else ''}."
            )

        return worded([*ends, (high - low > ROUGH) & ~np.isnan(chance), *answer.keep.T], sentence)

    def _set_sentence(self, kept: list[str], naming: Naming) -> str:
        if not kept:
            return "The patient resembles no outcome, and needs review."
        if len(kept) == 1:
            return f"The evidence points to {kept[0]}."
        events = [naming.labels[event] for event in self.events]
        *first, last = sorted(kept, key=lambda label: label not in events)
        each = "all" if first[1:] else "both"
        return f"{opening(', '.join(first))} and {last} {each} remain possible."

    def sharpness(self, sizes: Floats) -> tuple[str, Floats]:
        return "single answers", 1.0 * (sizes == 1)

    def _label_counts(self, size: Array) -> Array:
        return size


def whole_percent(value: float) -> str:
    """No patient is told that the event is impossible, or certain."""
    return {0: "under 1%", 100: "over 99%"}.get(int(value), f"{value:.0f}%")

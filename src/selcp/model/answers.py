"""A model's answers for a batch, as arrays and as the tables that users read."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from selcp.answers.sentences import IN_DOUBT, QUERIED, flag_words
from selcp.cohort.cohort import Cohort
from selcp.conformal.answers import Answer, Sets
from selcp.conformal.calls import CALLS, REVIEW, RULE_OUT, Cutoffs
from selcp.conformal.ranking import Ranking
from selcp.conformal.rules import Sides
from selcp.model.scorer import ScoredCohort
from selcp.model.unknowns import about_unknowns
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.texts import Texts, texts_by_code

Key = tuple[str, str]
"""A method and a score."""
Columns = dict[str, Any]
_categories = lru_cache(pd.CategoricalDtype)  # making one takes a twentieth of a patient's time


class LeftOut(NamedTuple):
    """Rows that get no answer, with the column that is to blame, if there is one."""

    reason: str
    rows: Mask
    column: str | None = None


@dataclass(frozen=True)
class CohortAnswers:
    """`patients` are the `rows` that got an answer, and the later fields follow them.

    `left_out` has the other rows.
    `weights` are ones, unless censored patients are measured.
    """

    patients: ScoredCohort
    rows: Mask
    left_out: list[LeftOut]
    counted: Mask
    doubtful: Mask
    queried: Mask
    ranking: Ranking
    answers: dict[Key, Answer]
    cutoffs: Cutoffs | None
    weights: Floats

    @property
    def cohort(self) -> Cohort:
        return self.patients.cohort

    @property
    def sides(self) -> Sides:
        return self.ranking.sides

    @property
    def own(self) -> Answer:
        return self.answers[self.ranking.policy.conformal.answer]

    @cached_property
    def calls(self) -> Ints | None:
        """Positions in `CALLS`."""
        return self._calls(self.own)

    def _calls(self, answer: Answer) -> Ints | None:
        if self.cutoffs is None or not isinstance(answer, Sets):
            return None
        calls = self.cutoffs.calls(self.ranking, answer)
        return np.where(self.doubtful | (self.queried & (calls == RULE_OUT)), REVIEW, calls)

    def among(self, rows: Mask) -> Self:
        """Counting only these rows."""
        return self._measured_as(counted=self.counted & rows)

    def weighted(self, weights: Floats) -> Self:
        return self._measured_as(weights=weights)

    def _measured_as(self, **changes: Any) -> Self:
        """The answers stay as they are, so what is slow to work out is kept."""
        changed = replace(self, **changes)
        vars(changed)["_tallied"] = self._tallied
        return changed

    @cached_property
    def further(self) -> dict[str, Array]:
        found = self.cohort.outcome.answers.further_columns(self.ranking, self.patients)
        # A bound on the time can only reassure.
        found |= {name: np.where(self.queried, np.nan, v) for name, v in self._tallied.items()}
        return {name: np.where(self.doubtful, np.nan, values) for name, values in found.items()}

    def columns(self, key: Key | None = None) -> Columns:
        """Of the model's own answer, or of another method and score."""
        answer = self.answers[key] if key else self.own
        sides = _categories(self.ranking.policy.side_names)
        columns: Columns = {
            "risk": self.ranking.batch.risk,
            "selected": self.sides.selected,
            "side": pd.Categorical.from_codes(self.sides.side, dtype=sides),
        }
        # Copies, since the answer is read-only and the caller's table is not.
        own = answer.columns(self.cohort.outcome.classes)
        columns |= {name: column.copy() for name, column in own.items()}
        calls = self._calls(answer)
        columns |= self.further | {"answer": self._sentences(answer, calls).column()}
        return columns | ({} if calls is None else {"call": texts_by_code(CALLS, calls)})

    def method_columns(self, key: Key | None = None) -> Columns:
        """`columns`, after the names of the method and score."""
        method, score = key or self.ranking.policy.conformal.answer
        names = {"method": method, "score": score}
        same = {name: Texts.same(text, len(self.cohort)).column() for name, text in names.items()}
        return same | self.columns(key)

    def frame(self, key: Key | None = None) -> pd.DataFrame:
        return pd.DataFrame(self.cohort.identity() | self.method_columns(key), copy=False)

    def _sentences(self, answer: Answer, calls: Ints | None) -> Texts:
        outcome, policy = self.cohort.outcome, self.ranking.policy
        said = outcome.answers.sentences(answer, self.ranking, calls, self.further, outcome.naming)
        if (rows := self.queried).any():
            said = said.replaced(rows, Texts.same(QUERIED, rows.sum()).then(" ", said.at(rows)))
        if (rows := self.patients.has_gap).any():
            unknowns = about_unknowns(self.patients, self.ranking, self.cutoffs, calls)
            said = said.replaced(rows, said.at(rows).then(" ", unknowns))
        if (rows := self.doubtful).any():  # it may raise a flag, but must not reassure
            flag = flag_words(policy, outcome.Answers.has_classes)[policy.riskiest_side]
            is_riskiest = self.sides.side[rows] == policy.riskiest_side
            said = said.replaced(rows, Texts.of([IN_DOUBT, f"{flag}. {IN_DOUBT}"], 1 * is_riskiest))
        return said

    @cached_property
    def _tallied(self) -> dict[str, Array]:
        return self.cohort.outcome.answers.tallied_columns(self.ranking, self.patients)

    def results(self, key: Key) -> dict[str, Array]:
        """How each labelled patient's answer fared."""
        kind = self.cohort.outcome.answers
        return kind.results(self.answers[key], self.cohort.labels, self.weights) | self._tallied

    def labelled_frame(self, key: Key) -> pd.DataFrame:
        """With the true outcomes, their p-values, and how each answer fared."""
        outcome, y, frame = self.cohort.outcome, self.cohort.outcomes, self.frame(key)
        for name, column in reversed(outcome.to_columns(y).items()):
            frame.insert(frame.columns.get_loc("side") + 1, name, column)
        results, label_p = self.results(key), self.answers[key].p_of(outcome.labels(y))
        results["covered"] = pd.arrays.BooleanArray(
            results["covered"], frame["label"].isna().to_numpy()
        )
        frame = frame.assign(covered=results["covered"], label_p=label_p, counted=self.counted)
        return frame.assign(**results)

"""From calibration to answers. Test patients, replicates and new patients all come through here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from selcp.analysis.calibrating import Calibrations, batch_of
from selcp.analysis.cohort import Cohort
from selcp.stats.answers import Answer, Sets, answer_columns
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.calls import calls_for
from selcp.stats.comparison import Comparison
from selcp.stats.draws import uniform
from selcp.stats.full import full_sets
from selcp.stats.kde import ClassDensities
from selcp.stats.methods import sets_by
from selcp.stats.references import Batch, assign_sides
from selcp.stats.rules import Rule, Sides
from selcp.stats.scores import Scores
from selcp.study.blocks import Calls, Conformal

Answers = dict[tuple[str, str], Answer]
"""By method and score, the study's own answer first."""


@dataclass(frozen=True)
class Answered:
    """The answers for the `rows` of a cohort, of which `counted` marks one for each patient."""

    rows: Mask
    counted: Mask
    comparison: Comparison
    rule: Rule
    answers: Answers
    calls: Array | None
    doubtful: Mask

    @property
    def batch(self) -> Batch:
        return self.comparison.batch

    @cached_property
    def probabilities(self) -> dict[str, Floats]:
        found = self.comparison.probabilities() if self.comparison.events else {}
        return {name: np.where(self.doubtful, np.nan, values) for name, values in found.items()}

    @property
    def sides(self) -> Sides:
        """Every method and score shares them."""
        return next(iter(self.answers.values())).sides

    def frame(self, cohort: Cohort, key: tuple[str, str]) -> pd.DataFrame:
        answer = self.answers[key]
        columns = cohort.identity(self.rows) | {
            "method": key[0],
            "score": key[1],
            "risk": self.batch.risk,
            "selected": answer.sides.selected,
            "side": pd.Categorical.from_codes(answer.sides.side, self.rule.side_names),
        }
        columns |= answer_columns(answer, cohort.layout.classes) | self.probabilities
        if self.probabilities and np.isnan(self.comparison.references.probability).any():
            lack = "no probability: this model was saved without what it needs"
            columns["note"] = [f"{note}; {lack}" if note else lack for note in columns["note"]]
        if cohort.layout.classes:
            columns["prediction"] = pd.array(columns["prediction"], "str")
        return pd.DataFrame(columns | ({} if self.calls is None else {"call": self.calls}))

    def labelled_frame(self, cohort: Cohort) -> pd.DataFrame:
        """Every method and score, with the true outcomes and their p-values."""
        outcomes = cohort.outcomes[self.rows]
        frames = []
        for key, answer in self.answers.items():
            p = answer.p
            if isinstance(answer, Sets):
                p = answer.p[np.arange(len(outcomes)), outcomes]
            frame = self.frame(cohort, key)
            frame.insert(frame.columns.get_loc("side") + 1, "label", cohort.labels(outcomes))
            frames.append(
                frame.assign(
                    covered=answer.covers(outcomes),
                    label_p=p,
                    counted=self.counted,
                    cleared=answer.clears(cohort.layout.events),
                )
            )
        return pd.concat(frames, ignore_index=True)


@dataclass(frozen=True)
class Calibrated:
    """All that it takes to answer for patients whose risk and scores are known."""

    conformal: Conformal
    rule: Rule
    strata: list[str]
    seed: int
    calibrations: Calibrations
    weights: list[float] | None
    calls: Calls | None
    risk_sign: int
    bag: ClassDensities | None
    first_format: bool = False

    def answer_rows(
        self,
        cohort: Cohort,
        rows: Mask,
        counted: Mask,
        risk: Floats,
        scores: Scores,
        matrix: Floats,
        doubtful: Mask | None = None,
    ) -> Answered:
        if self.rule.basis == "batch":  # a patient's other rows must not move the boundary
            rows = rows & counted
        batch = batch_of(cohort, rows, risk, self.strata)
        own = {name: values[rows] for name, values in scores.items()}
        known = (
            None
            if cohort.layout.classes or np.isnan(cohort.outcomes).any()
            else cohort.outcomes[rows]
        )
        comparisons = self.compare(batch, own, cohort.layout.events)
        doubt = np.zeros(rows.sum(), dtype=bool) if doubtful is None else doubtful[rows]
        answers = self.answer(comparisons, matrix[rows], known)
        answers = {key: answer.opened(doubt) for key, answer in answers.items()}
        calls = self._calls(batch.risk, counted[rows], doubt, cohort.layout.events)
        return Answered(rows, counted[rows], comparisons[0], self.rule, answers, calls, doubt)

    def compare(self, batch: Batch, scores: Scores, events: list[int]) -> list[Comparison]:
        settings = self.conformal
        sides = assign_sides(self.rule, self.calibrations[settings.scores[0]], batch, self.seed)
        return [
            Comparison(
                self.calibrations[score],
                batch,
                sides,
                scores,
                score,
                settings.alpha,
                settings.delta,
                settings.quantile,
                uniform(batch.keys, self.seed, "smoothing") if settings.smoothing else None,
                np.array(self.weights) if self.weights else None,
                events,
                self.rule.sign == self.risk_sign,
            )
            for score in settings.scores
        ]

    def answer(
        self, comparisons: list[Comparison], matrix: Floats, numeric_outcomes: Floats | None = None
    ) -> Answers:
        answers: Answers = {}
        for method in self.conformal.methods:
            if method == "full":
                answers |= self._full(comparisons[0].batch, matrix)
                continue
            for comparison in comparisons:
                key = method, comparison.score
                if comparison.score == "residual":
                    answers[key] = comparison.intervals(method == "selective", numeric_outcomes)
                elif self.first_format and method == "selective_class":
                    answers[key] = replace(comparison.sets(True, True), only_when_sure=True)
                else:
                    answers[key] = sets_by(method, comparison)
        return answers

    def _full(self, batch: Batch, matrix: Floats) -> Answers:
        assert self.bag is not None
        settings = self.conformal
        by_score = full_sets(
            self.bag,
            matrix,
            settings.scores,
            assign_sides(self.rule, self.calibrations[settings.scores[0]], batch, self.seed),
            settings.alpha,
            np.array(self.weights) if self.weights else None,
            uniform(batch.keys, self.seed, "smoothing") if settings.smoothing else None,
        )
        return {("full", score): sets for score, sets in by_score.items()}

    def _calls(
        self, risk: Floats, counted: Mask, doubtful: Mask, events: list[int]
    ) -> Array | None:
        if not self.calls:
            return None
        calibration = self.calibrations[self.conformal.scores[0]]
        calls = np.full(len(risk), "repeated_patient", dtype=object)
        calls[counted & doubtful] = "review"
        counted = counted & ~doubtful
        calls[counted] = calls_for(
            self.risk_sign * calibration.risk,
            np.isin(calibration.outcomes, events),
            self.risk_sign * risk[counted],
            rule_in=self.calls.rule_in,
            rule_out=self.calls.rule_out,
        )
        return calls

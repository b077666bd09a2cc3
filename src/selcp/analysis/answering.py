"""From calibration to answers. Test patients, replicates and new patients all come through here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from selcp.analysis.calibrating import Calibrations, batch_of
from selcp.analysis.cohort import Cohort
from selcp.estimators.classifier import SelectiveClassifier
from selcp.estimators.regressor import SelectiveRegressor
from selcp.stats.answers import Answer, Sets, answer_columns
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.calls import make_calls
from selcp.stats.draws import uniform
from selcp.stats.full import full_sets
from selcp.stats.kde import ClassDensities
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
    batch: Batch
    rule: Rule
    answers: Answers
    calls: Array | None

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
        columns |= answer_columns(answer, cohort.layout.classes)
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
                frame.assign(covered=answer.covers(outcomes), label_p=p, counted=self.counted)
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

    def answer_rows(
        self,
        cohort: Cohort,
        rows: Mask,
        counted: Mask,
        risk: Floats,
        scores: Scores,
        matrix: Floats,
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
        answers = self.answer(batch, own, matrix[rows], known)
        calls = self._calls(batch.risk, counted[rows], cohort.layout.events)
        return Answered(rows, counted[rows], batch, self.rule, answers, calls)

    def answer(
        self, batch: Batch, scores: Scores, matrix: Floats, numeric_outcomes: Floats | None = None
    ) -> Answers:
        answers: Answers = {}
        for method in self.conformal.methods:
            if method == "full":
                answers |= self._full(batch, matrix)
                continue
            for score in self.conformal.scores:
                estimator = self._estimator(method, score).calibrate(self.calibrations[score])
                extra = [numeric_outcomes] if score == "residual" else []
                answers[method, score] = estimator.answer(batch, scores[score], *extra)
        return answers

    def _estimator(self, method: str, score: str) -> SelectiveClassifier | SelectiveRegressor:
        settings = self.conformal
        if score == "residual":
            return SelectiveRegressor(
                rule=self.rule,
                method=method,
                alpha=settings.alpha,
                delta=settings.delta,
                random_state=self.seed,
            )
        return SelectiveClassifier(
            rule=self.rule,
            method=method,
            conformity_score=score,
            alpha=settings.alpha,
            delta=settings.delta,
            smoothing=settings.smoothing,
            label_weights=dict(enumerate(self.weights)) if self.weights else None,
            quantile=settings.quantile,
            random_state=self.seed,
        )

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

    def _calls(self, risk: Floats, counted: Mask, events: list[int]) -> Array | None:
        if not self.calls:
            return None
        calibration = self.calibrations[self.conformal.scores[0]]
        calls = np.full(len(risk), "repeated_patient", dtype=object)
        calls[counted] = make_calls(
            self.risk_sign * calibration.risk,
            np.isin(calibration.outcomes, events),
            self.risk_sign * risk[counted],
            rule_in=self.calls.rule_in,
            rule_out=self.calls.rule_out,
        )
        return calls

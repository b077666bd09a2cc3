"""One split of a study, with everything fitted and calibrated."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from selcp.analysis.answering import Answered, Calibrated
from selcp.analysis.calibrating import Calibrations
from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import Encoder
from selcp.analysis.predictors import Kde, Predictor
from selcp.analysis.risk import RiskModel
from selcp.analysis.splitting import Split, label_weights, training_rows
from selcp.stats.arrays import Floats
from selcp.stats.scores import Scores

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class Fitted:
    cohort: Cohort
    split: Split
    encoder: Encoder
    matrix: Floats
    predictor: Predictor
    scores: Scores
    risk_model: RiskModel
    risk: Floats
    calibrations: Calibrations

    def calibrated(self, study: "Study", seed: int) -> Calibrated:
        """Learn the rule on the training rows, and gather what the study's methods need."""
        cohort, split, rule = self.cohort, self.split, study.rule
        if rule.basis == "train":
            train = training_rows(split)
            rule = rule.learn(
                self.risk[train], cohort.is_event[train] if cohort.layout.classes else None
            )
        bag = None
        if "full" in study.conformal.methods and isinstance(self.predictor, Kde):
            known = ~split.test & split.counted
            bag = replace(
                self.predictor.densities, points=self.matrix[known], labels=cohort.outcomes[known]
            )
        return Calibrated(
            conformal=study.conformal,
            rule=rule,
            strata=study.strata,
            seed=seed,
            calibrations=self.calibrations,
            weights=label_weights(cohort, split).tolist() if study.test_counts else None,
            calls=study.calls,
            risk_sign=study.risk_sign,
            bag=bag,
        )

    def answer_test(self, calibrated: Calibrated) -> Answered:
        return calibrated.answer_rows(
            self.cohort, self.split.test, self.split.counted, self.risk, self.scores, self.matrix
        )

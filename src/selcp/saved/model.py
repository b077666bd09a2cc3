"""A calibrated study that scores new patients."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.analysis.answering import Calibrated
from selcp.analysis.encoding import Encoder
from selcp.analysis.fitted import Fitted
from selcp.analysis.predictors import Predictor
from selcp.analysis.risk import RiskModel
from selcp.files.table import Table
from selcp.saved.intake import Intake, intake_of
from selcp.stats.draws import one_row_each

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class Model:
    intake: Intake
    encoder: Encoder
    risk: RiskModel
    predictor: Predictor
    calibrated: Calibrated
    caveats: list[str]
    model_id: str = ""

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """One row for each row of `frame`, in order and with its index; see `status`."""
        return self._predict(self.intake.table_of(frame)).set_axis(frame.index)

    def predict_file(self, path: str | Path, **options: str | None) -> pd.DataFrame:
        """`predict` for a file. The options are sheet, delimiter, decimal and encoding."""
        table = self.intake.read(Path(path), options)
        answers = self._predict(table)
        return (
            answers
            if self.intake.layout.id_column in answers
            else _with_gaps(answers, table.gaps).assign(model_id=self.model_id)
        )

    def _predict(self, table: Table) -> pd.DataFrame:
        arrivals = self.intake.admit(table, self.calibrated.strata)
        everyone, reasons, warnings = arrivals.cohort, arrivals.reasons, arrivals.warnings
        cohort = everyone.take(reasons.usable)
        matrix = self.encoder.transform(cohort)
        scores = self.predictor.scores(matrix, cohort)
        answered = self.calibrated.answer_rows(
            cohort,
            np.ones(len(cohort), dtype=bool),
            one_row_each(cohort.patients, cohort.keys, self.calibrated.seed),
            self.risk.risk(cohort, scores),
            scores,
            matrix,
            arrivals.doubtful[reasons.usable],
        )
        repeats = np.isin(everyone.rows, cohort.rows[~answered.rows])
        reasons.add(repeats, "repeated patient: this rule ranks one row for each, so keep one")
        identity = everyone.identity(np.ones(len(table), dtype=bool))
        answers = answered.frame(cohort, next(iter(answered.answers)))
        answers = answers.drop(columns=list(identity)).set_axis(np.flatnonzero(reasons.usable))
        gapless = {"b": "boolean", "i": "Int64"}
        kinds = {name: dtype.kind for name, dtype in answers.dtypes.items()}
        answers = answers.astype(
            {name: gapless[kind] for name, kind in kinds.items() if kind in gapless}
        )
        status = np.where(reasons.usable, "ok", reasons.text)
        in_doubt = arrivals.doubtful & reasons.usable
        status[in_doubt] = "nothing is ruled out: " + warnings[in_doubt]
        return (
            pd.DataFrame(identity | {"status": status, "warning": warnings})
            .join(answers)
            .assign(model_id=self.model_id)
        )


def _with_gaps(answers: pd.DataFrame, gaps: list[int]) -> pd.DataFrame:
    """With no id, a patient is known only by position, so empty rows must keep their place."""
    places = np.arange(len(answers)) + np.searchsorted(gaps, np.arange(len(answers)), side="right")
    answers = answers.set_axis(places).reindex(range(len(answers) + len(gaps)))
    return answers.fillna({"status": "row is empty", "warning": ""}).assign(row=answers.index + 1)


def model_of(study: "Study", fitted: Fitted) -> Model:
    split = fitted.split
    known = split.train if split.train.any() else ~split.test
    intake = intake_of(fitted.cohort, known, study.data, study.roles)
    calibrated = fitted.calibrated(study, study.seed)
    return Model(
        intake, fitted.encoder, fitted.risk_model, fitted.predictor, calibrated, study.caveats
    )

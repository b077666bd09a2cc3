"""A calibrated study that scores new patients."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.analysis.answering import Calibrated
from selcp.analysis.cleaning import improbable
from selcp.analysis.cohort import Cohort, Layout
from selcp.analysis.encoding import Encoder
from selcp.analysis.fitted import Fitted
from selcp.analysis.predictors import Predictor
from selcp.analysis.reasons import Reasons
from selcp.analysis.risk import RiskModel
from selcp.files.read import read_table
from selcp.files.table import Table
from selcp.files.typed import from_frame
from selcp.names import find
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.draws import one_row_each
from selcp.study.blocks import Reading

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class Intake:
    """What new patients' columns must be like. `ranges` are those of the known patients."""

    layout: Layout
    columns: list[str] | None
    decimal: str | None
    missing_values: dict[str, list[str]]
    imputed: list[str]
    probabilities: list[str]
    ranges: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Model:
    intake: Intake
    encoder: Encoder
    risk: RiskModel
    predictor: Predictor
    calibrated: Calibrated
    caveats: list[str]

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """One row for each row of `frame`, in order and with its index; see `status`."""
        reading = Reading(missing_values=self.intake.missing_values)
        return self._predict(from_frame(frame, reading)).set_axis(frame.index)

    def predict_file(self, path: str | Path, **options: str | None) -> pd.DataFrame:
        """`predict` for a file. The options are sheet, delimiter, decimal and encoding."""
        saved = {"columns": self.intake.columns, "missing_values": self.intake.missing_values}
        reading = Reading.model_validate(saved | options)
        table = read_table(Path(path), self.intake.layout.inputs, reading)
        table.usual_decimal = self.intake.decimal
        answers = self._predict(table)
        return (
            answers if self.intake.layout.id_column in answers else _with_gaps(answers, table.gaps)
        )

    def _predict(self, table: Table) -> pd.DataFrame:
        reasons, warnings = Reasons(table), np.full(len(table), "", dtype=object)
        everyone = self._cohort(table, reasons, warnings)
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
        return pd.DataFrame(identity | {"status": status, "warning": warnings}).join(answers)

    def _cohort(self, table: Table, reasons: Reasons, warnings: Array) -> Cohort:
        layout = self.intake.layout
        values: dict[str, Floats] = {}
        for name in [*layout.inputs, *self.calibrated.strata]:
            if find(name, values):
                continue
            name = find(name, layout.levels) or name
            read = self._categories if name in layout.levels else self._numbers
            values[name] = column = read(table, name, reasons, warnings)
            if name in self.intake.imputed:
                _warn(warnings, np.isnan(column) & reasons.usable, f"{name} was imputed")
            elif name in layout.inputs:
                reasons.add(np.isnan(column), f"missing {name}")
        if names := self.intake.probabilities:
            wrong = improbable([values[name] for name in names])
            reasons.add(wrong, f"not probabilities: {', '.join(names)}")
        ids = table.ids(layout.id) if layout.id and find(layout.id, table.cells) else None
        unknown = np.full(len(table), np.nan)
        return Cohort(layout, np.arange(1, len(table) + 1), values, unknown, ids)

    def _categories(self, table: Table, name: str, reasons: Reasons, warnings: Array) -> Floats:
        known = self.intake.layout.levels[name]
        codes, levels = table.categories(name, known=known)
        matches = [find(level, known) for level in levels]
        recoded = np.array([*(known.index(m) if m else np.nan for m in matches), np.nan])[codes]
        _refuse(reasons, table, name, np.isnan(recoded) & (codes >= 0), "unseen category")
        return np.asarray(recoded)

    def _numbers(self, table: Table, name: str, reasons: Reasons, warnings: Array) -> Floats:
        values, stray = table.numbers(name)
        _refuse(reasons, table, name, stray, "not a finite number")
        if name in self.intake.ranges:
            low, high = self.intake.ranges[name]
            margin = (high - low) / 2
            # A change of unit can shrink a value many times and still stay within the margin.
            far = (
                (values > high + margin)
                | (values < low - margin)
                | ((low > high / 100 > 0) & (values < low / 2))
            )
            text = (
                f"{name} is far outside the training range ({low:.6g} to {high:.6g}): check "
                "its unit"
            )
            _warn(warnings, far, text)
        return values


def _with_gaps(answers: pd.DataFrame, gaps: list[int]) -> pd.DataFrame:
    """With no id, a patient is known only by position, so empty rows must keep their place."""
    places = np.arange(len(answers)) + np.searchsorted(gaps, np.arange(len(answers)), side="right")
    answers = answers.set_axis(places).reindex(range(len(answers) + len(gaps)))
    return answers.fillna({"status": "row is empty", "warning": ""}).assign(row=answers.index + 1)


def _refuse(reasons: Reasons, table: Table, name: str, rows: Mask, why: str) -> None:
    texts = table.cells[table.column(name)][rows & reasons.usable]
    reasons.add(rows, [f"{why} in {name}: {text[:40]!r}" for text in texts])


def _warn(warnings: Array, rows: Mask, text: str) -> None:
    warnings[rows] = [f"{earlier}; {text}" if earlier else text for earlier in warnings[rows]]


def model_of(study: "Study", fitted: Fitted) -> Model:
    cohort, split, data, roles = fitted.cohort, fitted.split, study.data, study.roles
    layout, ranges = cohort.layout, {}
    known = split.train if split.train.any() else ~split.test
    for name in layout.inputs:
        values = cohort[name][known & ~np.isnan(cohort[name])]
        if len(values) and name not in layout.levels and not find(name, roles.probabilities):
            ranges[name] = (float(values.min()), float(values.max()))
    imputable = [name for name in layout.inputs if not find(name, roles.numbers)]
    intake = Intake(
        layout,
        data.columns,
        data.decimal,
        data.missing_values,
        imputable if data.missing == "impute" else [],
        [cohort.name(name) for name in roles.probabilities],
        ranges,
    )
    calibrated = fitted.calibrated(study, study.seed)
    return Model(
        intake, fitted.encoder, fitted.risk_model, fitted.predictor, calibrated, study.caveats
    )

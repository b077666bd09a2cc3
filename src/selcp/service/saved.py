"""A saved model, which scores new patients."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from selcp.files.table import Table
from selcp.fitting.folder import About, read_model
from selcp.fitting.model import Model
from selcp.stats.draws import one_row_each

_NO_PROBABILITY = "no probability: this model was saved without what it needs"


def load(folder: str | Path) -> "SavedModel":
    """Open a model folder, such as `results/NAME/model`, after checking that it is whole."""
    return SavedModel(*read_model(Path(folder)))


@dataclass(frozen=True)
class SavedModel:
    model: Model
    about: About
    model_id: str

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """One row for each row of `frame`, in order and with its index; see `status`."""
        return self._predict(self.about.intake.table_of(frame)).set_axis(frame.index)

    def predict_file(self, path: str | Path, **options: str | None) -> pd.DataFrame:
        """`predict` for a file. The options are sheet, delimiter, decimal and encoding."""
        table = self.about.intake.read(Path(path), options)
        answers = self._predict(table)
        return (
            answers if self.model.layout.id_column in answers else self._with_gaps(answers, table)
        )

    def _predict(self, table: Table) -> pd.DataFrame:
        model = self.model
        arrivals = self.about.intake.admit(
            table, [*model.policy.strata, *model.policy.rule.columns]
        )
        everyone, reasons = arrivals.cohort, arrivals.reasons
        cohort = everyone.take(reasons.usable)
        counted = one_row_each(cohort.patients, cohort.keys, model.policy.seed)
        answered = model.answer(
            model.scorer.assess(cohort), counted, arrivals.doubtful[reasons.usable]
        )
        for reason, rows in answered.left_out.items():
            reasons.add(np.isin(everyone.rows, cohort.rows[rows]), reason)
        identity = everyone.identity()
        answers = (
            answered.frame().drop(columns=list(identity)).set_axis(np.flatnonzero(reasons.usable))
        )
        if model.layout.outcome.events and "probability" not in model.references.extra:
            answers["note"] = (answers["note"] + "; " + _NO_PROBABILITY).str.removeprefix("; ")
        gapless = {"b": "boolean", "i": "Int64"}
        kinds = {name: dtype.kind for name, dtype in answers.dtypes.items()}
        answers = answers.astype(
            {name: gapless[kind] for name, kind in kinds.items() if kind in gapless}
        )
        status = np.where(reasons.usable, "ok", reasons.text)
        in_doubt = arrivals.doubtful & reasons.usable
        status[in_doubt] = "nothing is ruled out: " + arrivals.warnings[in_doubt]
        frame = pd.DataFrame(identity | {"status": status, "warning": arrivals.warnings})
        return frame.join(answers).assign(model_id=self.model_id)

    def _with_gaps(self, answers: pd.DataFrame, table: Table) -> pd.DataFrame:
        """With no id, a patient is known only by position, so empty rows must keep their place."""
        places = np.arange(len(answers))
        answers = answers.set_axis(places + np.searchsorted(table.gaps, places, side="right"))
        answers = answers.reindex(range(len(answers) + len(table.gaps)))
        answers = answers.fillna(
            {"status": "row is empty", "warning": "", "model_id": self.model_id}
        )
        return answers.assign(row=answers.index + 1)

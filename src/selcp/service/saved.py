"""A saved model: it scores new patients, and can be checked and recalibrated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from selcp.errors import InputError
from selcp.files.access import as_private_as
from selcp.files.atomic import atomically
from selcp.files.card import Card, folder_title, read_card, write_card
from selcp.files.export import write_csv
from selcp.model.columns import Columns, as_frame
from selcp.model.folder import About, Opened, read_model, write_model
from selcp.model.model import Model
from selcp.service.scoring import score, with_gaps

if TYPE_CHECKING:
    from selcp.monitoring.guarantees import Check
    from selcp.monitoring.labelled import Source


def load(folder: str | Path) -> "SavedModel":
    """Open a model folder, such as `results/NAME/model`, after checking that it is whole."""
    opened = read_model(folder := Path(folder))
    return SavedModel(*opened, sources=[folder.resolve()], card=read_card(folder, opened.model_id))


@dataclass(frozen=True, repr=False)
class SavedModel:
    """Wherever a file is read, the further options are sheet, delimiter, decimal and encoding.

    `notes` are what its fit or recalibration had to say. A saved copy is as private as its
    `sources`. The `card` has its name, date and verdict, once it has been saved.
    """

    model: Model
    about: About
    model_id: str
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    card: Card | None = None

    def __repr__(self) -> str:
        return f"<selcp model {self.model_id}: {self.model.policy.conformal.methods[0]}>"

    @property
    def parent_id(self) -> str | None:
        """The model that this one was recalibrated from."""
        return self.about.provenance.get("parent")

    def predict(
        self, frame: pd.DataFrame | pd.Series | Mapping[str, Any], *, accept_shift: bool = False
    ) -> pd.DataFrame:
        """One row for each row of `frame`, with its index; see `status`. A dict or a Series is
        one patient.
        """
        if not isinstance(frame, pd.DataFrame):
            patient, name = dict(frame), getattr(frame, "name", None)
            several = any(map(pd.api.types.is_list_like, patient.values()))
            frame = pd.DataFrame(patient) if several else pd.DataFrame([patient], [name or 0])
        return as_frame(
            score(self._opened, self.about.intake.table_of(frame), accept_shift), frame.index
        )

    def predict_file(
        self, path: str | Path, *, accept_shift: bool = False, **options: str | None
    ) -> pd.DataFrame:
        """As `predict`, for the rows of a file."""
        return as_frame(self._scored_file(path, accept_shift, options))

    def predict_for_export(
        self, path: str | Path, *, accept_shift: bool = False, **options: str | None
    ) -> pd.DataFrame:
        """As `predict_file`, but with categorical columns of text, which are quicker to write."""
        return as_frame(self._scored_file(path, accept_shift, options), categorical=True)

    def _scored_file(
        self, path: str | Path, accept_shift: bool, options: dict[str, str | None]
    ) -> Columns:
        table = self.about.intake.read(Path(path), options)
        columns = score(self._opened, table, accept_shift)
        return columns if self.model.layout.id_column in columns else with_gaps(columns, table)

    def check(
        self,
        patients: "Source",
        *,
        date: str | None = None,
        date_format: str | None = None,
        outcome: str | None = None,
        thresholds: Sequence[float] = (),
        **options: str | None,
    ) -> "Check":
        """Coverage, discrimination and calibration in a DataFrame or file of labelled patients."""
        from selcp.monitoring.check import check
        from selcp.monitoring.labelled import read_labelled
        from selcp.report.verdict_table import verdict_table

        labelled = read_labelled(self.model, self.about, patients, outcome, options)
        days = labelled.days(date, date_format) if date else None
        found = check(self._opened, labelled, days, list(thresholds))
        verdicts = verdict_table(found.evidence, found.words, list(found.policy.side_names))
        return replace(found, verdicts=verdicts, name=self.card.name if self.card else "")

    def recalibrate(
        self,
        patients: "Source",
        *,
        method: str | None = None,
        alpha: float | None = None,
        update: str | None = None,
        outcome: str | None = None,
        accept_shift: bool = False,
        **options: str | None,
    ) -> "SavedModel":
        """A new model, with this one's predictor and rule, and these patients as references.

        `update`, which is "intercept" or "slope", also mends the risk itself for their site.
        """
        from selcp.monitoring.labelled import read_labelled
        from selcp.monitoring.recalibration import recalibrate

        labelled = read_labelled(self.model, self.about, patients, outcome, options)
        model, about, notes = recalibrate(
            self._opened, labelled, method, alpha, accept_shift, update
        )
        files = [] if isinstance(patients, pd.DataFrame) else [Path(patients).resolve()]
        return SavedModel(*as_opened(model, about), notes, self.sources + files)

    def formula(self) -> dict[str, pd.DataFrame]:
        """By name, the tables from which its risk can be computed by hand, with any update."""
        from selcp.evaluation.formula import saved_formula

        return saved_formula(self.model, imputes=bool(self.about.intake.imputed))

    def save(self, folder: str | Path) -> None:
        """Into a new folder. A model is never replaced."""
        refuse_existing(folder := Path(folder))
        with as_private_as(self.sources, folder.parent), atomically(folder) as partial:
            model_id = write_model(self.model, self.about, partial)
            card = self.card or Card(model_id, folder_title(folder))
            write_card(replace(card, model_id=model_id), partial)
            if self.model.scorer.risk.update:  # its study's tables lack the update
                for name, table in self.formula().items():
                    write_csv(table, partial / f"{name}.csv")

    @property
    def _opened(self) -> Opened:
        return Opened(self.model, self.about, self.model_id)


def as_opened(model: Model, about: About) -> Opened:
    """Just what saving it and opening it again would give, its id included."""
    with TemporaryDirectory() as scratch:
        write_model(model, about, folder := Path(scratch, "model"))
        return read_model(folder)


def refuse_existing(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise InputError(f"{folder} exists, and a model replaces nothing; name a new folder")

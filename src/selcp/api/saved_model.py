"""A saved model: it scores new patients, and can be checked and recalibrated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from selcp.api.scoring import score, with_empty_rows
from selcp.errors import InputError
from selcp.files.access import as_private_as
from selcp.files.atomic import atomically
from selcp.files.card import Card, folder_title, read_card, write_card
from selcp.files.export import write_csv
from selcp.model.folder import About, Opened, read_model, write_model
from selcp.model.model import Model
from selcp.reading.table import Table
from selcp.report.model_facts import as_html, as_text, model_facts

if TYPE_CHECKING:
    from selcp.monitoring.labelled import Source
    from selcp.report.check import Check


def load(folder: str | Path) -> "SavedModel":
    """Open the model in `folder`, such as "results/NAME/model".

    A folder that is damaged, or that a newer release of selcp saved, raises `InputError`.

    Returns
    -------
    SavedModel
        Ready to score patients.

    Examples
    --------
    >>> model.save("my_model")  # after the example of `fit`
    >>> selcp.load("my_model").model_id == model.model_id
    True
    """
    opened = read_model(folder := Path(folder))
    return SavedModel(*opened, sources=[folder.resolve()], card=read_card(folder, opened.model_id))


@dataclass(frozen=True, repr=False)
class SavedModel:
    """A calibrated model that scores patients as `selcp predict` does. `load` returns one.

    Attributes
    ----------
    model_id
        Twelve characters from a hash of the model's files. Every answer carries it.
    notes
        Remarks from its fit or recalibration, such as which rows were left out.
    sources
        The files that it came from. A saved copy gets permissions no wider than theirs.
    card
        Its name, date and verdict, once it has been saved.

    Examples
    --------
    The examples here go on from that of `fit`. A model prints as a few lines, or in a notebook as a
    table.

    >>> model
    Model: ...
    Predicts: the chance of “malignant”, from mean radius and mean texture
    ...
    """

    model: Model
    about: About
    model_id: str
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    card: Card | None = None

    def __repr__(self) -> str:
        return as_text(model_facts(self.opened, self.card))

    def _repr_html_(self) -> str:
        return as_html(model_facts(self.opened, self.card))

    @property
    def parent_id(self) -> str | None:
        """The id of the model that this one was recalibrated from, if any."""
        return self.about.provenance.get("parent")

    def predict(
        self, frame: pd.DataFrame | pd.Series | Mapping[str, Any], *, accept_shift: bool = False
    ) -> pd.DataFrame:
        """Score patients, and return the table of `selcp predict` with the frame's index.

        Every row comes back. If one could not be scored, its `status` says why.

        Parameters
        ----------
        frame
            The patients, with the study's column names. A dict or a Series is one patient.
        accept_shift
            Go on even if a column looks as if its unit has changed.

        Returns
        -------
        DataFrame
            The columns of "An answer" in docs/outputs.md.

        Examples
        --------
        >>> model.predict({"mean radius": 19.0, "mean texture": 22.0})["answer"][0]
        'Chance of “malignant”: ... Flagged. ...'
        """
        if not isinstance(frame, pd.DataFrame):
            patient, name = dict(frame), getattr(frame, "name", None)
            several = any(map(pd.api.types.is_list_like, patient.values()))
            frame = pd.DataFrame(patient) if several else pd.DataFrame([patient], [name or 0])
        scores = self._scored(self.about.intake.table_of(frame), accept_shift)
        scores.index = frame.index
        return scores

    def predict_file(
        self, path: str | Path, *, accept_shift: bool = False, **options: str | None
    ) -> pd.DataFrame:
        """Score the patients in a file, which is read as `selcp predict` reads it.

        Parameters
        ----------
        path
            A table in any format of docs/tables.md.
        accept_shift
            Go on even if a column looks as if its unit has changed.
        **options
            For a file: `sheet`, `delimiter`, `decimal` and `encoding`, as in a study file.

        Returns
        -------
        DataFrame
            As from `predict`, with a row for each of the file's.

        Examples
        --------
        >>> kept_back.to_csv("new.csv", index=False)
        >>> len(model.predict_file("new.csv"))
        114
        """
        table = self.about.intake.read(Path(path), options)
        scores = self._scored(table, accept_shift)
        return scores if self.model.layout.id_column in scores else with_empty_rows(scores, table)

    def _scored(self, table: Table, accept_shift: bool) -> pd.DataFrame:
        new = self.about.intake.admit(table, self.model.other_columns)
        return score(self.opened, new, accept_shift).table

    def check(
        self,
        patients: "Source",
        *,
        date: str | None = None,
        date_format: str | None = None,
        site: str | None = None,
        outcome: str | None = None,
        thresholds: Sequence[float] = (),
        **options: str | None,
    ) -> "Check":
        """Measure coverage, discrimination and calibration in new patients, as `selcp check` does.

        Parameters
        ----------
        patients
            A DataFrame or a file, with the features and the outcome. Patients who trained or
            calibrated the model are refused.
        date
            The column that says when each patient was seen, for the periods and the monitor.
        date_format
            Such as "%d/%m/%Y", if day and month could be either way round.
        site
            The column that names each patient's hospital, if it is not the study's `data.site`.
        outcome
            The outcome's column, if its name is not the study's.
        thresholds
            More risks at which to give sensitivity, specificity and net benefit.
        **options
            For a file: `sheet`, `delimiter`, `decimal` and `encoding`, as in a study file.

        Returns
        -------
        Check
            The verdict, and each table of a check.

        Examples
        --------
        >>> model.check(kept_back).patients
        114
        """
        from selcp.monitoring.check import check
        from selcp.monitoring.labelled import read_labelled
        from selcp.report.check import Check

        model = (
            replace(self.model, layout=replace(self.model.layout, site=site))
            if site
            else self.model
        )
        labelled = read_labelled(model, self.about, patients, outcome, options)
        if site:
            labelled.table.column(
                site
            )  # the study's own may be absent, but one that is asked for not
        days = labelled.days(date, date_format) if date else None
        found = check(self.opened, labelled, days, list(thresholds))
        source = "" if isinstance(patients, pd.DataFrame) else Path(patients).name
        return replace(
            Check(**vars(found)), name=self.card.name if self.card else "", source=source
        )

    def recalibrate(
        self,
        patients: "Source",
        *,
        method: str | None = None,
        alpha: float | None = None,
        update: str | None = None,
        rule_in: float | None = None,
        rule_out: float | None = None,
        outcome: str | None = None,
        accept_shift: bool = False,
        **options: str | None,
    ) -> "SavedModel":
        """A new model with the same predictor and rule, calibrated on these patients instead.

        Its `notes` name any group with too few patients. Call `save` to keep it.

        Parameters
        ----------
        patients
            A DataFrame or a file, with the features and the outcome.
        method, alpha
            Another conformal method, or another share of answers that may miss.
        update
            "intercept" or "slope" also refits the risk itself to these patients, by logistic
            recalibration of the intercept alone, or of the intercept and the slope.
        rule_in, rule_out
            Another share of those calls that may be wrong. 0 drops the call.
        outcome
            The outcome's column, if its name is not the study's.
        accept_shift
            Go on even if a column looks as if its unit has changed.
        **options
            For a file: `sheet`, `delimiter`, `decimal` and `encoding`, as in a study file.

        Returns
        -------
        SavedModel
            The new model. This one is unchanged.

        References
        ----------
        Vergouwe and others (2017), Stat Med 36:4529, for the update and the chance.

        Examples
        --------
        >>> model.recalibrate(kept_back).parent_id == model.model_id
        True
        """
        from selcp.monitoring.labelled import read_labelled
        from selcp.monitoring.recalibration import recalibrate

        labelled = read_labelled(self.model, self.about, patients, outcome, options)
        given = {"rule_in": rule_in, "rule_out": rule_out}
        rates = {call: rate for call, rate in given.items() if rate is not None}
        model, about, notes = recalibrate(
            self.opened, labelled, method, alpha, rates, accept_shift, update
        )
        files = [] if isinstance(patients, pd.DataFrame) else [Path(patients).resolve()]
        return SavedModel(*as_opened(model, about), notes, self.sources + files)

    def formula(self) -> dict[str, pd.DataFrame]:
        """The tables from which the risk can be computed by hand, with any update or correction.

        The keys are "formula" and, for a time to an event, "baseline_hazard". As in a study's
        table, a term of fewer than five patients has no coefficient.

        Returns
        -------
        dict
            A DataFrame for each key.

        Examples
        --------
        >>> model.formula()["formula"]["term"].tolist()[:3]
        ['(intercept)', 'mean radius', 'mean texture']
        """
        from selcp.evaluation.tables.formula import saved_formula

        return saved_formula(self.model, self.about)

    def save(self, folder: str | Path) -> None:
        """Write the model into `folder`, which must be new or empty.

        Examples
        --------
        >>> model.save("my_model")
        """
        refuse_existing(folder := Path(folder))
        with as_private_as(self.sources, folder.parent), atomically(folder) as partial:
            model_id = write_model(self.model, self.about, partial)
            card = self.card or Card(model_id, folder_title(folder))
            write_card(replace(card, model_id=model_id), partial)
            if self.parent_id:  # its study's tables lack any update or correction
                for name, table in self.formula().items():
                    write_csv(table, partial / f"{name}.csv")

    @property
    def opened(self) -> Opened:
        return Opened(self.model, self.about, self.model_id)


def as_opened(model: Model, about: About) -> Opened:
    """Just what saving it and opening it again would give, its id included."""
    with TemporaryDirectory() as scratch:
        write_model(model, about, folder := Path(scratch, "model"))
        return read_model(folder)


def refuse_existing(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise InputError(f"{folder} exists, and a model replaces nothing; name a new folder")

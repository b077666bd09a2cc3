"""Which columns the draft uses together, and what it does about their gaps."""

from dataclasses import dataclass

import numpy as np

from selcp.cli.drafting.columns import Choice, judge_column
from selcp.cli.drafting.leakage import known_later
from selcp.cli.drafting.outcome import DraftedOutcome
from selcp.cohort.redundancy import redundant_features
from selcp.cohort.safeguards import class_losses
from selcp.errors import InputError
from selcp.names import listing
from selcp.numerics.arrays import Floats, Mask
from selcp.reading.table import Table

MOST_ROWS_DROPPED = 0.05


@dataclass(frozen=True)
class Features:
    """`incomplete` and `kept` are masks over the usable rows, and `columns` have the kept ones."""

    choices: dict[str, Choice]
    columns: dict[str, Floats]
    incomplete: Mask
    imputes: bool
    kept: Mask

    @property
    def categorical(self) -> list[str]:
        return [name for name in self.columns if self.choices[name].categorical]


def judge_columns(
    table: Table, names: list[str], drafted: DraftedOutcome, patient: str | None
) -> dict[str, Choice]:
    labelled, usable = drafted.labelled, drafted.usable
    patients = table.ids(patient) if patient else np.arange(len(table))
    choices = {}
    for name in names:
        try:
            choices[name] = judge_column(table, name, labelled, patients, usable)
        except InputError as error:
            choices[name] = Choice(False, f"cannot be used: {error}")
    columns = {name: found.values for name, found in choices.items() if found.values is not None}
    categorical = [name for name in columns if choices[name].categorical]
    later = known_later(table, columns, categorical, labelled, usable)
    return choices | {name: Choice(False, note) for name, note in later.items()}


def choose_features(choices: dict[str, Choice], drafted: DraftedOutcome) -> Features:
    """Leaving a column out brings rows back, so this goes on until nothing changes."""
    outcome, y = drafted.labelled.outcome, drafted.labelled.values[drafted.usable]
    while True:
        used = {name: v.values for name, v in choices.items() if v.use and v.values is not None}
        if not used:
            reasons = "; ".join([f"{name!r} {v.note}" for name, v in choices.items()][:5])
            raise InputError(f"no column can serve as a feature ({reasons}); add one")
        incomplete = np.any([np.isnan(values) for values in used.values()], axis=0)
        imputes = bool(
            incomplete.mean() > MOST_ROWS_DROPPED or class_losses(outcome, y, incomplete)
        )
        kept = ~incomplete | imputes
        columns = {name: values[kept] for name, values in used.items()}
        idle = _adding_nothing(columns, [name for name in used if choices[name].categorical])
        if not idle:
            return Features(choices, columns, incomplete, imputes, kept)
        choices = choices | {name: Choice(False, note) for name, note in idle.items()}


def _adding_nothing(columns: dict[str, Floats], categorical: list[str]) -> dict[str, str]:
    constant = [name for name, values in columns.items() if np.nanmin(values) == np.nanmax(values)]
    return dict.fromkeys(constant, "is constant in the complete rows") | {
        name: f"follows from {listing(others)}, so it adds nothing"
        for name, others in redundant_features(columns, categorical).items()
    }

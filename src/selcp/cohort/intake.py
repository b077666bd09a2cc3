"""Reading new patients as the study read its cohort, and noting what is wrong with each."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.eligibility import on_rows, records
from selcp.cohort.ranges import KnownRange
from selcp.cohort.reasons import Reasons
from selcp.cohort.safeguards import improbable
from selcp.cohort.scales import usual_values
from selcp.cohort.spellings import other_spellings
from selcp.cohort.splitting import Split
from selcp.errors import InputError
from selcp.names import find
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.texts import Texts
from selcp.outcomes.data import Data
from selcp.reading.criteria import Criterion
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.table import Conventions, Table
from selcp.reading.typed import from_frame
from selcp.reading.units import in_plural, unit_named
from selcp.study.blocks import Roles

NO_LOGARITHM = "no logarithm of a value that is not positive"


class Remark(NamedTuple):
    """On some rows' values in a `column`, or with none on those rows as a whole.

    A fault leaves a row without an answer. With a doubt nothing is ruled out, and with a query no
    event is. A gap is imputed, and a note changes nothing.
    """

    kind: Literal["fault", "doubt", "query", "gap", "note"]
    column: str | None
    rows: Ints
    cause: str
    quotes: list[str]
    """What follows the cause in each row, such as ": 'abc'". It is empty if no cell is quoted."""

    def text(self, position: int = 0) -> str:
        return self.cause + (self.quotes[position] if self.quotes else "")


@dataclass(frozen=True)
class NewPatients:
    """Every row of a table, and what is wrong with it. `reasons` has each row's first fault."""

    cohort: Cohort
    reasons: Reasons
    remarks: list[Remark] = field(default_factory=list)

    def remark(self, kind: Any, column: str | None, rows: Mask, cause: str) -> None:
        if rows.any():
            self.remarks.append(Remark(kind, column, np.flatnonzero(rows), cause, []))

    def refuse(self, column: str | None, rows: Mask, cause: str) -> None:
        self.remark("fault", column, rows, cause)
        self.reasons.add(rows, cause)

    def refuse_cells(self, table: Table, name: str, rows: Mask, why: str) -> None:
        if rows.any():
            cause, usable = f"{why} in {name}", self.reasons.usable
            quotes = [f": {text[:40]!r}" for text in table.cells[table.column(name)][rows]]
            self.remarks.append(Remark("fault", name, np.flatnonzero(rows), cause, quotes))
            self.reasons.quotes[rows & usable] = np.array(quotes, dtype=object)[usable[rows]]
            self.reasons.add(rows, cause)

    @cached_property
    def warnings(self) -> Texts:
        return self._joined("; ", "doubt", "query", "note")

    @property
    def unknowns(self) -> Texts:
        return self._joined(", ", "gap")

    def _joined(self, mark: str, *kinds: str) -> Texts:
        found = Texts.same("", len(self.cohort))
        for kind, _, rows, cause, _ in self.remarks:
            if kind in kinds:
                more = Texts.same(cause, len(rows))
                found = found.replaced(rows, found.at(rows).then(mark, more))
        return found

    @cached_property
    def doubtful(self) -> Mask:
        return self._with("doubt")

    @cached_property
    def queried(self) -> Mask:
        return self._with("query")

    def _with(self, kind: str) -> Mask:
        found = np.zeros(len(self.cohort), dtype=bool)
        for remark in self.remarks:
            found[remark.rows] |= remark.kind == kind
        return found


class _KnownReading(Reading):
    words: list[str]
    usual: str | None

    @property
    def expected_words(self) -> list[str]:
        return self.words

    @property
    def usual_encoding(self) -> str | None:
        return self.usual


@dataclass(frozen=True)
class Intake:
    """What new patients' columns must be like. `ranges` are those of the known patients, and
    `under_one` is the share of them at 1 or less in each column of percentages. `scales` has the
    usual values of each score that has only a few. The model takes the logarithm of the `logs`.
    No training patient had the `untrained` categories, so the model can say nothing of them.
    """

    layout: Layout
    columns: list[str] | None
    decimal: str | None
    missing_values: dict[str, list[str]]
    imputed: list[str]
    probabilities: list[str]
    ranges: dict[str, tuple[float, float]]
    certain: dict[str, float] = field(default_factory=dict)
    under_one: dict[str, float] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)
    real_values: dict[str, list[str]] = field(default_factory=dict)
    logs: list[str] = field(default_factory=list)
    untrained: dict[str, list[str]] = field(default_factory=dict)
    where: list[Criterion] = field(default_factory=list)
    joins_rows: bool = False
    date_format: str | None = None

    def levels(self, name: str) -> list[str]:
        """The categories that a new patient may have."""
        untrained = self.untrained.get(name, [])
        return [level for level in self.layout.levels.get(name, []) if level not in untrained]

    def known_range(self, name: str) -> KnownRange | None:
        if name not in self.ranges:
            return None
        return KnownRange(name, *self.ranges[name], self.scales.get(name, []))

    @cached_property
    def units(self) -> dict[str, str]:
        """What may follow a number: the unit that the study's cells had, or that it was given, or
        that ends the column's name, as in "Nodule mm".
        """
        variables, found = self.layout.outcome.variables, {}
        for name in self.ranges:
            _, *later = re.split(r"[\s_(\[]+", name.rstrip(")] "))
            given = variables[name].unit or "".join(later[-1:])
            found[name] = self.layout.units.get(name) or unit_named(given)
        return self.layout.units | {name: unit for name, unit in found.items() if unit}

    def values_of(self, name: str) -> list[str]:
        """A column's categories, or the values of a score that has only a few."""
        return self.layout.levels.get(name) or [f"{value:g}" for value in self.scales.get(name, [])]

    def criteria_in(self, table: Table) -> list[Criterion]:
        return [criterion for criterion in self.where if find(criterion.column, table.cells)]

    def record_key(self, table: Table) -> str | None:
        return find(self.layout.id or "", table.cells) if self.joins_rows else None

    def table_of(self, frame: pd.DataFrame) -> Table:
        reading = Reading(missing_values=self.missing_values, real_values=self.real_values)
        return self._as_studied(from_frame(frame, reading), None)

    def read(self, path: Path, options: dict[str, str | None]) -> Table:
        saved: dict[str, object] = {"columns": self.columns, "missing_values": self.missing_values}
        saved |= {"real_values": self.real_values, "usual": self.layout.encoding}
        words = [level for levels in self.layout.levels.values() for level in levels]
        reading = _KnownReading.model_validate(
            saved | options | {"words": words + self.layout.outcome.classes}
        )
        table = read_table(path, self.layout.inputs, reading)
        return self._as_studied(table, self.decimal)

    def _as_studied(self, table: Table, decimal: str | None) -> Table:
        layout, labels = self.layout, dict(table.value_labels)
        for name in [*layout.levels, *layout.codes]:
            if column := find(name, table.cells):
                own, known = labels.get(column, {}), layout.levels.get(name)
                if not own or (known and not any(find(text, known) for text in own.values())):
                    labels[column] = layout.codes.get(name, {})
        spellings = {}
        columns = [*layout.levels, *self.scales]
        for name in [*columns, *(n for n in layout.outcome.variables.root if not find(n, columns))]:
            codes, own = layout.codes.get(name, {}), layout.outcome.variables[name].levels
            words = {value: word for value, word in own.items() if value not in codes}
            values, taken = self.values_of(name), [*codes]
            if find(name, [layout.outcome.column]):
                taken += layout.outcome.classes
            if other_spellings(values, words, taken, []):
                spellings[name] = partial(other_spellings, values, words, taken)
        return replace(
            table.respelt(spellings),
            value_labels=labels,
            conventions=Conventions(
                decimal, layout.decimals, self.units, layout.delimiter, layout.knows_spelling
            ),
        )

    def admit(self, table: Table, others: list[str]) -> NewPatients:
        """`others` are the columns besides the inputs, which may have gaps."""
        layout, count = self.layout, len(table)
        if (key := self.record_key(table)) and table.cells[key][table.usable].duplicated().any():
            visits = [each for each in on_rows(table, self.criteria_in(table)) if each.among]
            table = records(table, visits, key, [], None)
        ids = table.ids(layout.id) if layout.id and find(layout.id, table.cells) else None
        values: dict[str, Floats] = {}
        rows, unknown = np.arange(1, count + 1), np.full(count, np.nan)
        new = NewPatients(
            Cohort(layout, rows, values, unknown, ids, lines=table.lines), Reasons(table)
        )
        for name in [*layout.inputs, *others]:
            if find(name, values):
                continue
            name = find(name, layout.levels) or find(name, self.ranges) or name
            read = self._categories if name in layout.levels else self._numbers
            values[name] = read(table, name, new)
            gaps = np.isnan(values[name])
            if name in self.imputed:
                new.remark("gap", name, gaps & new.reasons.usable, name)
            elif name in layout.inputs:
                new.remark("fault", name, gaps, f"missing {name}")
                new.reasons.add_missing(gaps, name)
        for name, wrong in improbable(new.cohort, [], self.certain):
            new.refuse(name, wrong, f"{name} should be from 0 to {self.certain[name]:g}")
        for _, wrong in improbable(new.cohort, self.probabilities, self.certain):
            why = f"not probabilities: {', '.join(self.probabilities)}"
            new.refuse(None, wrong & new.reasons.usable, why)
        for criterion in self.criteria_in(table):
            with suppress(InputError):  # the patients can be scored without it
                _, *failures = criterion.failures(table, self.date_format, table.usable)
                for failed, why in failures:
                    new.remark("note", None, failed, f"{why}, unlike the study's patients")
        features = layout.features or self.imputed
        imputed = sum((np.isnan(values[name]) for name in features), np.zeros(count, dtype=int))
        mostly_unknown = new.reasons.usable & (2 * imputed > len(features))
        new.remark("doubt", None, mostly_unknown, "more than half of the features are missing")
        return new

    def _categories(self, table: Table, name: str, new: NewPatients) -> Floats:
        known = self.layout.levels[name]
        codes, levels = table.categories(name, known=known)
        matches = [find(level, self.levels(name)) for level in levels]
        recoded = np.array([*(known.index(m) if m else np.nan for m in matches), np.nan])[codes]
        new.refuse_cells(table, name, np.isnan(recoded) & (codes >= 0), "unseen category")
        return np.asarray(recoded)

    def _numbers(self, table: Table, name: str, new: NewPatients) -> Floats:
        measured = table.measure(name)
        values, unit = measured.values, self.units.get(name)
        new.remark("note", name, measured.bounded, f"{name} is a bound, and was read as its limit")
        given = self.layout.outcome.variables[name].unit
        unit = given if unit_named(given) == unit else unit  # as its user spells it
        why = f"not a number of {in_plural(unit)}" if unit else "not a finite number"
        new.refuse_cells(table, name, measured.stray, why)
        if name in self.logs:
            new.refuse_cells(table, name, values <= 0, NO_LOGARITHM)
        if known := self.known_range(name):
            for objection, rows in known.objected(values):
                new.remark(objection.kind, name, rows, objection.text)
        if name in self.under_one and (small := values <= 1).any() and not (values > 1).any():
            by_chance = self.under_one[name] ** len(np.unique(values[small]))
            new.remark(
                "doubt" if by_chance < 0.01 else "query",
                name,
                small,
                f"{name} is read in percent, so is 1% or less: check its unit",
            )
        return values


def intake_of(
    cohort: Cohort, split: Split, data: Data, roles: Roles, logs: list[str], fitted: list[str]
) -> Intake:
    """`fitted` are the columns that the model and the risk were fitted on."""
    layout, ranges, scales = cohort.layout, {}, {}
    known = split.train if split.train.any() else ~split.test
    for name in cohort.values:
        values = cohort[name][known & ~np.isnan(cohort[name])]
        if len(values) and name not in layout.levels and not find(name, roles.certain):
            ranges[name] = (float(values.min()), float(values.max()))
            if usual := usual_values(cohort[name][~split.test], cohort.patients[~split.test]):
                scales[name] = usual
    imputable = [name for name in layout.inputs if not find(name, roles.numbers)]
    return Intake(
        replace(layout, copies_are_one_patient=False, bounded={}),  # new patients can be alike
        data.columns,
        data.decimal,
        data.missing_values,
        imputable if data.imputes else [],
        [cohort.name(name) for name in roles.probabilities],
        ranges,
        {cohort.name(name): top for name, top in roles.certain.items()},
        {
            cohort.name(name): float(((cohort[name] <= 1).sum() + 1) / (len(cohort) + 1))
            for name, top in roles.certain.items()
            if top > 1
        },
        scales,
        data.real_values,
        logs,
        {
            name: [level for code, level in enumerate(levels) if code not in cohort[name][known]]
            for name, levels in layout.levels.items()
            if name in fitted
        },
        data.where,
        data.join_rows,
        data.date_format,
    )

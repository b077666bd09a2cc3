"""Reading new patients as the study read its cohort, and noting what is wrong with each."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort, Layout
from selcp.cohort.reasons import Reasons
from selcp.cohort.safeguards import improbable
from selcp.cohort.scales import off_the_scale, usual_values
from selcp.cohort.splitting import Split
from selcp.names import find
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.outcomes.data import Data
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.table import Habits, Table
from selcp.reading.typed import from_frame
from selcp.study.blocks import Roles


@dataclass(frozen=True)
class Arrivals:
    """Every row of a table. The `doubtful` are too unlike the cohort to have anything ruled out.
    The `queried` have a value that may be a slip, so no event is ruled out for them.
    """

    cohort: Cohort
    reasons: Reasons
    warnings: Array
    doubtful: Mask
    queried: Mask

    def warn(self, rows: Mask, text: str) -> None:
        self.warnings[rows] = [f"{old}; {text}" if old else text for old in self.warnings[rows]]

    def query(self, rows: Mask, text: str) -> None:
        self.warn(rows, text)
        self.queried[rows] = True

    def doubt(self, rows: Mask, text: str) -> None:
        self.warn(rows, text)
        self.doubtful[rows] = True

    def refuse(self, table: Table, name: str, rows: Mask, why: str) -> None:
        if rows.any():
            texts = table.cells[table.column(name)][rows & self.reasons.usable]
            self.reasons.add(rows, [f"{why} in {name}: {text[:40]!r}" for text in texts])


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

    def levels(self, name: str) -> list[str]:
        """The categories that a new patient may have."""
        untrained = self.untrained.get(name, [])
        return [level for level in self.layout.levels.get(name, []) if level not in untrained]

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
        layout = self.layout
        return replace(
            table,
            habits=Habits(
                decimal, layout.decimals, layout.units, layout.delimiter, layout.knows_spelling
            ),
        )

    def admit(self, table: Table, others: list[str]) -> Arrivals:
        """`others` are the columns besides the inputs, which may have gaps."""
        layout, count = self.layout, len(table)
        ids = table.ids(layout.id) if layout.id and find(layout.id, table.cells) else None
        arrivals = self._admit_columns(table, [*layout.inputs, *others], ids)
        cohort, reasons, values = arrivals.cohort, arrivals.reasons, arrivals.cohort.values
        for name, wrong in improbable(cohort, self.probabilities, self.certain):
            names = self.probabilities if name in self.probabilities else [name]
            reasons.add(wrong, f"not probabilities: {', '.join(names)}")
        features = layout.features or self.imputed
        imputed = sum((np.isnan(values[name]) for name in features), np.zeros(count, dtype=int))
        mostly_unknown = reasons.usable & (2 * imputed > len(features))
        arrivals.doubt(mostly_unknown, "more than half of the features are missing")
        return arrivals

    def admit_column(self, table: Table, name: str) -> Arrivals:
        """What is wrong with that column alone."""
        arrivals = self._admit_columns(table, [name], None)
        if name in self.certain:
            for _, wrong in improbable(arrivals.cohort, [], {name: self.certain[name]}):
                arrivals.reasons.add(wrong, f"{name} should be from 0 to {self.certain[name]:g}")
        return arrivals

    def _admit_columns(self, table: Table, names: list[str], ids: Array | None) -> Arrivals:
        layout, count = self.layout, len(table)
        values: dict[str, Floats] = {}
        cohort = Cohort(
            layout, np.arange(1, count + 1), values, np.full(count, np.nan), ids, lines=table.lines
        )
        arrivals = Arrivals(
            cohort,
            Reasons(table),
            np.full(count, "", dtype=object),
            *np.zeros((2, count), dtype=bool),
        )
        for name in names:
            if find(name, values):
                continue
            name = find(name, layout.levels) or find(name, self.ranges) or name
            read = self._categories if name in layout.levels else self._numbers
            values[name] = column = read(table, name, arrivals)
            if name in self.imputed:
                arrivals.warn(np.isnan(column) & arrivals.reasons.usable, f"{name} was imputed")
            elif name in layout.inputs:
                arrivals.reasons.add_missing(np.isnan(column), name)
        return arrivals

    def _categories(self, table: Table, name: str, arrivals: Arrivals) -> Floats:
        known = self.layout.levels[name]
        codes, levels = table.categories(name, known=known)
        matches = [find(level, self.levels(name)) for level in levels]
        recoded = np.array([*(known.index(m) if m else np.nan for m in matches), np.nan])[codes]
        arrivals.refuse(table, name, np.isnan(recoded) & (codes >= 0), "unseen category")
        return np.asarray(recoded)

    def _numbers(self, table: Table, name: str, arrivals: Arrivals) -> Floats:
        values, stray = table.numbers(name)
        unit = self.layout.units.get(name)
        arrivals.refuse(
            table, name, stray, f"not a number of {unit}" if unit else "not a finite number"
        )
        if name in self.logs:
            arrivals.refuse(
                table, name, values <= 0, "no logarithm of a value that is not positive"
            )
        if name in self.ranges:
            low, high = self.ranges[name]
            margin, span = (high - low) / 2, f"the training range ({low:.6g} to {high:.6g})"
            # A change of unit can shrink a value many times and still stay within the margin.
            shrunk = (low > high / 100 > 0) & (values < low / 2)
            is_code = (low >= 0) & (values <= -1)
            far = (values > high + margin) | (values < low - margin) | is_code | shrunk
            arrivals.doubt(far, f"{name} is far outside {span}: check its unit")
            below = (values < low - margin / 10) | ((low > 0) & (values < 0.95 * low))
            above = values > high + margin / 10
            for way, rows in {"below": below, "above": above}.items():
                arrivals.query(rows & ~far, f"{name} is {way} {span}: check its unit")
            if usual := self.scales.get(name):
                arrivals.query(
                    off_the_scale(values, usual, low, high) & ~(far | below | above),
                    f"{name} is off the study's scale ({', '.join(f'{v:g}' for v in usual)}): "
                    "check it",
                )
        if name in self.under_one and (small := values <= 1).any() and not (values > 1).any():
            by_chance = self.under_one[name] ** len(np.unique(values[small]))
            (arrivals.doubt if by_chance < 0.01 else arrivals.query)(
                small, f"{name} is read in percent, so is 1% or less: check its unit"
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
        replace(layout, copies_are_one_patient=False),  # new patients can be alike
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
    )

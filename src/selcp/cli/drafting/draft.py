"""A whole draft: its text, and what its reader should check."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader

from selcp.cli.drafting import split
from selcp.cli.drafting.columns import Choice
from selcp.cli.drafting.features import MOST_ROWS_DROPPED, Features, choose_features, judge_columns
from selcp.cli.drafting.layout import Rows, criteria_from, draft_rows, second_names_of_site
from selcp.cli.drafting.leakage import FOLLOW_UP_TIME, LATER_ROW, OTHER_OUTCOME
from selcp.cli.drafting.outcome import DraftedOutcome, counted, draft_outcome
from selcp.cli.drafting.score import outside_risk
from selcp.cli.drafting.words import draft_variable
from selcp.cohort.copies import suspect_copies
from selcp.names import listing
from selcp.numerics.arrays import Array
from selcp.outcomes.base import Outcome
from selcp.reading.table import Table

MOST_SHAPED = 300  # terms


@dataclass(frozen=True)
class Draft:
    """`risk` describes an existing score."""

    rows: Rows
    site: str | None
    drafted: DraftedOutcome
    risk: dict[str, Any] | None
    features: Features

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def patient(self) -> str | None:
        return self.rows.patient

    @property
    def where(self) -> list[dict[str, Any]]:
        return [criterion.model_dump(exclude_none=True) for criterion in self.rows.where]

    @property
    def outcome(self) -> Outcome:
        return self.drafted.labelled.outcome

    @cached_property
    def y(self) -> Array:
        """The outcomes of the rows that the study will keep."""
        return np.asarray(self.drafted.labelled.values[self.drafted.usable][self.features.kept])

    @property
    def is_fitted(self) -> bool:
        """Only the probability of one of two classes, or a predicted number, needs no model."""
        classes = len(self.outcome.classes)
        return not self.risk or classes > 2 or (classes == 2 and not self.risk["scale"])

    @property
    def groups(self) -> str:
        return counted(*self.outcome.groups(self.y)) if self.outcome.classes else ""

    @property
    def prevalence(self) -> float:
        curve = self.outcome.incidence(self.y)
        return float(curve["risk"][-1] if curve else self.outcome.is_event(self.y).mean())

    @property
    def copies(self) -> int:
        if self.patient:
            return 0
        return suspect_copies(self.features.columns.values(), self.outcome, self.y)

    @cached_property
    def one_row_each(self) -> Array:
        """Of `y`."""
        if not self.patient:
            return self.y
        ids = self.table.ids(self.patient)[self.drafted.usable][self.features.kept]
        return np.asarray(self.y[~pd.Index(ids).duplicated()])

    @property
    def has_folds(self) -> bool:
        return self.is_fitted and split.has_folds(self.outcome, self.one_row_each)

    @cached_property
    def terms(self) -> int:
        """The straight ones of a regression."""
        columns, categorical = self.features.columns, self.features.categorical
        return len(columns) + sum(pd.Series(columns[name]).nunique() - 2 for name in categorical)

    @property
    def model(self) -> dict[str, str]:
        """A regression shapes itself, unless it is so wide that the folds would take hours."""
        classes = len(self.outcome.classes)
        is_narrow = self.terms * (classes if classes > 2 else 1) <= MOST_SHAPED
        return self.outcome.defaults["model"] | ({"shape": "auto"} if is_narrow else {})

    @property
    def imputation(self) -> str:
        return "impute" if self.terms <= MOST_SHAPED else "median"

    @property
    def marks(self) -> dict[str, list[str]]:
        """The `missing_values` of the columns that the study reads."""
        used = [*self.drafted.columns, *self.features.columns]
        used += [criterion.column for criterion in self.rows.where]
        return {name: m for name, m in self.table.options.missing_values.items() if name in used}

    @property
    def variables(self) -> dict[str, dict[str, Any]]:
        outcome, categorical = self.drafted.keys["outcome"], self.features.categorical
        found = {outcome: draft_variable(self.table, outcome, bool(self.outcome.classes))}
        for name in self.features.columns:
            found[name] = draft_variable(self.table, name, name in categorical)
        others = [self.site, *(criterion.column for criterion in self.rows.where)]
        others += [name for name in self.drafted.columns if name in self.table.titles]
        return found | {
            name: {"label": self.table.titles.get(name)}
            for name in others
            if name and name not in found
        }

    def text(self, name: str, source: dict[str, Any]) -> str:
        """`source` has the keys that say where the table is, and how to read it."""
        environment = Environment(loader=PackageLoader("selcp.cli"), trim_blocks=True)
        environment.filters |= {"yaml": _yaml, "with_blanks": _with_blanks}
        template = environment.get_template("study.yaml.jinja")
        return template.render(draft=self, name=name, source=source, split=split)

    def notes(self) -> Iterator[str]:
        yield from (f"Check the rows: {doubt}" for doubt in self.rows.doubts)
        if self.rows.is_joined:
            yield f"Drafted join_rows: the rows of each {self.patient!r} are parts of one record"
        if "labels" in self.drafted.keys:
            yield f"Check the outcome: its two classes are {self.groups}"
        elif self.outcome.classes[2:]:
            yield f"Check the outcome: each of {self.groups} is a class"
        for name, marks in self.marks.items():
            if marks:
                yield f"Check {name!r}: missing_values takes {listing(marks)} for a gap"
            else:
                yield f"Check {name!r}: it may hold gaps, but missing_values takes all for real"
        if "time" in self.drafted.keys:
            codes, statuses = self.table.categories(self.drafted.keys["outcome"])
            for code, status in enumerate(statuses):
                lost = ~self.drafted.usable[codes == code]
                if lost.mean() > MOST_ROWS_DROPPED:
                    yield (
                        f"Check the time: {lost.sum():,} of the {len(lost):,} rows with {status!r} "
                        "are left out, which can bias the risk"
                    )
        for name, choice in self.features.choices.items():
            if choice.note:
                yield f"{'Check' if choice.use else 'Left out'} {name!r}: it {choice.note}"


def draft_study(table: Table, arguments: Namespace) -> Draft:
    outcome = table.column(arguments.outcome)
    site = table.column(arguments.site) if arguments.site else None
    rows = draft_rows(
        table,
        list(criteria_from(table, arguments.where)),
        arguments.id and table.column(arguments.id),
        [outcome, *map(table.column, arguments.time or [])],
        site,
        arguments.date_format,
    )
    table, patient = rows.table, rows.patient
    drafted = draft_outcome(table, arguments, patient)
    risk, taken = None, [*drafted.columns, patient, site]
    if arguments.risk:
        risk = outside_risk(table, arguments.risk, drafted.labelled, drafted.usable)
        taken.append(risk["column"])
    choices = judge_columns(table, [n for n in table.cells if n not in taken], drafted, patient)
    choices |= {name: Choice(False, LATER_ROW) for name in rows.later if name in choices}
    if site:
        copies = second_names_of_site(table, site, list(choices))
        choices |= dict.fromkeys(copies, Choice(False, "names the site again"))
    if risk:  # beside a score, only what bears on the outcome matters
        choices = {n: v for n, v in choices.items() if v.note in (FOLLOW_UP_TIME, OTHER_OUTCOME)}
        score = table.numbers(risk["column"])[0][drafted.usable]
        choices[risk["column"]] = Choice(True, values=score)
    return Draft(rows, site, drafted, risk, choose_features(choices, drafted))


def _with_blanks(value: Any) -> str:
    if not isinstance(value, dict):
        return "" if value is None else _yaml(value)
    return (
        "{" + ", ".join(f"{_yaml(key)}: {_with_blanks(item)}" for key, item in value.items()) + "}"
    )


def _yaml(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=10**9).strip()
    return yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, width=10**9, sort_keys=False
    )[1:-2]

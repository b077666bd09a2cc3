"""Finding the tables, and computing those of an evaluation."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import pandas as pd

from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.tables.base import BySite, EvaluationTable, Table
from selcp.registry import import_modules
from selcp.study.schema import Study


@cache
def all_tables() -> dict[str, Table]:
    import_modules("selcp.evaluation.tables")
    found = [kind() for kind in _extending(Table) if "name" in vars(kind)]
    found += [BySite(one) for one in found if isinstance(one, EvaluationTable) and one.title]
    return {table.name: table for table in sorted(found, key=lambda table: table.name)}


def _extending(kind: type[Any]) -> Iterator[type[Table]]:
    for child in kind.__subclasses__():
        yield child
        yield from _extending(child)


def tables_of(study: Study) -> list[Table]:
    return [table for table in all_tables().values() if table.applies(study)]


def evaluation_tables() -> list[EvaluationTable]:
    return [table for table in all_tables().values() if isinstance(table, EvaluationTable)]


def evaluate(
    whole: Evaluation, parts: Mapping[str, Mapping[str, Evaluation]]
) -> dict[str, pd.DataFrame]:
    """A table that does not apply is empty. `parts` has the sites and the periods, if several."""
    found = {}
    for table in evaluation_tables():
        if not table.applies(whole.study):
            found[table.name] = pd.DataFrame(columns=list(table.columns))
            continue
        found[table.name] = table.frame(whole)
        for column, own in parts.items():
            if table.title and len(own) > 1:
                found[f"{table.name}_by_{column}"] = table.by_part(column, own.items())
    return found

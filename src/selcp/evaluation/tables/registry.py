"""Finding the tables. A job that computes some does not load the others."""

from functools import cache
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Table
from selcp.registry import import_modules

if TYPE_CHECKING:
    from selcp.study.schema import Study


@cache
def all_tables() -> dict[str, Table]:
    """Each comes after those that it reads."""
    import_modules("selcp.evaluation.tables")
    found = {kind.name: kind() for kind in Table.__subclasses__()}
    order = TopologicalSorter({name: found[name].after for name in sorted(found)})
    return {name: found[name] for name in order.static_order()}


def tables_of(study: "Study") -> list[Table]:
    return [table for table in all_tables().values() if table.applies(study)]

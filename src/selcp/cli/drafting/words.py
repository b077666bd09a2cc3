"""The `variables` block: what the file carries, and blanks for the rest."""

import re
from typing import Any

from selcp.reading.table import Table
from selcp.reading.units import unit_named

MOST_LEVELS = 10
_WITH_UNIT = re.compile(r"(.+?),? *[(\[](?:in )?([^()\[\]]+)[)\]]")


def draft_variable(table: Table, name: str, has_levels: bool) -> dict[str, Any]:
    """None stands for a blank. Without `has_levels`, a few whole numbers may still be codes."""
    label, unit = table.titles.get(name), None
    if (parts := _WITH_UNIT.fullmatch(label or "")) and unit_named(parts[2]):
        label, unit = parts[1], parts[2]
    gaps = table.options.missing_values.get(name, [])
    labelled = {c: word for c, word in table.code_labels.get(name, {}).items() if c not in gaps}
    values = table.categories(name, labelled=False)[1] if not labelled else []
    are_codes = len(values) <= MOST_LEVELS and all(len(value) <= 3 for value in values)
    if labelled or (are_codes and (has_levels or all(map(str.isdigit, values)))):
        return {"label": label, "levels": labelled or dict.fromkeys(values)}
    if has_levels:
        return {"label": label}
    return {"label": label, "unit": unit or table.measure(name).unit}

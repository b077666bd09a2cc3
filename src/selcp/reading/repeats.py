"""What the several rows of one patient are to each other."""

from contextlib import suppress

import numpy as np
import pandas as pd

from selcp.names import listing
from selcp.numerics.arrays import Array, Ints
from selcp.reading.header import is_number
from selcp.reading.table import Table, UnreadableColumn

MOST_LAYERS = 100


def coded_columns(table: Table, rows: Ints) -> dict[str, Ints]:
    """Each readable column's different cells as numbers, with -1 for a gap."""
    found = {}
    for name in table.cells:
        with suppress(UnreadableColumn):
            texts = table.cells[name].mask(table.is_missing(name)).iloc[rows]
            found[name] = pd.factorize(texts)[0]
    return found


def pairs_within(groups: Array) -> tuple[Ints, Ints]:
    """The position of each row that has an earlier one in its group, and of the last such."""
    order = np.argsort(groups, kind="stable")
    same = (groups[order][1:] == groups[order][:-1]) & (groups[order][1:] >= 0)
    return order[:-1][same], order[1:][same]


def agreement(codes: Ints, pairs: tuple[Ints, Ints]) -> float:
    """Cohen's kappa: 1 if both rows of every pair agree, and 0 if no more than any two rows do."""
    first, second = codes[pairs[0]], codes[pairs[1]]
    known = (first >= 0) & (second >= 0)
    if known.sum() < max(len(known) / 4, 1):
        return 0.0
    sizes = np.bincount(codes[codes >= 0])
    chance = (sizes * (sizes - 1)).sum() / max(sizes.sum() * (sizes.sum() - 1), 1)
    return float((np.mean(first[known] == second[known]) - chance) / max(1 - chance, 0.1))


def layer_columns(table: Table, rows: Ints, patients: Ints) -> list[str]:
    """Those that tell a patient's rows apart, where most patients have a row in the same layers,
    as for two endpoints. Short words come first, since they are the easiest to type.
    """
    found, count = {}, patients.max() + 1
    for name, codes in coded_columns(table, rows).items():
        sizes = np.bincount(codes + 1)
        is_layered = not sizes[0] and len(sizes) <= MOST_LAYERS and (sizes > 0.8 * count).sum() > 1
        if is_layered and len(np.unique(codes * count + patients)) == len(rows):
            first = table.cells[name].iloc[rows[0]]
            found[name] = is_number(first), len(first)
    return sorted(found, key=found.__getitem__)


def keep_one_layer(table: Table, rows: Ints, column: str) -> str:
    values = table.cells[column].iloc[rows]
    # Layer 0 of stacked imputations is the original, with its gaps.
    first = min(values.unique(), key=lambda value: (value != "0", -(values == value).sum()))
    return (
        f"each patient has a row for each value of {column!r} ({listing(values.unique(), 5)}), as "
        "when endpoints or imputed copies are stacked; keep one with data.where: "
        f"[{{column: {column}, is: [{first}]}}] (--where {column}={first} on the command line)"
    )

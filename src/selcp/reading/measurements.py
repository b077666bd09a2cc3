"""Words, and codes for a missing value, in a column of measurements."""

from selcp.errors import InputError
from selcp.numerics.arrays import Floats, Mask
from selcp.reading.placeholders import refuse_missing_codes
from selcp.reading.table import Table
from selcp.reading.units import split_units


def sound_numbers(table: Table, name: str, usable: Mask, otherwise: str = "") -> Floats:
    """`otherwise` is one more fix for a cell that is no number."""
    values, stray = table.numbers(name)
    refuse_stray(table, name, stray & usable, otherwise)
    refuse_missing_codes(table, name, values[usable])
    return values


def refuse_stray(table: Table, name: str, stray: Mask, otherwise: str = "") -> None:
    if not stray.any():
        return
    position, fault = int(stray.argmax()), "is not a finite number"
    if unit := table.measure(name).unit:
        fault = f"is not a number in {unit!r} like most of the column"
    elif split_units(table.cells[table.column(name)].iloc[[position]])[1].iloc[0]:
        fault = "has a unit, unlike most of the column"
    raise InputError(
        f"{table.where(position, name)}, which {fault}; correct it, or list it under "
        f"data.missing_values{otherwise}"
    )

"""Workbooks, and which of their sheets holds the table."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported

from selcp import limits
from selcp.errors import InputError, SettingNeeded
from selcp.names import find, listing, suggestion
from selcp.reading.grid import first_rows, to_table
from selcp.reading.header import Row, header_position
from selcp.reading.options import Reading
from selcp.reading.table import Table
from selcp.reading.typed import cell_text

_DECLARED_END = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>\s*<(?!/)')


def read_excel(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    if zipfile.is_zipfile(path):
        _check_workbook(path)
    with path.open("rb") as stream:  # given a path, it would trust the extension
        book = CalamineWorkbook.from_filelike(stream)
    names = book.sheet_names
    if options.sheet:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        chosen = find(options.sheet, names) or numbered.get(options.sheet)
        if not chosen:
            raise InputError(
                f"there is no sheet {options.sheet!r}; {suggestion(options.sheet, names)}"
            )
        return to_table(_rows(book, chosen), wanted, options)
    if len(names) == 1:  # searching would load the sheet twice
        return to_table(_rows(book, names[0]), wanted, options)
    tops = {name: top for name in names if (top := first_rows(_rows(book, name)))}
    found = {name: header_position(top, wanted)[1] for name, top in tops.items()}
    best = [name for name in found if found[name] == max(found.values())] or names[:1]
    if len(best) > 1:
        fix = "name one with data.sheet (--sheet on the command line)"
        raise SettingNeeded(f"the table could be on the sheets {listing(best)}", fix, "sheet")
    return to_table(_rows(book, best[0]), wanted, options)


def _rows(book: Any, name: str) -> Iterator[Row]:
    """Each row of a merged range has its value."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if not sheet.height:
        return
    continued = defaultdict(list)
    for (top, left), (bottom, _) in merged:
        if sheet.start[1] <= left <= sheet.end[1]:
            for row in range(top + 1, min(bottom, sheet.end[0]) + 1):
                continued[row].append(left - sheet.start[1])
    above: list[str] = []
    for row, cells in enumerate(_cells(sheet)):
        texts = [cell.value if type(cell) is CellError else cell_text(cell) for cell in cells]
        if any(texts):  # a spare row inside a range is still no patient
            for column in continued.get(row, ()) if above else ():
                texts[column] = above[column]
            above = texts
        yield row + 1, texts


def _cells(sheet: Any) -> Iterator[list[Any]]:
    try:
        yield from sheet.iter_rows(preserve_errors=True)
    except BaseException as error:  # a panic of calamine's is no Exception, and can't be imported
        if type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"the sheet {sheet.name!r} has a date or duration that no calendar holds, which Excel "
            "shows as ####; correct that cell, or format its column as a number"
        ) from None


def _check_workbook(path: Path) -> None:
    """Before it is opened: a sheet is unpacked whole, out to its furthest filled cell."""
    with zipfile.ZipFile(path) as book:
        names = book.namelist()
        limits.check_unpacked_size(sum(member.file_size for member in book.infolist()))
        for name in (name for name in names if "worksheets/" in name):
            with book.open(name) as sheet:
                end = _DECLARED_END.search(sheet.read(4096))
                # Formatting alone can stretch the declared extent to the edge of the sheet.
                if end and _column_number(end[1]) * int(end[2]) > limits.CELLS:
                    sheet.seek(0)
                    _check_filled_extent(sheet)


def _check_filled_extent(sheet: IO[bytes]) -> None:
    rows, columns, tail = 0, 0, b""
    while block := sheet.read(2**22):
        if cells := _FILLED_CELL.findall(tail + block):
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
        fix = "delete the stray cells far below or beside the table"
        limits.require_within(rows * columns, limits.CELLS, "cells", fix)
        tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))

"""Workbooks, and which of their sheets holds the table."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from selcp import limits
from selcp.errors import InputError
from selcp.files.grid import Row, first_rows, header_position, to_table
from selcp.files.options import Reading
from selcp.files.table import Table
from selcp.files.typed import cell_text
from selcp.names import find, listing, suggestion


def read_excel(path: Path, wanted: Sequence[str], options: Reading) -> Table:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_workbook_size(path)
    book = CalamineWorkbook.from_path(path)

    def rows(name: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        for line, cells in enumerate(sheet.iter_rows() if sheet.height else [], 1):
            yield line, [cell_text(cell) for cell in cells]

    names = book.sheet_names
    if options.sheet:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        chosen = find(options.sheet, names) or numbered.get(options.sheet)
        if not chosen:
            raise InputError(
                f"there is no sheet {options.sheet!r}; {suggestion(options.sheet, names)}"
            )
        return to_table(rows(chosen), wanted, options)
    if len(names) == 1:  # searching would load the sheet twice
        return to_table(rows(names[0]), wanted, options)
    tops = {name: top for name in names if (top := first_rows(rows(name)))}
    found = {name: header_position(top, wanted)[1] for name, top in tops.items()}
    best = [name for name in found if found[name] == max(found.values())] or names[:1]
    if len(best) > 1:
        raise InputError(
            f"the table could be on the sheets {listing(best)}; name one with data.sheet "
            "(--sheet on the command line)"
        )
    return to_table(rows(best[0]), wanted, options)


def _check_workbook_size(path: Path) -> None:
    """Before it is opened: a sheet is unpacked whole, out to its furthest cell."""
    with zipfile.ZipFile(path) as book:
        limits.check_unpacked_size(sum(member.file_size for member in book.infolist()))
        for name in (name for name in book.namelist() if "worksheets/" in name):
            with book.open(name) as sheet:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if extent:
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
                fix = "delete the stray cells far below or beside the table"
                limits.require_within(columns * int(extent[2]), limits.CELLS, "cells", fix)

"""The cells of one sheet of a workbook."""

import re
import zipfile
from collections.abc import Collection
from functools import reduce
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from trialbook.errors import InvalidError, TooLargeError
from trialbook.importers.containers.archives import check_parts
from trialbook.importers.frame import MOST_CELLS
from trialbook.importers.grids.grid import Grid, trimmed
from trialbook.importers.names import listed
from trialbook.importers.options import Options

_STATED_END = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
# A sheet states its extent before its cells.
_OPENING_BYTES = 4_096


def read_workbook(path: Path, options: Options) -> Grid:
    check_parts(path)
    _check_extents(path)
    try:
        # Given bytes, the reader goes by the contents and not by the name.
        book = fastexcel.read_excel(path.read_bytes())
        grids = {name: _sheet(book, name, options) for name in book.sheet_names if options.sheet in (None, name)}
    except fastexcel.FastExcelError as error:
        raise InvalidError(
            f"{path.name} cannot be read as a workbook. Save it again as xlsx, without a password."
        ) from error
    return choose_sheet(grids, book.sheet_names, options)


def _check_extents(path: Path) -> None:
    """The reader sets aside memory for every cell up to the last, and ends the process if there is not enough."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                stated = _STATED_END.findall(sheet.read(_OPENING_BYTES))
            # What a sheet states includes cells that are only formatted.
            if _cells(stated) > MOST_CELLS and _cells(_FILLED_CELL.findall(archive.read(name))) > MOST_CELLS:
                raise TooLargeError(
                    f"A sheet of {path.name} spreads over more than {MOST_CELLS:,} cells. "
                    "Look for a stray value far from the table, or export the table as CSV."
                )


def _cells(places: list[tuple[bytes, bytes]]) -> int:
    """In the rectangle from A1 that holds these columns and rows."""
    last = max((letters for letters, _ in places), key=lambda letters: (len(letters), letters), default=b"")
    width = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, last, 0)
    return width * max((int(row) for _, row in places), default=0)


def choose_sheet(grids: dict[str, Grid], sheets: Collection[str], options: Options) -> Grid:
    """The sheet named by the options, or else the only one that holds numbers."""
    if options.sheet not in (None, *sheets):
        raise InvalidError(f"--sheet: there is no {options.sheet!r}. Try {listed(sheets)}.")
    tables = [name for name, grid in grids.items() if grid.cells.cast(pl.Float64, strict=False).count() > 1]
    if len(tables) > 1 and not options.sheet:
        raise InvalidError(f"Several sheets hold numbers: {listed(tables)}. Choose one with --sheet.", "sheet")
    name = options.sheet or (tables[0] if tables else max(grids, key=lambda name: grids[name].cells.count()))
    if others := [other for other in sheets if other != name]:
        grids[name].notes.append(f"Read sheet {name!r}; skipped {listed(others)}.")
    return grids[name]


def _sheet(book: fastexcel.ExcelReader, name: str, options: Options) -> Grid:
    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    text = load("string")
    height, width = text.shape
    cells, is_number = pl.Series(dtype=pl.String), None
    if height and width:
        # The reader rounds a number when it writes it as text, so numbers are read again as numbers.
        cells, exact = _by_rows(text), _by_rows(load("float"))
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, cells)
        if options.decimal == "," or cells.str.contains(r",\d").any():
            # Read as truth values, text is null and numbers are not.
            is_number = _by_rows(load("boolean")).is_not_null().to_numpy()
    return Grid(trimmed(cells), np.full(height, width), np.arange(height) + 1, "row", is_number)


def _by_rows(sheet: pl.DataFrame) -> pl.Series:
    order = np.arange(sheet.height * sheet.width).reshape(sheet.width, sheet.height).T.ravel()
    return pl.concat(sheet.get_columns()).gather(order)

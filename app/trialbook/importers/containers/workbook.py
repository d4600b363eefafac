"""The cells of one sheet of a workbook."""

from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from trialbook.errors import InvalidError
from trialbook.importers.grids.grid import Grid, trimmed
from trialbook.importers.names import listed
from trialbook.importers.options import Options


def read_workbook(path: Path, options: Options) -> Grid:
    """The sheet named by the options, or else the only one that holds numbers."""
    try:
        book = fastexcel.read_excel(path)
        if options.sheet not in (None, *book.sheet_names):
            raise InvalidError(f"--sheet: there is no {options.sheet!r}. Try {listed(book.sheet_names)}.")
        grids = {name: _sheet(book, name) for name in book.sheet_names if options.sheet in (None, name)}
    except fastexcel.FastExcelError as error:
        raise InvalidError(f"{path.name} cannot be read as a workbook. Save it again as xlsx.") from error
    tables = [name for name, grid in grids.items() if grid.cells.cast(pl.Float64, strict=False).count() > 1]
    if len(tables) > 1:
        raise InvalidError(f"Several sheets hold numbers: {listed(tables)}. Choose one with --sheet.", "sheet")
    name = tables[0] if tables else max(grids, key=lambda name: grids[name].cells.count())
    if others := [other for other in book.sheet_names if other != name]:
        grids[name].notes.append(f"Read sheet {name!r}; skipped {listed(others)}.")
    return grids[name]


def _sheet(book: fastexcel.ExcelReader, name: str) -> Grid:
    text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    height, width = text.shape
    cells = pl.Series(dtype=pl.String)
    if height and width:
        # The reader rounds a number when it writes it as text, so numbers are read again as numbers.
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        cells, exact = pl.concat(text.get_columns()), pl.concat(numbers.get_columns())
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        cells = exact.cast(pl.String).zip_with(rounded, cells)
        cells = cells.gather(np.arange(height * width).reshape(width, height).T.ravel())
    return Grid(trimmed(cells), np.full(height, width), np.arange(height) + 1, "row")

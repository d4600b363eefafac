"""Which rows below a header are data, and which are comments, totals, footers or another table."""

import re

import numpy as np

from trialbook.importers import names
from trialbook.importers.frame import Indices
from trialbook.importers.grids.grid import NUMBER, Grid
from trialbook.importers.values.dates import DATE

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean|median):?")
_REMARK = re.compile(r"(?i)#|```|©|copyright|\w[\w ]*: ")


def has_number(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells))


def dated_rows(grid: Grid, rows: Indices, header: list[str], position: int) -> Indices:
    """A row with numbers and a faulty date is kept, so that reading the dates refuses it."""
    labels = grid.column(position, rows).fill_null("")
    keep = labels.str.contains(DATE).to_numpy(writable=True)
    dated = np.flatnonzero(keep)
    doubtful = []
    for i in np.flatnonzero(~keep).tolist():
        cells = grid.row(rows[i])
        set_apart = i > 0 and (rows[i - 1] < rows[i] - 1 or not keep[i - 1])
        if set_apart and i + 1 < len(rows) and keep[i + 1] and _is_header(cells, header, labels[i]):
            following = labels[i + 1]
            continues = cells == header and len(following) == len(labels[0]) and following not in labels[:i]
            if not continues:
                keep[i:] = False
                dated = dated[dated < i]
                break
        if cells != header and has_number(cells):
            doubtful.append(i)
    for i in doubtful:
        words = labels[i] or grid.row(rows[i])[0]
        is_summary = len(dated) and i > dated[-1] and re.fullmatch(r"\D+", words)
        keep[i] = not is_summary
    return np.asarray(rows[keep])


def _is_header(cells: list[str], header: list[str], label: str) -> bool:
    names_dates = not label or names.fold(label) in names.DATE
    return cells == header or (len(cells) > 1 and names_dates and not has_number(cells))


def trial_rows(grid: Grid, rows: Indices, header: list[str]) -> Indices:
    """A row with only a name is a trial with no result, unless it is plainly a remark."""
    keep = np.ones(len(rows), bool)
    repeats = (grid.column(len(header) - 1, rows) == header[-1]).fill_null(False).to_numpy()
    for i in np.flatnonzero(repeats | (grid.filled[rows] == 1) | (grid.lengths[rows] < len(header))):
        cells = grid.row(rows[i])
        is_prose = " " in cells[0] and not has_number(cells) and grid.lengths[rows[i]] < len(header)
        keep[i] = not (cells == header or is_prose or _REMARK.match(cells[0]))
    rows = rows[keep]
    while len(rows) > 1 and _TOTAL.fullmatch(grid.row(rows[-1])[0]):
        rows = rows[:-1]
    return rows

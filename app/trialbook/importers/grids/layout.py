"""Finding the table in a grid: its header rows, below any titles, and its columns."""

import re
from itertools import accumulate, zip_longest

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Frame, Indices, headed
from trialbook.importers.grids.body import dated_rows, has_number, trial_rows
from trialbook.importers.grids.grid import NUMBER, Grid
from trialbook.importers.options import Options
from trialbook.importers.shapes.choice import is_row_per_trial
from trialbook.importers.values.dates import DATE, date_position

# The header is looked for among this many rows that are not blank.
_TOP_ROWS = 60
_SHOWN_CHARACTERS = 40
_UNIT = re.compile(r"(?i)[(\[].*[)\]]|(in )?(%|percent|pct)|decimal|fraction|units?|yyyy\S*|-")
Rows = dict[int, list[str]]


def find_table(grid: Grid, options: Options) -> Frame:
    """The grid's first table. Every line left out is listed in the notes."""
    rows = np.flatnonzero((grid.filled > 0) & (grid.lines >= (options.header_line or 0)))
    if len(rows) < 2:
        raise InvalidError("The file has no rows of data below a header.")
    top = {int(row): grid.row(row) for row in rows[:_TOP_ROWS]}
    head = min(top) if options.header_line else max(top, key=lambda row: _naming(top[row]))
    position = None
    if not is_row_per_trial(top[head], options):
        below = [cells for row, cells in top.items() if row > head] or list(top.values())
        position = date_position(dict(enumerate(zip_longest(*below))), top[head], options)
    if position is None:
        header = {head: top[head]}
        body = trial_rows(grid, _after_units(top, rows[rows > head]), top[head])
        return _frame(grid, header, body, None)
    start = _first_dated(top, head, position)
    header = _header({row: cells for row, cells in top.items() if row < start}, position)
    body = dated_rows(grid, _after_units(top, rows[rows > max(header)]), header[max(header)], position)
    frame = _frame(grid, header, body, position)
    units = [cell for row, cells in top.items() if max(header) < row < start for cell in cells]
    frame.says_percent = any(map(names.PERCENT_UNIT.search, units))
    return frame


def _naming(cells: list[str]) -> tuple[bool, int]:
    """How much a row looks like column names: it has a usual one and no number, then how many words."""
    words = [cell for cell in cells if cell and not NUMBER.fullmatch(cell) and not re.match(DATE, cell)]
    only_words = len(words) == sum(map(bool, cells)) and len(cells) > 1
    return only_words and any(names.fold(word) in names.KNOWN for word in words), len(words)


def _cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""


def _beside(cells: list[str], position: int) -> list[str]:
    return cells[:position] + cells[position + 1 :]


def _is_units(cells: list[str]) -> bool:
    return any(cells[1:]) and not has_number(cells) and all(_UNIT.fullmatch(cell) for cell in cells[1:] if cell)


def _after_units(top: Rows, rows: Indices) -> Indices:
    return rows[1:] if len(rows) and _is_units(top.get(int(rows[0]), [])) else rows


def _first_dated(top: Rows, head: int, position: int) -> int:
    """The first row of data. A date above a header that names the date column belongs to a title."""
    after = head if names.fold(_cell(top[head], position)) in names.DATE else -1
    dated = [row for row, cells in top.items() if row > after and re.match(DATE, _cell(cells, position))]
    return next((row for row in dated if len(top[row]) > 1 or row + 1 in dated), max(after, min(top)) + 1)


def _header(above: Rows, position: int) -> Rows:
    """The header rows among those above the data: one, or one for each level and one naming the index."""
    # A row with a mistyped date is data, to be refused when the dates are read.
    rows = [row for row, cells in above.items() if not _is_units(cells) and not _cell(cells, position)[:1].isdigit()]
    dated = [row for row in rows if names.fold(_cell(above[row], position)) in names.DATE]
    if dated and _naming(above[dated[-1]])[1] >= _naming(above[rows[-1]])[1]:
        rows = rows[: rows.index(dated[-1]) + 1]
    if not any(any(_beside(above[row], position)) for row in rows):
        raise InvalidError("No column names were found above the data. Add a header, or check --separator.")
    header = [rows.pop()]
    while not any(_beside(above[header[0]], position)):
        header = [rows.pop(), header[0]]
    label = _cell(above[header[-1]], position)
    stacked = len(header) > 1 or (bool(label) and names.fold(label) not in names.DATE)
    while rows and _cell(_beside(above[rows[-1]], position), 0):
        found = list(zip_longest(*(_beside(above[row], position) for row in header), fillvalue=""))
        upper = _beside(above[rows[-1]], position)
        whole = len(upper) == len(found) and all(upper)
        is_level = stacked and (whole or rows[-1] == header[0] - 1)
        if len(set(found)) == len(found) and not is_level:
            break
        header.insert(0, rows.pop())
    return {row: above[row] for row in header}


def _frame(grid: Grid, header: Rows, body: Indices, position: int | None) -> Frame:
    width = max(int(grid.lengths[body].max(initial=0)), *map(len, header.values()))
    rows = [cells + [""] * (width - len(cells)) for cells in header.values()]
    cells = [grid.column(i, body) for i in range(width)]
    if position == 0 and len(rows) == 1 and _lacks_index_name(rows[0]) and cells[-1].count() > len(body) / 2:
        rows = [["", *rows[0][:-1]]]
    labels = [""]
    if position is not None and len(rows) > 1:
        rows, labels = _levels(rows, position)
    columns = [headed(i, above, labels, cells[i]) for i, above in enumerate(zip(*rows, strict=True))]
    for place, column in enumerate(columns):
        column.is_number = grid.numbers_in(place, body)
    frame = Frame(
        [column for column in columns if column.named or column.cells.count()], grid.lines[body], grid.unit, grid.notes
    )
    if position is not None:
        name = _cell(header[max(header)], position) if len(header) > 1 else columns[position].name
        frame.remove([columns[position]])
        frame.date = Column(name or "date", cells[position])
    _note_lines(frame, grid, np.append(body, list(header)))
    short = body[grid.lengths[body] < max(map(len, header.values()))]
    frame.note("Lines that end early, read as missing values", grid.lines[short].tolist())
    return frame


def _lacks_index_name(header: list[str]) -> bool:
    """R's `write.table` leaves the row names out of the header, which is then one cell short."""
    return not header[-1] and all(header[:-1]) and names.fold(header[0]) not in names.DATE


def _levels(rows: list[list[str]], position: int) -> tuple[list[list[str]], list[str]]:
    """The header's levels, with merged cells filled to the right, and the label of each."""
    rows = [row for row in rows if any(_beside(row, position))]
    labels = ["" if names.fold(row[position]) == "date" else row[position] for row in rows]
    used = [any(column) for column in zip(*rows, strict=True)]
    merged = [accumulate(row, _merged) for row in rows[:-1]]
    filled = [[cell if wanted else "" for cell, wanted in zip(row, used, strict=True)] for row in merged]
    return [*filled, rows[-1]], labels


def _merged(left: str, cell: str) -> str:
    return cell or left


def _note_lines(frame: Frame, grid: Grid, used: Indices) -> None:
    skipped = grid.filled > 0
    skipped[used] = False
    rows = np.flatnonzero(skipped)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []
    spans = []
    for run in runs:
        first, last = grid.lines[run[[0, -1]]]
        opening = " ".join(filter(None, grid.row(run[0])))[:_SHOWN_CHARACTERS]
        spans.append(f"{first}{f' to {last}' if last > first else ''} ({opening!r})")
    frame.note(f"Skipped {grid.unit}s outside the table", spans)

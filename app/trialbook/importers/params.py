"""The parameters, keys and statuses of trials, from their cells."""

import math
import re
from collections.abc import Iterable

from trialbook.client.params import default_key
from trialbook.client.secrets import hide_secrets
from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Frame
from trialbook.importers.table import Params, Status
from trialbook.record import limits

_WORDS: dict[Status, str] = {
    "completed": "completed complete finished success succeeded done ok terminated",
    "failed": "failed fail failure crashed killed error errored timeout cancelled canceled aborted",
    "pruned": "pruned stopped earlystopped",
    "started": "started running waiting scheduled pending queued preempted unfinished",
}
_STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}
# Past this, a float no longer holds every whole number.
_EXACT_INTEGERS = 2**53
# Full-width forms, as East Asian keyboards type them, and the typographic minus.
_PLAIN_DIGITS = str.maketrans("".join(map(chr, range(0xFF0C, 0xFF1A))) + "\u2212", ",-./0123456789-")
_CONSTANTS = {"true": True, "false": False}


def read_params(cells: Iterable[tuple[str, str | None]], decimal: str) -> Params:
    """Named cells as JSON values, without a tracker's prefix. Blank ones are left out, and secrets hidden."""
    texts = hide_secrets({_bare(name): cell for name, cell in cells if cell and cell != "NaN"})
    return {name: _value(text, decimal) for name, text in texts.items()}


def _bare(name: str) -> str:
    prefix = names.PARAMETER_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


def _value(cell: str, decimal: str) -> object:
    number = cell.translate(_PLAIN_DIGITS).replace(decimal, ".")
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,30})", number):
        return int(number)
    if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?", number) and math.isfinite(float(number)):
        # pandas writes whole numbers as 10.0 in a column that has a blank.
        value = float(number)
        return int(value) if value.is_integer() and abs(value) < _EXACT_INTEGERS else value
    return _CONSTANTS.get(cell.casefold(), cell)


def params_key(params: Params) -> str:
    """A key that does not depend on the order of the columns."""
    key = ",".join(f"{name}={params[name]}" for name in sorted(params))
    return key if len(key) <= limits.KEY_LENGTH else default_key(params)


def read_status(frame: Frame, column: Column | None, row: int) -> Status | None:
    """The status that the file gives this row, if any."""
    if column is None or (cell := column.cell(row)) is None:
        return None
    if status := _STATUSES.get(names.fold(cell.rpartition(".")[2])):
        return status
    raise InvalidError(
        f"{frame.place(row, column)}: {names.clipped(cell)!r} is not a status. Use {names.listed(_WORDS)}, "
        "name another column with --status-column, or give --ignore for this one."
    )

"""From a path to a table's columns, through the reader for its kind."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from trialbook.errors import InvalidError
from trialbook.importers.containers import text
from trialbook.importers.containers.archives import unpacked
from trialbook.importers.containers.columnar import read_columnar
from trialbook.importers.containers.records import read_records, tabulate
from trialbook.importers.containers.workbook import choose_sheet, read_workbook
from trialbook.importers.containers.xml_workbook import read_xml_sheets
from trialbook.importers.frame import Frame
from trialbook.importers.grids.layout import find_table
from trialbook.importers.options import Options
from trialbook.importers.table import Table
from trialbook.importers.tools import freqtrade


def load(path: Path, options: Options) -> Frame | Table:
    """The columns, or the trials themselves where a tool's format leaves nothing to work out."""
    try:
        with unpacked(path) as (file, kind):
            if kind == "text":
                return _load_text(file, options)
            if kind == "workbook":
                return find_table(read_workbook(file, options), options)
            return read_columnar(file, kind, options)
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror or error}.") from error


def _load_text(path: Path, options: Options) -> Frame | Table:
    syntax = text.syntax_of(path, options)
    with text.opened(path, options) as lines:
        if syntax == "json":
            return _load_records(lines, options)
        if syntax == "xml":
            sheets = read_xml_sheets(lines, path.name)
            return find_table(choose_sheet(sheets, sheets, options), options)
        return find_table(text.read_separated(lines, options), options)


def _load_records(lines: Iterator[str], options: Options) -> Frame | Table:
    records = read_records(lines)
    first = list(islice(records, 1))
    if first and freqtrade.is_epoch(first[0]):
        return freqtrade.read_epochs(chain(first, records), options)
    frame = tabulate([*first, *records], options)
    frame.minimises_loss = bool(first) and {"loss", "params"} <= first[0].fields.keys()
    return frame

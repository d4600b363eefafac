"""The sheets of a workbook in Excel's XML of 2003, which is how MetaTrader 5 exports."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

import numpy as np
import polars as pl
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from trialbook.errors import InvalidError
from trialbook.importers.containers.columnar import check_cells
from trialbook.importers.containers.kinds import EXPORT
from trialbook.importers.grids.grid import Grid, trimmed

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"


def read_xml_sheets(lines: Iterator[str], name: str) -> dict[str, Grid]:
    parser = XMLParser(target=TreeBuilder(), forbid_dtd=True)
    try:
        for line in lines:
            parser.feed(line)
        sheets = parser.close().findall(f"{_SS}Worksheet")
    except DefusedXmlException:
        sheets = []
    except ParseError as error:
        raise InvalidError(f"{name} is not valid XML ({error}). Export it again.") from None
    if not sheets:
        raise InvalidError(f"{name} is an XML document, and not a workbook. {EXPORT}")
    return {sheet.get(f"{_SS}Name", ""): _grid(sheet) for sheet in sheets}


def _grid(sheet: Element) -> Grid:
    rows = {line: dict(_numbered(row, "Cell", "MergeAcross")) for line, row in _numbered(sheet, "Row", "Span")}
    width = max((max(cells, default=0) for cells in rows.values()), default=0)
    check_cells(len(rows), width)
    blank = Element("")
    data = [cells.get(column, blank).find(f"{_SS}Data") for cells in rows.values() for column in range(1, width + 1)]
    text = pl.Series([None if datum is None else "".join(datum.itertext()) for datum in data], dtype=pl.String)
    is_number = np.array([datum is not None and datum.get(f"{_SS}Type") == "Number" for datum in data], bool)
    return Grid(trimmed(text), np.full(len(rows), width), np.array(list(rows), np.int64), "row", is_number)


def _numbered(parent: Element, tag: str, extent: str) -> Iterator[tuple[int, Element]]:
    """Rows or cells with their numbers from 1. One that follows blanks states its own, and one may cover several."""
    following = 1
    for element in parent.iter(_SS + tag):
        number = max(following, _count(element, "Index"))
        yield number, element
        following = number + 1 + _count(element, extent)


def _count(element: Element, attribute: str) -> int:
    text = element.get(_SS + attribute, "0")
    # A sheet has about a million rows at most.
    if not text.isdecimal() or len(text) > len("1048576"):
        raise InvalidError(f"The workbook has {attribute}={text[:20]!r}, which no sheet can have. Export it again.")
    return int(text)

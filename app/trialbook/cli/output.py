"""Options and printing that the commands share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from trialbook.client.book import Book

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SearchName = Annotated[str, typer.Argument(metavar="SEARCH", help="The search's name.")]
At = Annotated[int | None, typer.Option("--position", help="Answer as of this position in the log.")]


def book() -> "Book":
    from trialbook.client.book import connect

    return connect()


def printable(text: object) -> str:
    from trialbook.client import reports

    return reports.printable(str(text))


def print_json(value: Any) -> None:
    from pydantic_core import to_json

    typer.echo(to_json(value, indent=2, ensure_ascii=True).decode())


def say(as_json: bool, value: Any, *lines: str) -> None:
    if as_json:
        print_json(value)
    else:
        typer.echo("\n".join(map(printable, lines)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are text, never markup, and a pipe gets whole lines."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from trialbook.schema.headlines import number

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        cells = (number(cell) if isinstance(cell, float) else "" if cell is None else cell for cell in row)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console(width=None if Console().is_terminal else 1_000).print(table)


def show_rows(as_json: bool, items: Sequence[Any], *fields: str) -> None:
    """A table of these fields, or all fields as JSON."""
    if as_json:
        print_json(items)
    else:
        rows = ([getattr(item, name) for name in fields] for item in items)
        print_table(
            fields,
            ([", ".join(map(str, cell)) if isinstance(cell, list | dict) else cell for cell in row] for row in rows),
        )

"""Following a selection forward."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trialbook.cli import importing
from trialbook.cli.groups import grouped
from trialbook.cli.output import AsJson, book, say, show_rows
from trialbook.errors import InvalidError
from trialbook.importers.options import DateOrder, Options

if TYPE_CHECKING:
    from trialbook.client.book import Book
    from trialbook.schema.forward import ForwardTest

commands = typer.Typer()


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """The options of an import that bear on a file of dated columns."""

    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: DateOrder | None = None
    date_column: str | None = None
    percent: bool = False
    fractions: bool = False
    prices: bool = False
    ignore: tuple[str, ...] = ()


@commands.command("follow")
@grouped(importing.HELPS)
def follow(
    selection: Annotated[str, typer.Argument(help="A selection's id, or a search's name for its newest.")],
    spelling: Spelling,
    file: Annotated[
        Path | None,
        typer.Argument(help="Dated returns, with a column named benchmark and one for each factor if it has them."),
    ] = None,
    key: Annotated[str | None, typer.Option(help="Which of the selection's picks. [default: the winner]")] = None,
    force: Annotated[bool, typer.Option("--force", help="Take a value that looks like a mistake.")] = False,
    end: Annotated[str | None, typer.Option(metavar="REASON", help="Stop following, after any FILE.")] = None,
    as_json: AsJson = False,
) -> None:
    """Open a selection's forward test or find it again, post any returns, and say where it stands."""
    # Read first, so that a file that cannot be read opens no claim.
    table = _read(file, spelling) if file else None
    ledger = book()
    forward = ledger.follow(_selection_id(ledger, selection), key)
    test = forward.status() if table is None else forward.record(**_columns(table, forward.known), force=force)
    if end is not None:
        test = forward.end(end)
    say(as_json, test, *str(test).splitlines())


def _selection_id(ledger: "Book", named: str) -> int:
    ids = [int(named)] if named.isdecimal() else ledger.search(named).details().selections
    if not ids:
        raise InvalidError(f"Search {named!r} has no selection. Record one with `trialbook select`.")
    return ids[-1]


def _read(file: Path, spelling: Spelling) -> Any:
    from trialbook.importers import read_columns

    return read_columns(file, Options(**{field.name: getattr(spelling, field.name) for field in fields(spelling)}))


def _columns(table: Any, test: "ForwardTest") -> dict[str, Any]:
    beside = ["benchmark"] * test.benchmark + test.factors
    own = [name for name in table.columns if name not in beside]
    if len(own) != 1 or len(table.columns) != 1 + len(beside):
        wanted = "one column of returns" + "".join(f", one named {name!r}" for name in beside)
        raise InvalidError(
            f"The file needs dates and {wanted}. It has {', '.join(map(repr, table.columns[:10]))}. "
            "Give --ignore for each that is not needed."
        )
    return {
        "series": table[own[0]],
        "benchmark": table["benchmark"] if test.benchmark else None,
        "factors": table[test.factors] if test.factors else None,
    }


@commands.command("forward-tests")
def forward_tests(as_json: AsJson = False) -> None:
    """List the project's forward tests."""
    figures = ("observations", "evidence", "threshold", "annual_sharpe", "years_to_decision", "next_date", "stale")
    show_rows(as_json, book().forward_tests(), "id", "selection", "search", "key", "verdict", *figures)

"""Planning a test, listing the project's claims, and the gate for a deployment pipeline."""

from typing import Annotated, Literal

import typer

from trialbook.cli.output import AsJson, SearchName, book, say, show_rows
from trialbook.errors import InvalidError

commands = typer.Typer()


@commands.command()
def plan(
    search: SearchName,
    annual_sharpe: Annotated[
        float | None, typer.Option(help="Suppose this is the truth. [default: the winner's, net of selection]")
    ] = None,
    years: Annotated[float | None, typer.Option(help="Plan a holdout of this length, not the next one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what the next unspent holdout can show. It spends nothing."""
    planned = book().search(search).plan(annual_sharpe, years)
    say(as_json, planned, planned.summary)


@commands.command()
def claims(
    search: Annotated[str | None, typer.Option(help="Only this search's.")] = None, as_json: AsJson = False
) -> None:
    """List the project's looks and forward tests, one for each pick."""
    columns = ("id", "kind", "search", "key", "holdout", "author", "result", "p_value", "adjusted_p", "void")
    show_rows(as_json, book().claims(search), *columns)


@commands.command()
def gate(
    selection: Annotated[str, typer.Argument(help="A selection's id, or a search's name for its newest.")],
    require: Annotated[
        Literal["confirmed", "significant", "needs_holdout"], typer.Option(help="The least verdict that passes.")
    ] = "confirmed",
    max_alpha: Annotated[float, typer.Option(help="The loosest test that passes.")] = 0.05,
    side: Annotated[
        Literal["greater", "less"] | None, typer.Option(help="`less` accepts a two-sided winner that loses.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Exit 0 if a selection has the required verdict and still stands, and 1 if not."""
    ledger = book()
    ledger.sync()
    ids = [int(selection)] if selection.isdecimal() else ledger.search(selection).details().selections
    if not ids:
        raise InvalidError(f"Search {selection!r} has no selection. Record one with `trialbook select`.")
    decided = ledger.gate(ids[-1], require, max_alpha, side)
    title = f"Selection {decided.selection} {'passes' if decided.passed else 'does not pass'}: {decided.verdict}."
    reasons = (f"{reason.message} {reason.remedy or ''}".strip() for reason in decided.reasons)
    figures = (f"  {figure.label:<29} {figure.value}" for figure in decided.key_figures if figure.name != "claim")
    say(as_json, decided, title, *reasons, "", *figures, "", *(f"  {line}" for line in decided.evidence))
    raise typer.Exit(not decided.passed)

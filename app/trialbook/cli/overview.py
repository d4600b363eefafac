"""The overview of a project."""

from pathlib import Path
from typing import Annotated

import typer

from trialbook.cli.output import AsJson, At, book, print_json

commands = typer.Typer()


@commands.command()
def overview(
    sort: Annotated[str, typer.Option(help="stage, verdict, budget, adjusted_p, search or last_activity.")] = "stage",
    stage: Annotated[
        str | None, typer.Option(help="exploring, selected, holdout, forward, confirmed or decayed.")
    ] = None,
    verdict: Annotated[str | None, typer.Option(help="Only rows with this verdict.")] = None,
    contains: Annotated[str | None, typer.Option(help="Text in the search, trial, dataset or author.")] = None,
    html: Annotated[Path | None, typer.Option(help="Save it as one self-contained file.")] = None,
    position: At = None,
    as_json: AsJson = False,
) -> None:
    """Show every candidate strategy with its verdict, worth and next step, and what needs attention."""
    ledger = book()
    found = ledger.overview(position, sort=sort, stage=stage, verdict=verdict, contains=contains, html=html)
    if as_json:
        print_json(found)
    else:
        typer.echo(f"Saved {html} at position {found.position}. {found.summary}" if html else found)

"""A steward's rulings."""

from typing import Annotated

import typer

from trialbook.cli.output import AsJson, book, say

commands = typer.Typer()


@commands.command()
def ruling(
    reason: Annotated[str, typer.Option(help="Why. Every report that it affects shows this.")],
    datasets: Annotated[tuple[str, str] | None, typer.Option(help="Two that a retracted series linked.")] = None,
    holdout: Annotated[str | None, typer.Option(help="Instead, the holdout whose possible leaks were none.")] = None,
    search: Annotated[str | None, typer.Option(help="Only this search's possible leaks.")] = None,
    key: Annotated[str | None, typer.Option(help="Only this trial's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set aside what the ledger only inferred: a link between two datasets, or possible leaks."""
    recorded = book().ruling(reason, datasets=datasets, holdout=holdout, search=search, key=key)
    say(as_json, recorded, "The ruling is recorded." if recorded.added else "The ruling was recorded already.")
